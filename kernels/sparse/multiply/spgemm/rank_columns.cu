// rank_columns: each column's position among the rising `used` ones, which hold it. One thread for each.
#include "sparse/multiply/spgemm/terms.cuh"

extern "C" __global__ void rank_columns(const RankColumnsParams p) {
  const Indices columns = {p.columns, p.wide}, used = {p.used, p.wide};
  const u64 i = thread_in_grid();
  if (i >= p.n) return;
  const u64 column = columns[i];
  p.ranks[i] = partition_point(u64(0), p.used_count, [&](u64 at) { return used[at] < column; });
}
