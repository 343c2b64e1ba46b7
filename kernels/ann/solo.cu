// solo: a whole graph search in one launch, with a block for each query, for when the wait matters more than the work.
// It encodes the query, finds the nearest lists, walks following several nodes a step, sifts and re-ranks. It writes the
// k least true keys, sorted and padded; a query that fell short gets none, and is marked if `fell_short` is given.
// Ordering: all that threads share is in shared memory, and a barrier ends each phase and each half of a merge.
// Determinism: `seen` admits a node once, whichever team comes first, and is cleared after a fixed number of steps. The
//   order of arrivals varies; the merged list does not.
#include "ann/distance.cuh"
#include "ann/encode.cuh"
#include "ann/gap.cuh"
#include "ann/sift.cuh"
#include "ann/wide_beam.cuh"

constexpr u32 kThreads = 1024, kTeam = 4, kSlots = kThreads / kTeam;
constexpr u32 kMostParents = 8, kBatch = 6;
constexpr u32 kSeenBits = 13, kSeen = 1 << kSeenBits, kStepsBetweenClears = kSeen / kSlots * 3 / 4;
using Words = Gap<PRECISION>;
using Leaders = WideBeam<kThreads, kTeam>;

struct Shared {
  u32 seen[kSeen];  // An open-addressed set of nodes.
  u32 lists[kSlots];
  u64 warp_best[kThreads / kWarp];
  Leaders::Storage beam;
  u32 taken;
};
static_assert(sizeof(Shared) <= 36 * 1024, "the host plans with this bound");

// Whole warp. The beam item of each team's code number `id`, or `kNoKey` for `kNoId`.
__device__ inline u64 measure(const uint4* query, const u8* codes, u32 words, u32 id) {
  const uint4* code = reinterpret_cast<const uint4*>(codes) + u64(id == kNoId ? 0 : id) * words;
  Words::Sum sum = 0;
#pragma unroll 1
  for (u32 first = lane_id() % kTeam; first < (id == kNoId ? 0 : words); first += kBatch * kTeam) {
    uint4 x[kBatch];
#pragma unroll
    for (u32 b = 0; b < kBatch; b++) x[b] = first + b * kTeam < words ? __ldg(code + first + b * kTeam) : make_uint4(0, 0, 0, 0);
#pragma unroll
    for (u32 b = 0; b < kBatch; b++) {
      if (first + b * kTeam < words) sum = Words(query[first + b * kTeam]).add(sum, x[b]);
    }
  }
  sum = team_sum<kTeam>(sum);
  return id == kNoId ? kNoKey : Beam::item(sum_bits(sum), id);
}

__device__ inline void find_lists(const SoloParams& p, Shared& shared, const uint4* query, Leaders& beam) {
  const auto centre_item = [&](u32 first) {
    const u32 list = first + threadIdx.x / kTeam;
    return measure(query, p.centres, p.words, list < p.lists ? list : kNoId);
  };
  if (p.list_count == 1) {
    u64 best = kNoKey;
    for (u32 first = 0; first < p.lists; first += kSlots) best = min(best, centre_item(first));
    best = warp_min(best);
    if (lane_id() == 0) shared.warp_best[warp_in_block()] = best;
    __syncthreads();
    best = warp_min(shared.warp_best[lane_id()]);
    if (threadIdx.x == 0) shared.lists[0] = Leaders::node_of(best);
  } else {
    beam.width = p.list_count;
    for (u32 first = 0; first < p.lists; first += kSlots) beam.merge(centre_item(first));
    if (threadIdx.x < p.list_count) shared.lists[threadIdx.x] = Leaders::node_of(beam.items[threadIdx.x]);
    beam.width = p.beam, beam.filled = 0;
  }
  __syncthreads();
}

__device__ inline void clear_seen(Shared& shared) {
  for (u32 at = threadIdx.x; at < kSeen; at += kThreads) shared.seen[at] = kNoId;
}

__device__ inline bool first_meeting(Shared& shared, u32 node) {
  for (u32 at = node * 2654435761u >> (32 - kSeenBits);; at = (at + 1) % kSeen) {
    const u32 held = atomicCAS(shared.seen + at, kNoId, node);
    if (held == kNoId || held == node) return held == kNoId;
  }
}

__device__ inline void walk(const SoloParams& p, Shared& shared, const uint4* query, Leaders& beam) {
  const u32 slot = threadIdx.x / kTeam, parents = min(kMostParents, kSlots / p.degree);
  const u32 parent_rank = slot / p.degree, edge = slot % p.degree;
  const bool leads = lane_id() % kTeam == 0;
  for (u32 step = 1, lists_taken = 0, entry = 0, entries_end = 0;; step++) {
    if (entry >= entries_end && lists_taken < p.list_count) {
      const u32 list = shared.lists[lists_taken++];
      entry = p.entry_offsets[list], entries_end = p.entry_offsets[list + 1];
      if (entry == entries_end) entry = 0, entries_end = 1;
    }
    u32 node = kNoId;
    if (entry < entries_end) {
      if (entry + slot < entries_end) node = __ldg(p.entries + entry + slot);
      entry += kSlots;
    } else {
      const u32 parent = beam.follow(parents, parent_rank);
      if (beam.followed == 0) return;
      if (parent != kNoId) node = __ldg(p.edges + u64(parent) * p.degree + edge);
    }
    if (leads && node != kNoId && !first_meeting(shared, node)) node = kNoId;
    node = __shfl_sync(kAllLanes, node, 0, kTeam);
    const u64 item = measure(query, p.codes, p.words, node);
    // A node that may be followed soon has its edges fetched while the beam is merged.
    if (leads && item < (beam.filled < beam.width ? kNoKey : beam.items[beam.width - 1])) prefetch(p.edges + u64(node) * p.degree);
    beam.merge(item);
    if (step % kStepsBetweenClears == 0) {
      clear_seen(shared);
      __syncthreads();
    }
  }
}

// Replaces the first `count` of `rows` by their true keys.
__device__ inline void rerank(const SoloParams& p, const f32* query, u64* rows, u32 count) {
  for (u32 first = warp_in_block() * (kWarp / kDistanceTeam); first < count; first += kThreads / kDistanceTeam) {
    const u32 at = first + lane_id() / kDistanceTeam, dim = at < count ? p.dim : 0;
    const u64 row = at < count ? rows[at] : 0;
    f32 distance = 0;
    with_elements(p.kind, p.values, [&](auto* values) {
      if (p.metric == kL2) distance = true_distance<kL2>(values + row * p.dim, query, dim);
      if (p.metric == kCosine) distance = true_distance<kCosine>(values + row * p.dim, query, dim);
      if (p.metric == kDot) distance = true_distance<kDot>(values + row * p.dim, query, dim);
    });
    __syncwarp();
    if (at < count && lane_id() % kDistanceTeam == 0) rows[at] = make_key(rank_of(distance), u32(row));
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) solo(const SoloParams p) {
  __shared__ Shared shared;
  // The query's code, and then two lists of `beam` items.
  extern __shared__ uint4 code[];
  u64* items = reinterpret_cast<u64*>(code + p.words);
  Leaders beam{shared.beam, items, items + p.beam, p.beam};
  const f32* query = p.queries + u64(blockIdx.x) * p.dim;

  clear_seen(shared);
  if (threadIdx.x < 2) shared.beam.counts[threadIdx.x] = 0;
  if (warp_in_block() == 0) {
    const Recipe recipe{p.centre, p.length, 0, p.scale, 0, 0, 0, false, p.dim, p.code_dim, 16 * p.words, PRECISION};
    encode_row(recipe, query, reinterpret_cast<u8*>(code));
  }
  __syncthreads();
  find_lists(p, shared, code, beam);
  walk(p, shared, code, beam);

  u64* keys = beam.spare;
  if (warp_in_block() == 0) {
    const Sieve sieve{p.node_rows, p.mask, p.k, p.reach, p.depth};
    const u32 taken = sieve.take([&](u32 at) { return Leaders::node_of(beam.items[at]); }, beam.filled, keys);
    if (lane_id() == 0) shared.taken = taken;
  }
  __syncthreads();
  const u32 taken = shared.taken;
  rerank(p, query, keys, taken);
  __syncthreads();

  u64* out = p.out + u64(blockIdx.x) * p.k;
  for (u32 at = threadIdx.x; at < taken; at += kThreads) {
    u32 place = 0;
    for (u32 other = 0; other < taken; other++) place += keys[other] < keys[at];
    if (place < p.k) out[place] = keys[at];
  }
  for (u32 at = taken + threadIdx.x; at < p.k; at += kThreads) out[at] = kNoKey;
  if (p.fell_short && threadIdx.x == 0) p.fell_short[blockIdx.x] = taken == 0;
}
