// compress_values: adds products, sorted by key, to their cells, one after another. One thread for each product. The
// first of a key adds them all, with its warp's help in loading if they are many.
#include "sparse/matrix/real.cuh"
#include "sparse/multiply/spgemm/terms.cuh"

using Real = REAL;
constexpr u32 kAlone = 32;
constexpr u32 kBatch = 8;

// Whole warp. Each batch is loaded while the one before it is added.
__device__ inline Real add_together(Real sum, const Real* products, u64 count) {
  Real next[kBatch];
  const auto load = [&](u64 first) {
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      const u64 at = first + i * kWarp + lane_id();
      next[i] = at < count ? products[at] : 0;  // The sum is never -0, so adding 0 changes nothing.
    }
  };
  load(0);
  for (u64 first = 0; first < count; first += kBatch * kWarp) {
    Real batch[kBatch];
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) batch[i] = next[i];
    load(first + kBatch * kWarp);
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      if (first + i * kWarp >= count) break;
#pragma unroll
      for (u32 lane = 0; lane < kWarp; ++lane) sum = plus(sum, __shfl_sync(kAllLanes, batch[i], lane));
    }
  }
  return sum;
}

extern "C" __global__ void compress_values(const CompressValuesParams p) {
  const auto* products = reinterpret_cast<const Real*>(p.products);
  const u64 i = thread_in_grid(), key = i < p.n ? p.keys[i] : 0;
  Real *cell = nullptr, sum = 0;
  u64 rest = i, end = i;
  if (i < p.n && (i == 0 || p.keys[i - 1] != key)) {
    const Indices offsets = {p.offsets, p.wide};
    const u64 row = p.list[key >> p.column_bits], column = key & ((u64(1) << p.column_bits) - 1);
    cell = reinterpret_cast<Real*>(p.values) +
           partition_point(offsets[row], offsets[row + 1], [&](u64 at) { return p.columns[at] < column; });
    for (sum = *cell; rest < min(p.n, i + kAlone) && p.keys[rest] == key; ++rest) sum = plus(sum, products[rest]);
    end = rest < i + kAlone ? rest : partition_point(rest, p.n, [&](u64 at) { return p.keys[at] == key; });
  }
  // Only the warp's last run can be longer than the warp.
  static_assert(kAlone >= kWarp);
  if (const u32 long_runs = ballot(rest < end)) {
    const auto owners = [&](auto value) { return __shfl_sync(kAllLanes, value, __ffs(long_runs) - 1); };
    const Real total = add_together(owners(sum), products + owners(rest), owners(end - rest));
    if (rest < end) sum = total;
  }
  if (cell) *cell = sum;
}
