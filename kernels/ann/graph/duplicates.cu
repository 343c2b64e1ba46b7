// duplicates: with `order` listing the rows by hash, links each row to the next equal one, and puts each row in group 1
// if it repeats an earlier one, or else in group 0. A warp compares one row with the row before it.
// Each entry of `next_duplicate` is written by the warp of the following position, or for the last by its own.
#include "ann/distance/keys.cuh"
#include "ann/vectors/rows.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) duplicates(const DuplicatesParams p) {
  const u64 at = warp_in_grid();
  if (at >= p.rows) return;
  const u64 row = p.order[at], earlier = p.order[at ? at - 1 : 0];
  bool same = at > 0 && p.hashes[row] == p.hashes[earlier];
  with_elements(p.kind, p.values, [&](auto* values) {
    for (u32 column = lane_id(); same && column < p.dim; column += kWarp) {
      same = to_float(values[row * p.dim + column]) == to_float(values[earlier * p.dim + column]);
    }
  });
  same = __all_sync(kAllLanes, same);
  if (lane_id() != 0) return;
  p.keys[row] = group_key(same, 0, u32(row));
  if (at > 0) p.next_duplicate[earlier] = same ? u32(row) : kNoId;
  if (at + 1 == p.rows) p.next_duplicate[row] = kNoId;
}
