// pairwise: the distances from a batch of queries to all rows, from the columns that they share.
// A warp takes tasks by ticket, and keeps a cell in shared memory for each row of the task's chunk. It defers the tasks
// of a long query, for a second launch with `as_block`, where a block's warps each take a fixed part of the query.
// An inexact distance is written as NaN, and its task is listed for `recompute`. `counters` start
// zeroed.
// Ordering: a warp has its own cells, but for a block's join, which lies between two barriers and goes in a fixed order.
#include "sparse/distance/epilogue.cuh"
#include "sparse/distance/postings.cuh"

// One warp's shared memory. `warp_bytes` in `pairwise.rs` gives its size.
struct Workspace {
  Term::Cell cells[kChunk];
  Match matches[kWarp];
};

// The tasks of a warp, or those that were deferred for a block.
struct Tasks {
  u64 at = 0, end = 0;

  __device__ bool next(const PairwiseParams& p, u64& number) {
    if (p.as_block) {
      const u64 position = blockIdx.x + at++ * gridDim.x;
      if (position >= p.counters[kDeferred]) return false;
      number = p.deferred[position];
      return true;
    }
    if (at == end) {
      at = __shfl_sync(kAllLanes, lane_id() == 0 ? atomicAdd(p.counters + kTicket, p.tasks_per_ticket) : 0, 0);
      end = at + p.tasks_per_ticket;
    }
    number = at++;
    return number < p.tasks;
  }
};

// Every thread must call this. Leaves the whole of each cell with the first warp.
__device__ inline void join_cells(Workspace* spaces, u32 warps) {
  __syncthreads();
  for (u32 i = threadIdx.x; i < kChunk; i += blockDim.x) {
    for (u32 warp = 1; warp < warps; ++warp) Term::join(spaces[0].cells[i], spaces[warp].cells[i]);
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(1024, 1) pairwise(const PairwiseParams p) {
  extern __shared__ uint4 shared[];
  Workspace* const spaces = reinterpret_cast<Workspace*>(shared);
  Workspace& own = spaces[warp_in_block()];
  const u32 part = p.as_block ? warp_in_block() : 0, parts = p.as_block ? blockDim.x / kWarp : 1;
  Tasks tasks;
  for (u64 number; tasks.next(p, number);) {
    const Task task(p, number);
    if (p.mirrored && task.chunk < task.query / kChunk) continue;
    if (!p.as_block && task.queries.length(task.query) > p.longest_for_warp) {
      if (lane_id() == 0) p.deferred[atomicAdd(p.counters + kDeferred, u64(1))] = number;
      continue;
    }
#pragma unroll
    for (u32 i = 0; i < kChunk; i += kWarp) own.cells[i + lane_id()] = {};
    __syncwarp();
    add_shared_columns(p, task, part, parts, own.matches, own.cells);
    if (p.as_block) join_cells(spaces, parts);
    if (part != 0) continue;
    const Epilogue<Term::Cell> cells = {p, task, own.cells, task.queries.statistic(kOwn, task.query)};
    if (ballot(finish(cells, Term())) && lane_id() == 0) p.inexact[atomicAdd(p.counters + kInexact, u64(1))] = number;
  }
}
