// count_bins: a histogram, over even bins or between `edges`. Blocks stride over tiles, and `counts` starts zeroed.
// Counts are added atomically, so order does not matter. If the bins fit in shared memory a block counts there, between
// two barriers, and the grid gives it fewer than 2^32 rows.
#include "common/ptx.cuh"
#include "sort/reduce/keys.cuh"

constexpr u32 kNoBin = ~0u;
constexpr u32 kSharedBins = 4096;
constexpr u32 kTile = THREADS * ITEMS;

// The values of `Kind` in Rust.
constexpr u32 kBool = 0, kSigned = 2, kF16 = 3, kFloat = 4;

template <typename Bits>
__device__ inline f64 value_of(Bits bits, u32 kind) {
  if constexpr (sizeof(Bits) == 8) {
    return kind == kFloat ? __longlong_as_double(bits) : kind == kSigned ? f64(i64(bits)) : f64(bits);
  } else {
    constexpr u32 kSpare = 32 - 8 * sizeof(Bits);
    const u32 top = u32(bits) << kSpare;
    if (sizeof(Bits) == 1 && kind == kBool) return bits != 0;
    if (sizeof(Bits) == 2 && kind == kF16) return half_to_float(u16(bits));
    if (sizeof(Bits) > 1 && kind == kFloat) return __uint_as_float(top);
    return kind == kSigned ? f64(i32(top) >> kSpare) : f64(u32(bits));
  }
}

// The twin of `Even::bin` in Rust.
__device__ inline u32 even_bin(const CountBinsParams& p, f64 value) {
  if (!(value >= p.low && value <= p.high)) return kNoBin;
  const f64 scaled = __dmul_rn(value - p.low, p.scale), last = p.bins - 1;
  const f64 guess = scaled < last ? floor(scaled) : last;
  const auto edge = [&](f64 bin) { return __dadd_rn(__dmul_rn(bin, p.step), p.low); };
  return u32(guess) - (value < edge(guess)) + (guess < last && value >= edge(guess + 1));
}

// `edges` holds ranks.
template <typename Bits>
__device__ inline u32 bin_between(const Bits* edges, u32 bins, Bits rank) {
  return rank > edges[bins] ? kNoBin : partition_point(bins, [&](u32 bin) { return edges[bin] <= rank; }) - 1;
}

template <typename Bits, typename BinOf>
__device__ inline void count(const CountBinsParams& p, u32* shared_counts, BinOf bin_of) {
  for (u64 first = u64(blockIdx.x) * kTile; first < p.len; first += u64(gridDim.x) * kTile) {
    const Bits* values = reinterpret_cast<const Bits*>(p.values) + first;
    const u32 rows = u32(min(p.len - first, u64(kTile)));
    Bits items[ITEMS];
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) items[i] = values[min(i * THREADS + threadIdx.x, rows - 1)];
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      const u32 at = i * THREADS + threadIdx.x, found = bin_of(items[i]);
      const u32 bin = at < rows && bit_at(p.validity, p.first_bit, first + at) ? found : kNoBin;
      if (p.bins <= kSharedBins) {
        if (bin != kNoBin) atomicAdd(shared_counts + bin, 1u);
      } else {
        const u32 peers = __match_any_sync(kAllLanes, bin);
        if (bin != kNoBin && lanes_before(peers) == 0) atomicAdd(p.counts + bin, u64(__popc(peers)));
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) count_bins(const CountBinsParams p) {
  __shared__ u32 counts[kSharedBins];
  using Bits = BITS;
  const u32 shared_bins = p.bins <= kSharedBins ? p.bins : 0;
  for (u32 bin = threadIdx.x; bin < shared_bins; bin += THREADS) counts[bin] = 0;
  __syncthreads();
  if (p.edges) {
    const KeyOrder<Bits> order(p.order);
    const Bits* edges = reinterpret_cast<const Bits*>(p.edges);
    count<Bits>(p, counts, [&](Bits bits) { return bin_between(edges, p.bins, order.rank(bits)); });
  } else {
    count<Bits>(p, counts, [&](Bits bits) { return even_bin(p, value_of(bits, p.kind)); });
  }
  __syncthreads();
  for (u32 bin = threadIdx.x; bin < shared_bins; bin += THREADS) {
    if (counts[bin]) atomicAdd(p.counts + bin, u64(counts[bin]));
  }
}
