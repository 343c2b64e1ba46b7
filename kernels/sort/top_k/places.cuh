// Where a stable sort would put each of a block's few results.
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

// Every thread must call this, and the first `count` bring a rank each. Returns its place among them.
// A thread keeps its rank, and follows its place as sorted runs are merged in `room`. That has space for `count`, and
// is first written after a barrier.
__device__ inline u32 place_by_merging(Key* room, u32 count, Key rank) {
  constexpr u32 kFirstRun = 16;
  const bool has_rank = threadIdx.x < count;
  u32 place = threadIdx.x;
  const auto publish = [&] {
    __syncthreads();
    if (has_rank) room[place] = rank;
    __syncthreads();
  };
  publish();
  if (const u32 begin = place / kFirstRun * kFirstRun; has_rank) {
    place = begin + count_before(room, begin, min(begin + kFirstRun, count), place);
  }
  for (u32 run = kFirstRun; run < count; run *= 2) {
    publish();
    if (!has_rank) continue;
    const bool is_later = place & run;
    const u32 other = (place ^ run) & (0 - run), end = min(other + run, count);
    u32 passed = other;
    for (u32 step = run; step; step /= 2) {
      if (passed + step > end) continue;
      const Key probe = room[passed + step - 1];
      if (probe < rank || (is_later && probe == rank)) passed += step;
    }
    place = (place & ~run) + passed - other;
  }
  return place;
}
