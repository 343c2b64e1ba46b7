// expand_terms: writes out `n` terms of the listed rows, from term `first` on. A key is the row's position in the list
// above the column's `column_bits`. Products are written if there is a place for them. One thread for each term.
#include "sparse/matrix/real.cuh"
#include "sparse/multiply/spgemm/terms.cuh"

using Real = REAL;

extern "C" __global__ void expand_terms(const ExpandTermsParams p) {
  const u64 i = thread_in_grid();
  if (i >= p.n) return;
  const Factors factors(p);
  const u64 listed = partition_point(u64(0), p.listed, [&](u64 at) { return p.starts[at + 1] <= p.first + i; });
  const u64 row = p.list[listed], begin = factors.a_offsets[row], end = factors.a_offsets[row + 1];
  const u64 term = p.terms_before[begin] + (p.first + i - p.starts[listed]);
  const u64 a_entry = partition_point(begin, end, [&](u64 at) { return p.terms_before[at + 1] <= term; });
  const u64 b_entry = factors.run_of(a_entry, end).first + (term - p.terms_before[a_entry]);
  p.keys[i] = listed << p.column_bits | factors.b_columns[b_entry];
  if (!p.products) return;
  const Real a = reinterpret_cast<const Real*>(p.a_values)[a_entry], b = reinterpret_cast<const Real*>(p.b_values)[b_entry];
  reinterpret_cast<Real*>(p.products)[i] = times(a, b);
}
