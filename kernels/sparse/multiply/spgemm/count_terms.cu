// count_terms: counts[i] is the length of the row of B that entry i of A multiplies, and one more count is 0.
// One thread for each.
#include "sparse/multiply/spgemm/terms.cuh"

extern "C" __global__ void count_terms(const CountTermsParams p) {
  const u64 entry = thread_in_grid();
  if (entry <= p.entries) p.counts[entry] = Factors(p).run_of(entry, p.entries).count;
}
