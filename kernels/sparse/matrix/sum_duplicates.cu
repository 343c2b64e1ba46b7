// sum_duplicates: the values of a matrix's sorted and merged form. One thread for each of them.
#include "sparse/matrix/merge_map.cuh"

using Real = REAL;

extern "C" __global__ void sum_duplicates(const SumDuplicatesParams p) {
  const u64 entry = thread_in_grid();
  const Real sum = MergeMap<Real>(p.values, p.order, p.starts, p.wide).sum(entry, entry < p.entries);
  if (entry < p.entries) reinterpret_cast<Real*>(p.out)[entry] = sum;
}
