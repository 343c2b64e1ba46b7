// warp_search: a best-first search of the graph on codes, from the query's seed, if it has one, and the entries of its nearest
// lists. It then post-filters the beam and re-ranks. It writes the k least true keys in order if `sorted`, and else up to `most`
// in the beam's order; both are padded. A query that fell short gets none, and is marked if `fell_short` is given.
// A warp serves one query, in its own shared memory. Warps take the queries in `order`, if that is given.
// Determinism: `visited` forgets nodes in an order that may vary. A node visited again is either still in the beam or
//   behind its end, so forgetting costs time and changes no result.
// Speed: on Hopper, cache hints on the codes and prefetching the rows to re-rank gain nothing.
#include "ann/distance/code_distance.cuh"
#include "ann/graph/search/finish.cuh"
#include "ann/graph/search/post_filter.cuh"

using Codes = CodeDistance<ENCODING, TEAM, WORDS>;

// The last two nodes visited with each value of the low bits. A word holds their other bits, plus 1, in its halves.
struct Visited {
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

// The nodes that a search visits, up to 32 a step: the entries of its lists, and then the edges of the nodes it expands.
struct Route {
  const WarpSearchParams& p;
  u32 query;
  u32 lists_taken = 0;
  const u32* next = nullptr;
  i32 remaining = 0;

  // Whole warp. Starts to load this lane's `node` of the next step. Returns false if, for now, there is no such step.
  __device__ bool step(Beam& beam, u32& node) {
    node = kNoId;
    if (remaining <= 0 && lists_taken == p.list_count) {
      const u32 parent = beam.expand();
      if (parent == kNoId) return false;
      next = p.edges + lane_id() + u64(parent) * p.degree, remaining = p.degree;
    } else if (remaining <= 0) {
      const u32* offsets = p.entry_offsets + key_id(p.lists[u64(query) * p.list_count + lists_taken++]);
      const u32 count = offsets[1] - offsets[0];
      next = p.entries + lane_id() + (count ? offsets[0] : 0), remaining = max(count, 1u);
    } else {
      next += kWarp;
    }
    if (i32(lane_id()) < remaining) node = __ldg(next);
    remaining -= kWarp;
    return true;
  }
};

__device__ inline u32 unless_hidden(const WarpSearchParams& p, u32 query, u32 node) {
#pragma unroll 1
  for (u32 at = 0; at < p.hidden_count; at++) {
    const u32 hidden = p.hidden[u64(query) * p.hidden_count + at];
    if (hidden == kNoId) break;
    if (hidden == node) node = kNoId;
  }
  return node;
}

// Each step is chosen before the last one's nodes are merged, so that its codes load meanwhile.
__device__ inline void fill_beam(const WarpSearchParams& p, u32 query, Codes codes, Visited visited, Beam& beam) {
  Route route{p, query};
  // The seed is a step of one node.
  if (p.seeds) route.next = p.seeds + query + lane_id() - kWarp, route.remaining = 1;
  bool is_loading = false;
#pragma unroll 1
  while (true) {
    u32 node;
    const bool has_step = route.step(beam, node);
    if (!has_step && !is_loading) return;
    const u32 measured = codes.id, distance = is_loading ? codes.finish() : 0;
    node = unless_hidden(p, query, node);
    codes.start(visited.admits(node) ? node : kNoId);
    is_loading = has_step;
    beam.merge(measured != kNoId, beam_item(distance, measured));
    __syncwarp();
  }
}

// These two architectures hold no more than 16 blocks.
constexpr u32 kBlocks = (__CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 870) && BLOCKS > 16 ? 16 : BLOCKS;

extern "C" __global__ void __launch_bounds__(2 * kWarp, kBlocks) warp_search(const WarpSearchParams p) {
  extern __shared__ uint4 shared[];
  // The reduction shows the compiler that a warp's lanes agree, which spares registers and checks for divergence.
  const u32 warp = __reduce_max_sync(kAllLanes, warp_in_block());
  const u32 turn = blockIdx.x * (blockDim.x / kWarp) + warp;
  if (turn >= p.query_count) return;
  const u64 query = p.order ? p.order[turn] : turn;

  // The host sizes `warp_words` for these four, in this order.
  const u32 words = FIXED_WORDS ? FIXED_WORDS : p.words, query_words = words * Codes::Words::kQueryWords;
  u64* arrivals = reinterpret_cast<u64*>(shared + warp * p.warp_words);
  uint4* code = reinterpret_cast<uint4*>(arrivals + kWarp);
  u64* items = reinterpret_cast<u64*>(code + query_place<ENCODING>(query_words));
  Beam beam{items, arrivals, p.beam};
  uint4* visited = reinterpret_cast<uint4*>(items + beam.groups() * kWarp);

#pragma unroll 1
  for (u32 at = lane_id(); at < 4 * query_words; at += kWarp) {
    const u32 place = Rabitq<ENCODING>::kIs ? 4 * query_place<ENCODING>(at / 4) + at % 4 : at;
    reinterpret_cast<u32*>(code)[place] = query_bytes<ENCODING>(p.query_codes[query * 4 * query_words + at], p.stretch);
  }
#pragma unroll 1
  for (u32 at = lane_id(); at < (1u << p.visited_bits) / 4; at += kWarp) visited[at] = make_uint4(0, 0, 0, 0);
  beam.clear();
  const Codes codes{code, p.codes, words, Estimator::of<ENCODING>(p, query)};
  fill_beam(p, query, codes, {reinterpret_cast<u32*>(visited), p.visited_bits}, beam);

  const PostFilter filter{p.node_rows, p.mask, p.k, p.reach, p.depth, p.most};
  const u32 taken = filter.take(items, beam.filled, items);
  __syncwarp();
  rank_rows({p.values, p.kind, p.dim, p.metric}, p.queries + query * p.dim, items, taken, lane_id(), kWarp);
  __syncwarp();
  if (p.sorted) {
    write_least(items, taken, p.k, p.out + query * p.k, lane_id(), kWarp);
  } else {
#pragma unroll 1
    for (u32 at = lane_id(); at < p.most; at += kWarp) p.out[query * p.most + at] = at < taken ? items[at] : kNoKey;
  }
  if (p.fell_short && lane_id() == 0) p.fell_short[query] = taken == 0;
}
