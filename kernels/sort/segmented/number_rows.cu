// number_rows: the order of the rows outside the offsets, which is their own number. One thread for each of them.
#include "common/warp.cuh"

extern "C" __global__ void number_rows(const NumberRowsParams p) {
  const u64 i = thread_in_grid(), row = i < p.skip_from ? i : i + p.skipped;
  if (row >= p.len) return;
  if (p.width == 8) {
    reinterpret_cast<u64*>(p.order)[row] = row;
  } else {
    reinterpret_cast<u32*>(p.order)[row] = u32(row);
  }
}
