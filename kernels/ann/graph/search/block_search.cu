// block_search: a whole beam search in one launch, with a block for each query, for the shortest wait.
// It encodes the query, finds the nearest lists, expands several nodes a step, post-filters and re-ranks. It writes
// the k least true keys, sorted and padded; a query that fell short gets none, and is marked if `fell_short` is given.
// With RaBitQ codes, it is given the query's code and its lists.
// Ordering: all that threads share is in shared memory, and a barrier ends each phase and each half of a merge.
// Determinism: `visited` admits a node once, whichever thread comes first, and is cleared after a fixed number of steps. The
//   order of arrivals varies; the merged list does not.
#include "ann/quantize/encode.cuh"
#include "ann/graph/search/finish.cuh"
#include "ann/distance/code_distance.cuh"
#include "ann/graph/search/post_filter.cuh"
#include "ann/graph/search/wide_beam.cuh"

constexpr u32 kThreads = 256, kMostParents = kThreads / kWarp;
constexpr u32 kSeenBits = 13, kSeen = 1 << kSeenBits, kStepsBetweenClears = kSeen / kThreads * 3 / 4;
// SQ4 codes would blur the centres, which lie close together where a list holds many islands.
constexpr u32 kCentrePrecision = ENCODING >= kSq4 ? kSq8 : ENCODING;
using Centres = CodeDistance<kCentrePrecision, 8, 1>;
using Codes = CodeDistance<ENCODING, ENCODING >= kSq4 ? 4 : 8, WORDS>;
using Leaders = WideBeam<kThreads>;

struct Shared {
  alignas(16) u32 visited[kSeen];  // An open-addressed set of nodes.
  u32 lists[kThreads];
  Leaders::Storage beam;
  u32 taken;
};
static_assert(sizeof(Shared) <= 37 * 1024, "the host plans with this bound");

__device__ inline void find_lists(const BlockSearchParams& p, Shared& shared, Centres centres, Leaders& beam) {
  const auto centre_item = [&](u32 first) {
    const u32 list = first + threadIdx.x;
    centres.start(list < p.lists ? list : kNoId);
    const u32 distance = centres.finish();
    return list < p.lists ? beam_item(distance, list) : kNoKey;
  };
  u64 best = kNoKey;
  beam.width = p.list_count;
#pragma unroll 1
  for (u32 first = 0; first < p.lists; first += kThreads) {
    const u64 item = centre_item(first);
    if (p.list_count == 1) best = min(best, item);
    else beam.merge(item);
  }
  if (p.list_count == 1) {
    best = warp_min(best);
    beam.merge(lane_id() == 0 ? best : kNoKey);
  }
  if (threadIdx.x < p.list_count) shared.lists[threadIdx.x] = node_of(beam.items[threadIdx.x]);
  beam.width = p.beam, beam.filled = 0;
  __syncthreads();
}

__device__ inline void clear_seen(Shared& shared) {
#pragma unroll 4
  for (u32 at = threadIdx.x; at < kSeen / 4; at += kThreads) {
    reinterpret_cast<uint4*>(shared.visited)[at] = make_uint4(kNoId, kNoId, kNoId, kNoId);
  }
}

__device__ inline bool first_meeting(Shared& shared, u32 node) {
  for (u32 at = node * 2654435761u >> (32 - kSeenBits);; at = (at + 1) % kSeen) {
    const u32 held = atomicCAS(shared.visited + at, kNoId, node);
    if (held == kNoId || held == node) return held == kNoId;
  }
}

__device__ inline void beam_search(const BlockSearchParams& p, Shared& shared, Codes codes, Leaders& beam) {
  const u32 parents = min(kMostParents, kThreads / p.degree);
  const u32 parent_rank = threadIdx.x / p.degree, edge = threadIdx.x % p.degree;
  for (u32 step = 1, lists_taken = 0, entry = 0, entries_end = 0;; step++) {
    if (entry >= entries_end && lists_taken < p.list_count) {
      const u32 list = shared.lists[lists_taken++];
      entry = p.entry_offsets[list], entries_end = p.entry_offsets[list + 1];
      if (entry == entries_end) entry = 0, entries_end = 1;
    }
    u32 node = kNoId;
    if (entry < entries_end) {
      if (entry + threadIdx.x < entries_end) node = __ldg(p.entries + entry + threadIdx.x);
      entry += kThreads;
    } else {
      const u32 parent = beam.expand(parents, parent_rank);
      if (beam.expanded == 0) return;
      if (parent != kNoId) node = __ldg(p.edges + u64(parent) * p.degree + edge);
    }
    const bool is_new = node != kNoId && first_meeting(shared, node);
    codes.start(is_new ? node : kNoId);
    const u32 distance = __any_sync(kAllLanes, is_new) ? codes.finish() : 0;
    const u64 item = is_new ? beam_item(distance, node) : kNoKey;
    // A node that may be expanded soon has its edges fetched while the beam is merged.
    if (beam.has_room_for(item)) prefetch(p.edges + u64(node_of(item)) * p.degree);
    beam.merge(item);
    if (step % kStepsBetweenClears == 0) {
      clear_seen(shared);
      __syncthreads();
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 2) block_search(const BlockSearchParams p) {
  __shared__ Shared shared;
  // The query's code, and then two lists of `beam` items.
  extern __shared__ uint4 code[];
  u64* items = reinterpret_cast<u64*>(code + query_place<ENCODING>(p.words));
  Leaders beam{shared.beam, items, items + p.beam, p.beam};
  const f32* query = p.queries + u64(blockIdx.x) * p.dim;

  clear_seen(shared);
  if (threadIdx.x < 2) shared.beam.counts[threadIdx.x] = 0;
  if (Rabitq<ENCODING>::kIs) {
    const uint4* given = reinterpret_cast<const uint4*>(p.query_codes) + u64(blockIdx.x) * p.words;
    for (u32 at = threadIdx.x; at < p.words; at += kThreads) code[query_place<ENCODING>(at)] = given[at];
    if (threadIdx.x < p.list_count) shared.lists[threadIdx.x] = key_id(p.start_lists[u64(blockIdx.x) * p.list_count + threadIdx.x]);
  } else if (warp_in_block() == 0) {
    const Encoder encoder{p.centre, p.length, 0, p.scale, 0, 0, 0, false, p.dim, p.code_dim, 16 * p.words, kCentrePrecision,
                          p.metric == kHamming};
    encode_row(encoder, query, reinterpret_cast<u8*>(code));
  }
  __syncthreads();
  if (!Rabitq<ENCODING>::kIs) find_lists(p, shared, {code, p.centres, p.words}, beam);
  if (ENCODING == kSq4) {
    u32* bytes = reinterpret_cast<u32*>(code);
    for (u32 at = threadIdx.x; at < 4 * p.words; at += kThreads) bytes[at] = query_bytes<ENCODING>(bytes[at], p.stretch);
    __syncthreads();
  }
  beam_search(p, shared, {code, p.codes, p.words / Codes::Words::kQueryWords, Estimator::of<ENCODING>(p, blockIdx.x)}, beam);

  u64* keys = beam.spare;
  if (warp_in_block() == 0) {
    const PostFilter filter{p.node_rows, p.mask, p.k, p.reach, p.depth, p.beam};
    const u32 taken = filter.take(beam.items, beam.filled, keys);
    if (lane_id() == 0) shared.taken = taken;
  }
  __syncthreads();
  const u32 taken = shared.taken;
  rank_rows({p.values, p.kind, p.dim, p.metric}, query, keys, taken, threadIdx.x, kThreads);
  __syncthreads();
  write_least(keys, taken, p.k, p.out + u64(blockIdx.x) * p.k, threadIdx.x, kThreads);
  if (p.fell_short && threadIdx.x == 0) p.fell_short[blockIdx.x] = taken == 0;
}
