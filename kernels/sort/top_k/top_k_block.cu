// top_k_block: the k best of each segment whose length is in `shortest..=longest`. Blocks stride over the segments.
// Results are sorted if `sorts` is set, and otherwise in order of position.
#include "sort/top_k/choose.cuh"
#include "sort/top_k/descent.cuh"

constexpr u32 kMostSorted = 256;

struct Storage {
  Chooser chooser;
  Key best[kMostSorted];
};

// Every thread must call this. Returns the cut that leaves `wanted`.
__device__ inline Cut load(Chooser& chooser, const Candidates& nodes, u32 wanted, Key* ranks) {
  Key low = kHighest, high = 0;
  for (u32 first = threadIdx.x; first < nodes.count; first += kBatch * blockDim.x) {
    nodes.for_each_in_batch(first, blockDim.x, [&](u32 i, Key rank) {
      if (i >= nodes.count) return;
      ranks[i] = rank = nodes.is_null(i) ? kHighest : rank;
      low = min(low, rank), high = max(high, rank);
    });
  }
  return chooser.find_cut(ranks, nodes.count, wanted, low, high);
}

// Every thread must call this. The workspace holds `capacity` ranks, and then two lists of up to k indices.
__device__ inline void select(const TopKParams& p, Storage& s, u64 segment, Key* ranks) {
  u32 *chosen = reinterpret_cast<u32*>(ranks + p.capacity), *winners = chosen + min(p.k, u64(p.capacity));
  const Descent descent(p, segment);
  const u32 k = descent.k;
  for (u32 level = descent.top;; --level) {
    const Candidates nodes = descent.candidates(level, winners);
    const Cut cut = load(s.chooser, nodes, k, ranks);
    s.chooser.list(ranks, nodes.count, cut, p.validity, [&](u32 i) { return nodes.is_null(i); }, chosen);
    if (level == 0) break;
    for (u32 i = threadIdx.x; i < k; i += blockDim.x) chosen[i] = u32(nodes[chosen[i]]);
    u32* const spare = winners;
    winners = chosen, chosen = spare;
    __syncthreads();
  }

  const Candidates rows = descent.candidates(0, winners);
  const u32 sorted = p.sorts ? k : 0;
  for (u32 i = threadIdx.x; i < sorted; i += blockDim.x) s.best[i] = ranks[chosen[i]];
  __syncthreads();
  for (u32 i = threadIdx.x; i < k; i += blockDim.x) {
    u32 place = i;
    if (sorted) {
      const Key own = s.best[i];
      place = 0;
#pragma unroll 4
      for (u32 j = 0; j < sorted; ++j) place += j < i ? s.best[j] <= own : s.best[j] < own;
    }
    emit(p, out_start_of(p, segment) + place, descent.start, descent.start + rows[chosen[i]]);
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(1024) top_k_block(const TopKParams p) {
  __shared__ Storage s;
  extern __shared__ uint4 dynamic[];
  for (u32 bin = threadIdx.x; bin < kBins; bin += blockDim.x) s.chooser.bins[bin] = 0;

  // Every warp looks at the block's next 32 segments, since few may be for this launch.
  for (u64 first = blockIdx.x; first < p.segments; first += u64(kWarp) * gridDim.x) {
    const u64 own = first + u64(lane_id()) * gridDim.x;
    const u64 len = own < p.segments ? start_of(p, own + 1) - start_of(p, own) : 0;
    for (u32 lanes = ballot(len >= p.shortest && len <= p.longest); lanes; lanes &= lanes - 1) {
      const u64 segment = first + u64(__ffs(lanes) - 1) * gridDim.x;
      // Two calls, so that the compiler knows which memory each uses.
      if (p.workspaces) {
        select(p, s, segment, reinterpret_cast<Key*>(p.workspaces + blockIdx.x * p.workspace_words));
      } else {
        select(p, s, segment, reinterpret_cast<Key*>(dynamic));
      }
    }
  }
}
