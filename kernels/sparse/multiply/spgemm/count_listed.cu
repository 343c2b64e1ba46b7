// count_listed: counts[i] is the number of terms of the listed row i, and one more count is 0. One thread for each.
#include "sparse/multiply/spgemm/terms.cuh"

extern "C" __global__ void count_listed(const CountListedParams p) {
  const Indices offsets = {p.a_offsets, p.wide};
  const u64 i = thread_in_grid();
  if (i > p.listed) return;
  p.counts[i] = i < p.listed ? p.terms_before[offsets[p.list[i] + 1]] - p.terms_before[offsets[p.list[i]]] : 0;
}
