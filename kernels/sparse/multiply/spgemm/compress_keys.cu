// compress_keys: from rising keys, writes each row's count, or with `columns` its columns. Also says where the last
// row's keys start. One thread for each key.
#include "sparse/multiply/spgemm/terms.cuh"

extern "C" __global__ void compress_keys(const CompressKeysParams p) {
  const u64 i = thread_in_grid();
  if (i >= p.n) return;
  const u64 listed = p.keys[i] >> p.column_bits, row_key = listed << p.column_bits;
  if (!p.columns && i + 1 < p.n && p.keys[i + 1] >> p.column_bits == listed) return;
  const u64 row = p.list[listed], first = partition_point(u64(0), i, [&](u64 at) { return p.keys[at] < row_key; });
  if (p.columns) {
    p.columns[p.counts[row] + i - first] = p.keys[i] - row_key;
  } else {
    p.counts[row] = i + 1 - first;
  }
  if (i + 1 == p.n) *p.last_row_start = first;
}
