// What both kernels that scan lists need of a job.
#pragma once
#include "ann/distance/lists/members.cuh"
#include "ann/distance/lists/pipeline.cuh"
#include "ann/distance/lists/schedule.cuh"

constexpr i32 kLowest = i32(0x80000000);

struct JobRows {
  Members<ScanListsParams> members;
  Span span;

  __device__ u32 id_at(u32 place) const { return members.id_at(min(span.begin + place, span.end - 1)); }
  __device__ Code code_of(u32 id) const { return {members.bytes_of(id), members.bias_of(id)}; }
};

// Whole block. Calls `run` with each of its jobs, with a barrier after each. `next_jobs` is shared.
template <typename Run>
__device__ inline void take_jobs(const ScanListsParams& p, u32 (&next_jobs)[2], Run run) {
  const u32 jobs = *counter(p.counters, kJobCount);
  for (u32 job = blockIdx.x, turn = 0; job < jobs; job = next_jobs[turn], turn ^= 1) {
    // Taken early, to hide the wait for it.
    const u32 next = threadIdx.x == 0 ? gridDim.x + atomicAdd(counter(p.counters, kJobTicket), 1u) : 0;
    run(job);
    if (threadIdx.x == 0) next_jobs[turn] = next;
    __syncthreads();
  }
}
