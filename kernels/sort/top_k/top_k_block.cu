// top_k_block: the k best of each segment whose length is in `shortest..=longest`. Blocks stride over the segments.
// Results are in order of position, or sorted if `sorts` is set. That takes a thread for each, or at most `kMostCounted`.
#include "sort/top_k/radix_select.cuh"
#include "sort/top_k/descent.cuh"
#include "sort/top_k/merge_sort.cuh"

constexpr u32 kMostCounted = 256;

struct Storage {
  RadixSelect radix_select;
  Key best[kMostCounted];
};

// Every thread must call this. Returns the threshold that leaves `wanted`. At least so many are at most `bound`.
__device__ inline Threshold load(RadixSelect& radix_select, const Candidates& nodes, u32 wanted, Key bound, Key* ranks) {
  Key low = kHighest, high = 0;
  nodes.for_each_in_block([&](u32 i, Key rank) { ranks[i] = rank, low = min(low, rank), high = max(high, rank); });
  return radix_select.find_threshold(ranks, nodes.count, wanted, low, min(high, bound));
}

// Every thread must call this. The workspace holds `capacity` ranks, and then two lists of up to k indices.
__device__ inline void select(const SelectionParams& p, Storage& s, u64 segment, Key* ranks) {
  u32 *chosen = reinterpret_cast<u32*>(ranks + p.capacity), *winners = chosen + min(p.k, u64(p.capacity));
  const Descent descent(p, segment);
  const u32 k = descent.k;
  Key bound = kHighest;
  for (u32 level = descent.top;; --level) {
    const Candidates nodes = descent.candidates(level, winners);
    const Threshold threshold = load(s.radix_select, nodes, k, bound, ranks);
    s.radix_select.list(ranks, nodes.count, threshold, p.validity, [&](u32 i) { return nodes.is_null(i); }, chosen);
    if (level == 0) break;
    // Each winner has a node of its own rank under it, so the next threshold is no higher.
    bound = threshold.bound;
    for (u32 i = threadIdx.x; i < k; i += blockDim.x) chosen[i] = u32(nodes[chosen[i]]);
    u32* const spare = winners;
    winners = chosen, chosen = spare;
    __syncthreads();
  }

  const Candidates rows = descent.candidates(0, winners);
  const auto write = [&](u32 i, u32 out_position) {
    emit(p, out_start_of(p, segment) + out_position, descent.start, descent.start + rows[chosen[i]]);
  };
  if (p.sorts && k <= blockDim.x) {
    const u32 out_position = merge_sort_position(ranks, k, threadIdx.x < k ? ranks[chosen[threadIdx.x]] : 0);
    if (threadIdx.x < k) write(threadIdx.x, out_position);
  } else {
    for (u32 i = threadIdx.x; p.sorts && i < k; i += blockDim.x) s.best[i] = ranks[chosen[i]];
    __syncthreads();
    for (u32 i = threadIdx.x; i < k; i += blockDim.x) write(i, p.sorts ? count_before(s.best, 0, k, i) : i);
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(1024) top_k_block(const SelectionParams p) {
  __shared__ Storage s;
  extern __shared__ uint4 dynamic[];
  for (u32 bin = threadIdx.x; bin < kBins; bin += blockDim.x) s.radix_select.bins[bin] = 0;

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
