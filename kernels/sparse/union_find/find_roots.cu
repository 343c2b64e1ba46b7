// find_roots: the first row of each row's set, once all joins are done. A thread for each row.
#include "common/union_find.cuh"
#include "common/warp.cuh"

extern "C" __global__ void find_roots(const FindRootsParams p) {
  const u64 row = thread_in_grid();
  if (row < p.rows) p.roots[row] = UnionFind{p.links}.root(u32(row));
}
