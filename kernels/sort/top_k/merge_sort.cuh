// Where a stable merge sort would put each of a block's few results.
#pragma once
#include "sort/top_k/levels.cuh"

// How many of the ranks from `begin` to `end` come before that at `own`.
__device__ inline u32 count_before(const Key* ranks, u32 begin, u32 end, u32 own) {
  const Key rank = ranks[own];
  u32 before = 0;
#pragma unroll 4
  for (u32 i = begin; i < end; ++i) before += i < own ? ranks[i] <= rank : ranks[i] < rank;
  return before;
}

// Every thread must call this, and the first `count` bring a rank each. Returns its position among them.
// A thread keeps its rank, and follows its position as sorted runs are merged in `room`. That has space for `count`,
// and is first written after a barrier.
__device__ inline u32 merge_sort_position(Key* room, u32 count, Key rank) {
  constexpr u32 kFirstRun = 16;
  const bool has_rank = threadIdx.x < count;
  u32 out_position = threadIdx.x;
  const auto publish = [&] {
    __syncthreads();
    if (has_rank) room[out_position] = rank;
    __syncthreads();
  };
  publish();
  if (const u32 begin = out_position / kFirstRun * kFirstRun; has_rank) {
    out_position = begin + count_before(room, begin, min(begin + kFirstRun, count), out_position);
  }
  for (u32 run = kFirstRun; run < count; run *= 2) {
    publish();
    if (!has_rank) continue;
    const bool is_later = out_position & run;
    const u32 other = (out_position ^ run) & (0 - run), end = min(other + run, count);
    u32 passed = other;
    for (u32 step = run; step; step /= 2) {
      if (passed + step > end) continue;
      const Key probe = room[passed + step - 1];
      if (probe < rank || (is_later && probe == rank)) passed += step;
    }
    out_position = (out_position & ~run) + passed - other;
  }
  return out_position;
}
