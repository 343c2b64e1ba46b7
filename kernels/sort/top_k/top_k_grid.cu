// top_k_grid: one step of the descent of a few segments with a large k, each shared among `shares` blocks.
// A level takes `kRounds` steps of a radix selection, one in which each warp counts its winners, and one in which it
//   lists them. The results are in order of position. Needs the histograms in `workspaces` zeroed.
// Ordering: a step reads only what earlier launches wrote.
#include "common/scan.cuh"
#include "sort/top_k/descent.cuh"

constexpr u32 kThreads = 512;
constexpr u32 kWarps = kThreads / kWarp;
constexpr u32 kBinBits = 11;
constexpr u32 kBins = 1 << kBinBits;
constexpr u32 kRounds = 8 * sizeof(Key) / kBinBits + 1;
// The first round has a spare bit, so no rank takes this bin.
constexpr u32 kNullBin = kBins - 1;

__device__ inline u32 shift_of(u32 round) { return (kRounds - 1 - round) * kBinBits; }

// Ranks below `low` win, and so do `wanted` of the undecided: those from `low` to `high`, or else the nulls.
// Once it is final, these are the first that many.
struct Threshold {
  u64 low, high;
  u32 wanted;
  bool is_among_nulls, is_final;

  __device__ bool wins(Key rank, bool is_null) const { return !is_null && (is_among_nulls || rank < Key(low)); }

  __device__ bool is_undecided(Key rank, bool is_null) const {
    return is_among_nulls ? is_null : !is_null && rank >= Key(low) && rank <= Key(high);
  }
};

// One for each segment at each level. `grid.rs` knows its size.
struct Histograms {
  u32 bins[kRounds][kBins];
  Threshold thresholds[kRounds];
};
static_assert(sizeof(Histograms) == kRounds * (kBins / 2 + 3) * sizeof(u64));

struct Storage {
  u32 bins[kBins];
  u64 warp_totals[kWarps];
  Threshold threshold;
};

// Every thread must call this. Narrows the threshold to the bin of this round in which it lies.
__device__ inline Threshold narrowed(Storage& s, const Threshold& threshold, const u32* bins, u32 round) {
  constexpr u32 kOwn = kBins / kThreads;
  u32 counts[kOwn], sum = 0;
#pragma unroll
  for (u32 i = 0; i < kOwn; ++i) sum += counts[i] = bins[kOwn * threadIdx.x + i];
  u32 before = u32(block_exclusive_sum(u64(sum), s.warp_totals).before);
#pragma unroll
  for (u32 i = 0; i < kOwn; before += counts[i++]) {
    if (threshold.wanted - 1 - before >= counts[i]) continue;
    const u32 bin = kOwn * threadIdx.x + i, wanted = threshold.wanted - before;
    const u64 low = threshold.low + (u64(bin) << shift_of(round)), high = low + ((u64(1) << shift_of(round)) - 1);
    const bool is_among_nulls = round == 0 && bin == kNullBin;
    s.threshold = {low, high, wanted, is_among_nulls, is_among_nulls || wanted == counts[i] || round + 1 == kRounds};
  }
  __syncthreads();
  return s.threshold;
}

// Whole warp. Calls `action(i, wins, is_undecided, rank, is_null)` for this warp's stretch of the candidates, in order.
template <typename Action>
__device__ inline void for_each(const SelectionParams& p, const Candidates& nodes, const Threshold& threshold,
                                Action action) {
  const u32 stretch = (nodes.count / (p.shares * kThreads) + 1) * kWarp;
  const u32 begin = (blockIdx.x % p.shares * kWarps + warp_in_block()) * stretch, end = min(begin + stretch, nodes.count);
  for (u32 first = begin; first < end; first += kBatch * kWarp) {
    nodes.for_each_in_batch(first + lane_id(), kWarp, [&](u32 i, Key rank) {
      const bool is_null = i < end && nodes.is_null(i);
      action(i, i < end && threshold.wins(rank, is_null), i < end && threshold.is_undecided(rank, is_null), rank, is_null);
    });
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) top_k_grid(const SelectionParams p) {
  __shared__ Storage s;
  const u32 segment = blockIdx.x / p.shares, share = blockIdx.x % p.shares;
  const Descent descent(p, segment);
  if (descent.k == 0 || p.level > descent.top) return;
  const u64 out_start = out_start_of(p, segment);
  const auto winners_of = [&](u32 level) { return p.winners + level % 2 * out_start_of(p, p.segments) + out_start; };
  const Candidates nodes = descent.candidates(p.level, winners_of(p.level + 1));
  Histograms& histograms = reinterpret_cast<Histograms*>(p.workspaces)[p.level * p.segments + segment];
  // The undecided in the high half, and the winners in the low.
  u64* warp_counts = p.warp_counts + u64(segment) * p.shares * kWarps;

  Threshold threshold = p.step < 2 ? Threshold{0, kHighest, descent.k, false, false} : histograms.thresholds[p.step - 2];
  if (p.step > 0 && p.step <= kRounds) {
    if (!threshold.is_final) threshold = narrowed(s, threshold, histograms.bins[p.step - 1], p.step - 1);
    if (share == 0 && threadIdx.x == 0) histograms.thresholds[p.step - 1] = threshold;
  }

  if (p.step < kRounds) {
    if (threshold.is_final) return;
    for (u32 bin = threadIdx.x; bin < kBins; bin += kThreads) s.bins[bin] = 0;
    __syncthreads();
    for_each(p, nodes, threshold, [&](u32, bool, bool is_undecided, Key rank, bool is_null) {
      if (is_undecided) atomicAdd(&s.bins[(rank >> shift_of(p.step)) % kBins], 1u);
      if (is_null && p.step == 0) atomicAdd(&s.bins[kNullBin], 1u);
    });
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < kBins; bin += kThreads) {
      if (s.bins[bin]) atomicAdd(&histograms.bins[p.step][bin], s.bins[bin]);
    }
  } else if (p.step == kRounds) {
    u64 counts = 0;
    for_each(p, nodes, threshold, [&](u32, bool wins, bool is_undecided, Key, bool) {
      counts += u64(is_undecided) << 32 | wins;
    });
    counts = team_sum(counts);
    if (lane_id() == 0) warp_counts[share * kWarps + warp_in_block()] = counts;
  } else {
    u64 counts = 0;
    for (u32 warp = threadIdx.x; warp < share * kWarps; warp += kThreads) counts += warp_counts[warp];
    counts = block_exclusive_sum(counts, s.warp_totals).total;
    counts += team_sum(lane_id() < warp_in_block() ? warp_counts[share * kWarps + lane_id()] : 0);
    u32 undecided = u32(counts >> 32), listed = u32(counts) + min(undecided, threshold.wanted);
    for_each(p, nodes, threshold, [&](u32 i, bool wins, bool is_undecided, Key, bool) {
      const u32 ties = ballot(is_undecided);
      const bool is_listed = wins || (is_undecided && undecided + lanes_before(ties) < threshold.wanted);
      const u32 lanes = ballot(is_listed), slot = listed + lanes_before(lanes);
      if (is_listed && p.level) winners_of(p.level)[slot] = u32(nodes[i]);
      if (is_listed && !p.level) emit(p, out_start + slot, descent.start, descent.start + nodes[i]);
      undecided += __popc(ties), listed += __popc(lanes);
    });
  }
}
