// What a thread has found in the array that it checks.
#pragma once
#include "common/warp.cuh"

struct Report {
  u64 fault = 0;  // The complement of the lowest bad position, so that the greatest is the lowest, and 0 is none.
  u64 descents = 0;
  u64 longest = 0;

  __device__ void blame(u64 position) { fault = max(fault, ~position); }

  // Whole warp. Joins the three into `words`, which start zeroed. The order of the atomics does not matter.
  __device__ void report(u64* words) const {
    const Report all = {warp_max(fault), team_sum(descents), warp_max(longest)};
    if (lane_id() != 0) return;
    if (all.fault) atomicMax(words, all.fault);
    if (all.descents) atomicAdd(words + 1, all.descents);
    if (all.longest) atomicMax(words + 2, all.longest);
  }
};
