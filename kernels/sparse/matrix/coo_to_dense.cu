// coo_to_dense: copies each entry's value to its cell of a dense matrix. One thread for each; no two share a cell.
#include "common/warp.cuh"
#include "sparse/matrix/indices.cuh"

extern "C" __global__ void coo_to_dense(const CooToDenseParams p) {
  const u64 i = thread_in_grid();
  if (i >= p.entries) return;
  const u64 cell = Indices{p.rows, p.wide}[i] * p.column_count + Indices{p.columns, p.wide}[i];
  IndicesOut{p.cells, p.wide_values}.set(cell, Indices{p.values, p.wide_values}[i]);
}
