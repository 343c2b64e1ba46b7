// recompute: replaces each NaN that `pairwise` left by the distance from its definition.
// A warp takes 32 cells of a listed task. Each lane does its own pair if that is short, and the warp then shares each long
// one. The choice depends on the pair alone, and so do the bits. A cell is read and written by one lane.
#include "sparse/distance/direct.cuh"
#include "sparse/distance/task.cuh"

// The most entries that one lane walks alone.
constexpr u64 kShortPair = 256;

extern "C" __global__ void recompute(const PairwiseParams p) {
  constexpr u32 kGroups = kChunk / kWarp;
  const u64 groups = p.counters[kInexact] * kGroups, warps = u64(gridDim.x) * (blockDim.x / kWarp);
  for (u64 group = warp_in_grid(); group < groups; group += warps) {
    const Task task(p, p.inexact[group / kGroups]);
    const u32 cell = u32(group % kGroups) * kWarp + lane_id();
    const u64 own_row = task.chunk * kChunk + cell;
    const bool inexact = cell < task.width && isnan(task.out[cell]);
    const bool is_long =
        inexact && task.queries.length(task.query) + (p.metric == kKl ? 0 : task.rows.length(own_row)) > kShortPair;
    u32 long_lanes = ballot(is_long);
    // One loop serves both kinds, so that `direct` is compiled once.
    for (bool as_warp = false; !as_warp || long_lanes; as_warp = true) {
      const u32 owner = as_warp ? __ffs(long_lanes) - 1 : lane_id();
      if (as_warp) long_lanes &= long_lanes - 1;
      if (as_warp || (inexact && !is_long)) {
        const u64 row = own_row - lane_id() + owner;
        const Pair pair(task.queries, task.query, task.rows, row, as_warp);
        const f64 distance = direct(pair, task.query, row, p.metric, p.parameter, p.width);
        if (owner == lane_id()) task.out[cell] = T(distance);
      }
    }
  }
}
