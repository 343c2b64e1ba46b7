// flag_heads: a byte for each of `n` entries, which is 1 unless the entry before has the same row and column, and
// then a last 1. One thread for each byte.
#include "common/warp.cuh"
#include "sparse/matrix/indices.cuh"

extern "C" __global__ void flag_heads(const FlagHeadsParams p) {
  const Indices rows = {p.rows, p.wide}, columns = {p.columns, p.wide};
  const u64 i = thread_in_grid();
  if (i <= p.n) p.flags[i] = i == 0 || i == p.n || columns[i] != columns[i - 1] || rows[i] != rows[i - 1];
}
