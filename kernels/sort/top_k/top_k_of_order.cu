// top_k_of_order: the first k rows of each segment by `sorted_rows`, its order. One thread for each result.
#include "sort/top_k/levels.cuh"

extern "C" __global__ void top_k_of_order(const SelectionParams p) {
  const u64 out = thread_in_grid();
  if (out >= out_start_of(p, p.segments)) return;
  u64 segment = p.offsets ? 0 : out / p.k;
  for (u64 end = p.offsets ? p.segments : 0; segment + 1 < end;) {
    const u64 middle = (segment + end) / 2;
    (out_start_of(p, middle) <= out ? segment : end) = middle;
  }
  const u64 start = start_of(p, segment);
  emit(p, out, start, Offsets{p.sorted_rows, p.sorted_row_width}[start + out - out_start_of(p, segment)]);
}
