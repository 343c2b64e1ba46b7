// walk: a best-first search of the graph on codes, from the entries of the query's nearest lists. It then sifts the beam
// and re-ranks. It writes the k least true keys in order if `sorted`, and else all `depth` in the beam's order; both are
// padded. A query that fell short gets none, and is marked if `fell_short` is given.
// A warp serves one query, in its own shared memory. Warps take the queries in `order`, if that is given.
// Determinism: `seen` forgets nodes in an order that may vary. A node met again is either still in the beam or
//   behind its end, so forgetting costs time and changes no result.
#include "ann/finish.cuh"
#include "ann/measure.cuh"
#include "ann/sift.cuh"

using Codes = Meter<PRECISION, CODES, WORDS>;

// The last two nodes met with each value of the low bits. A word holds their other bits, plus 1, in its halves.
struct Seen {
  u32* words;
  u32 bits;

  // Whole warp. Whether `node` is one, and is not remembered. It then is, if its other bits fit.
  __device__ bool admits(u32 node) {
    u32* word = words + (node & ((1u << bits) - 1));
    const u32 tag = (node >> bits) + 1, held = *word;
    const bool unseen = node != kNoId && (held & 0xffff) != tag && held >> 16 != tag;
    __syncwarp();
    if (unseen && tag <= 0xffff) atomicExch(word, held << 16 | tag);
    return unseen;
  }
};

struct Walker {
  const WalkParams& p;
  const u32* hidden;
  u32* fresh;
  Codes codes;
  Seen seen;
  Beam beam;

  __device__ void meet(u32 node) {
#pragma unroll 1
    for (u32 at = 0; at < p.hidden_count && hidden[at] != kNoId; at++) node = node == hidden[at] ? kNoId : node;
    beam.merge(codes.items(node, seen.admits(node), fresh));
    __syncwarp();
  }

  __device__ void walk(const u64* lists) {
    const u32* next = nullptr;
    u32 remaining = 0, lists_taken = 0;
    while (true) {
      if (remaining == 0 && lists_taken < p.list_count) {
        const u32 list = key_id(lists[lists_taken++]);
        next = p.entries + p.entry_offsets[list], remaining = p.entry_offsets[list + 1] - p.entry_offsets[list];
        if (remaining == 0) next = p.entries, remaining = 1;
      } else if (remaining == 0) {
        const u32 parent = beam.follow();
        if (parent == kNoId) return;
        next = p.edges + u64(parent) * p.degree, remaining = p.degree;
      }
      meet(lane_id() < remaining ? __ldg(next + lane_id()) : kNoId);
      next += kWarp, remaining -= min(remaining, kWarp);
    }
  }
};

// These two architectures hold no more blocks than this.
constexpr u32 kBlocks = __CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 870 ? 16 : BLOCKS;

extern "C" __global__ void __launch_bounds__(2 * kWarp, kBlocks) walk(const WalkParams p) {
  extern __shared__ uint4 shared[];
  // The shuffle shows the compiler that a warp's lanes agree, which spares registers and checks for divergence.
  const u32 warp = __shfl_sync(kAllLanes, warp_in_block(), 0);
  const u32 turn = blockIdx.x * (blockDim.x / kWarp) + warp;
  if (turn >= p.query_count) return;
  const u64 query = p.order ? p.order[turn] : turn;

  // The host sizes `warp_words` for these five, in this order.
  const u32 query_words = p.words * Codes::Words::kQueryWords;
  u32* fresh = reinterpret_cast<u32*>(shared + warp * p.warp_words);
  u64* arrivals = reinterpret_cast<u64*>(fresh + kWarp);
  uint4* code = reinterpret_cast<uint4*>(arrivals + kWarp);
  uint4* seen = code + query_words;
  u64* items = reinterpret_cast<u64*>(seen + (1u << p.seen_bits) / 4);

#pragma unroll 1
  for (u32 at = lane_id(); at < 4 * query_words; at += kWarp) {
    reinterpret_cast<u32*>(code)[at] = for_gap<PRECISION>(p.query_codes[query * 4 * query_words + at], p.stretch);
  }
#pragma unroll 1
  for (u32 at = lane_id(); at < (1u << p.seen_bits) / 4; at += kWarp) seen[at] = make_uint4(0, 0, 0, 0);
  Walker walker{p,
                p.hidden + query * p.hidden_count,
                fresh,
                Codes{code, p.codes, p.words},
                Seen{reinterpret_cast<u32*>(seen), p.seen_bits},
                Beam{items, arrivals, p.beam}};
  walker.beam.clear();
  walker.walk(p.lists + query * p.list_count);

  const Sieve sieve{p.node_rows, p.mask, p.k, p.reach, p.depth};
  const u32 taken = sieve.take(items, walker.beam.filled, items);
  __syncwarp();
  rank_rows({p.values, p.kind, p.dim, p.metric}, p.queries + query * p.dim, items, taken, lane_id(), kWarp);
  __syncwarp();
  if (p.sorted) {
    write_least(items, taken, p.k, p.out + query * p.k, lane_id(), kWarp);
  } else {
#pragma unroll 1
    for (u32 at = lane_id(); at < p.depth; at += kWarp) p.out[query * p.depth + at] = at < taken ? items[at] : kNoKey;
  }
  if (p.fell_short && lane_id() == 0) p.fell_short[query] = taken == 0;
}
