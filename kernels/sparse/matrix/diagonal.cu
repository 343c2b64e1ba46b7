// diagonal: the value at (i, i) of a canonical matrix, or 0. One thread for each, which searches its row.
#include "common/warp.cuh"
#include "sparse/matrix/indices.cuh"

extern "C" __global__ void diagonal(const DiagonalParams p) {
  const Indices offsets = {p.offsets, p.wide}, columns = {p.columns, p.wide};
  const u64 i = thread_in_grid();
  if (i >= p.n) return;
  u64 low = offsets[i];
  const u64 end = offsets[i + 1];
  for (u64 high = end; low < high;) {
    const u64 middle = low + (high - low) / 2;
    if (columns[middle] < i) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const bool is_stored = low < end && columns[low] == i;
  IndicesOut{p.out, p.wide_values}.set(i, is_stored ? Indices{p.values, p.wide_values}[low] : 0);
}
