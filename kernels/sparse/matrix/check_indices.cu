// check_indices: the lowest position of an index that is not below `bound`, and how many indices are not above the one
// before. Threads stride over the indices, and meet only in atomics.
#include "sparse/matrix/report.cuh"
#include "sparse/matrix/indices.cuh"

extern "C" __global__ void check_indices(const CheckIndicesParams p) {
  const Indices indices = {p.indices, p.wide};
  Report found;
#pragma unroll 4
  for (u64 i = thread_in_grid(); i < p.n; i += u64(gridDim.x) * blockDim.x) {
    const u64 index = indices[i];
    if (index >= p.bound) found.blame(i);
    found.descents += i > 0 && index <= indices[i - 1];
  }
  found.report(p.reports);
}
