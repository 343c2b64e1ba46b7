// spadd_numeric: alpha * a + beta * b for each entry of the sum. One warp for each tile, which writes only its own.
// With GATHERS, an operand may be unsorted, and its duplicates are summed first.
#include "sparse/add/sum_tile.cuh"
#include "sparse/matrix/merge_map.cuh"

using Real = REAL;

struct Terms {
  Real a, b;
  bool in_a, in_b;
};

extern "C" __global__ void spadd_numeric(const SpaddNumericParams p) {
  const u64 tile = warp_in_grid();
  if (tile >= p.tiles) return;
  const Cut<u64> first = cut_of_tile(p.cuts, tile);
  const MergeMap<Real> a(p.a_values, p.a_order, p.a_starts, p.wide), b(p.b_values, p.b_order, p.b_starts, p.wide);
  const auto value = [](const MergeMap<Real>& operand, u64 first, Source source) {
    if (GATHERS) return operand.sum(first + source.at, source.present);
    return source.present ? (operand.values + first)[source.at] : 0;
  };
  const auto read = [&](Source in_a, Source in_b) {
    return Terms{value(a, first.a, in_a), value(b, first.b, in_b), in_a.present, in_b.present};
  };
  const Real alpha = Real(p.alpha), beta = Real(p.beta);
  const auto join = [&](Terms terms) {
    const Real from_a = times(alpha, terms.a), from_b = times(beta, terms.b);
    return !terms.in_b ? from_a : !terms.in_a ? from_b : plus(from_a, from_b);
  };
  write_tile<GATHERS ? 1 : 8>(reinterpret_cast<Real*>(p.values), p.masks, p.starts, tile, read, join);
}
