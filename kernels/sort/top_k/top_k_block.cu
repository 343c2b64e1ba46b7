// top_k_block: the k best of each segment whose length is in `shortest..=longest`. Blocks stride over the segments.
// The k best rows lie under the k best nodes of any level, or at the segment's ends, outside that level's whole nodes.
// So a block starts at the first level where at most `capacity` nodes cover its segment, and descends with k of them.
// The work does not depend on the keys' order. Results are sorted if `sorts` is set, and otherwise in order of position.
#include "sort/top_k/choose.cuh"

constexpr u32 kMostSorted = 256;

struct Storage {
  Chooser chooser;
  Key best[kMostSorted];
};

// The nodes of one level that may hold the best, in order: the segment's first few, those under the winners of the
// level above, and its last few. They are numbered from the first.
struct Candidates {
  u32 head;
  u32 under_winners;
  u32 count;
  u64 len;  // Of the segment at this level.
  const u32* winners;

  __device__ u64 operator[](u32 i) const {
    if (i < head) return i;
    const u32 j = i - head;
    return j < under_winners ? head + u64(winners[j / kFan]) * kFan + j % kFan : len - (count - i);
  }
};

// Every thread must call this. Returns the cut that leaves `wanted`.
__device__ inline Cut load(Chooser& chooser, const Level& level, u64 begin, const Candidates& nodes, u32 wanted, Key* ranks) {
  constexpr u32 kBatch = 8;
  Key low = kHighest, high = 0;
  const KeyOrder<Key> order(level.order);
  for (u32 first = threadIdx.x; first < nodes.count; first += kBatch * blockDim.x) {
    Key keys[kBatch];
    with_width(level.width, [&](auto zero) {
      const auto* stored = reinterpret_cast<const decltype(zero)*>(level.nodes) + begin;
#pragma unroll
      for (u32 i = 0; i < kBatch; ++i) keys[i] = widened(stored[nodes[min(first + i * blockDim.x, nodes.count - 1)]]);
    });
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      const u32 index = first + i * blockDim.x;
      if (index >= nodes.count) break;
      Key rank = order.only_flips() ? keys[i] ^ order.flip : order.rank(keys[i]);
      if (level.validity.bytes && !level.validity[begin + nodes[index]]) rank = kHighest;
      ranks[index] = rank;
      low = min(low, rank), high = max(high, rank);
    }
  }
  return chooser.find_cut(ranks, nodes.count, wanted, low, high);
}

// Every thread must call this. The workspace holds `capacity` ranks, and then two lists of up to k indices.
__device__ inline void select(const TopKParams& p, Storage& s, u64 segment, Key* ranks) {
  u32 *chosen = reinterpret_cast<u32*>(ranks + p.capacity), *winners = chosen + min(p.k, u64(p.capacity));
  const u64 start = start_of(p, segment), len = start_of(p, segment + 1) - start, first_node = start - row_of_first_node(p);
  const auto begin_at = [&](u32 level) { return (first_node + (u64(1) << kFanBits * level) - 1) >> kFanBits * level; };
  const auto end_at = [&](u32 level) { return (first_node + len) >> kFanBits * level; };
  const u32 k = u32(min(p.k, len));
  u32 top = 0;
  while (end_at(top) - begin_at(top) > p.capacity) ++top;

  Candidates nodes;
  for (u32 level = top;; --level) {
    const u64 begin = begin_at(level), end = end_at(level);
    const u32 head = u32(level == top ? end - begin : (0 - begin) % kFan), under_winners = level == top ? 0 : k * kFan;
    nodes = {head, under_winners, head + under_winners + (level == top ? 0 : u32(end % kFan)), end - begin, winners};
    const Level keys(p, level);
    const Cut cut = load(s.chooser, keys, begin, nodes, k, ranks);
    s.chooser.list(ranks, nodes.count, cut, p.validity, [&](u32 i) { return !keys.validity[begin + nodes[i]]; }, chosen);
    if (level == 0) break;
    for (u32 i = threadIdx.x; i < k; i += blockDim.x) chosen[i] = u32(nodes[chosen[i]]);
    u32* const spare = winners;
    winners = chosen, chosen = spare;
    __syncthreads();
  }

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
    emit(p, out_start_of(p, segment) + place, start, start + nodes[chosen[i]]);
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
