// check_rows: the lowest bad offset, the longest row, and how many rows start with a column that is not above the one
// before it. Threads stride over the offsets, and meet only in atomics.
#include "sparse/matrix/report.cuh"
#include "sparse/matrix/indices.cuh"

extern "C" __global__ void check_rows(const CheckRowsParams p) {
  const Indices offsets = {p.offsets, p.wide}, columns = {p.columns, p.wide};
  Report found;
  for (u64 i = thread_in_grid(); i <= p.rows; i += u64(gridDim.x) * blockDim.x) {
    const u64 start = i == 0 ? 0 : offsets[i - 1], end = offsets[i];
    if ((i == 0 ? end != 0 : end < start) || (i == p.rows ? end != p.entries : end > p.entries)) {
      found.blame(i);
      break;
    }
    found.descents += 0 < start && start < end && columns[start] <= columns[start - 1];
    found.longest = max(found.longest, end - start);
  }
  found.report(p.reports);
}
