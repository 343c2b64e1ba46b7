// run_rows: the row of every `run`th entry of a valid pattern; past the last entry, the last row. One thread for each.
#include "sparse/matrix/entry_rows.cuh"
#include "sparse/matrix/indices.cuh"

extern "C" __global__ void run_rows(const RunRowsParams p) {
  const u64 i = thread_in_grid();
  if (i < p.n) IndicesOut{p.out, p.wide}.set(i, row_of_entry(Indices{p.offsets, p.wide}, i * p.run, u64(0), p.rows - 1));
}
