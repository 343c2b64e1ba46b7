// rows_of_order: the row that each index of `order` falls in. One thread for each index.
#include "common/warp.cuh"

extern "C" __global__ void rows_of_order(const RowsOfOrderParams p) {
  const u64 i = thread_in_grid();
  if (i < p.n) p.rows_out[i] = u32(p.order[i] / p.row_len);
}
