// entry_rows: the row of each entry of a valid pattern. One thread for each entry, so long rows cost no more.
#include "common/warp.cuh"

extern "C" __global__ void entry_rows(const EntryRowsParams p) {
  const u64 entry = thread_in_grid();
  if (entry >= p.entries) return;
  // offsets[low] <= entry < offsets[high] throughout.
  u32 low = 0, high = p.rows;
  while (high - low > 1) {
    const u32 middle = low + (high - low) / 2;
    if (p.offsets[middle] <= entry) {
      low = middle;
    } else {
      high = middle;
    }
  }
  p.rows_out[entry] = low;
}
