// walk: a best-first search of the graph on codes, from the entries of the query's nearest lists.
// It writes the keys of the first `depth` nodes of the final beam. A warp serves one query, in its own shared memory.
// Determinism: `seen` forgets nodes in an order that may vary. A node met again is either still in the beam or
//   behind its end, so forgetting costs time and changes no result.
#include "ann/beam.cuh"
#include "ann/gap.cuh"

// A team of lanes reads as many codes at once as it has lanes, `kBatch` words of each for each lane.
constexpr u32 kTeam = PRECISION == kNibble ? 4 : 8, kTeams = kWarp / kTeam, kBatch = 8 / kTeam;
using Words = Gap<PRECISION>;

// The beam item of one of `count` fresh nodes for each lane that has one.
// Fresh node n is at `fresh[n % kTeams * kTeam + n / kTeams]`, which is also the lane that gets it.
__device__ inline u64 measure(const WalkParams& p, const uint4* query, const u32* fresh, u32 count) {
  const u32 team = lane_id() / kTeam, member = lane_id() % kTeam, mine = (count + kTeams - 1 - team) / kTeams;
  const uint4* codes = reinterpret_cast<const uint4*>(p.codes);
  u32 nodes[kTeam];
#pragma unroll
  for (u32 i = 0; i < kTeam; i += 4) {
    const uint4 four = *reinterpret_cast<const uint4*>(fresh + team * kTeam + i);
    nodes[i] = four.x, nodes[i + 1] = four.y, nodes[i + 2] = four.z, nodes[i + 3] = four.w;
  }
  Words::Sum sums[kTeam] = {};
#pragma unroll 1
  for (u32 first = member; first < p.words; first += kBatch * kTeam) {
    uint4 x[kBatch][kTeam];
#pragma unroll
    for (u32 b = 0; b < kBatch; b++) {
      const u32 word = first + b * kTeam;
#pragma unroll
      for (u32 i = 0; i < kTeam; i++) {
        x[b][i] = i < mine && word < p.words ? __ldg(codes + u64(nodes[i]) * p.words + word) : make_uint4(0, 0, 0, 0);
      }
    }
#pragma unroll
    for (u32 b = 0; b < kBatch; b++) {
      if (first + b * kTeam >= p.words) break;
      const Words gap(query, first + b * kTeam);
#pragma unroll
      for (u32 i = 0; i < kTeam; i++) sums[i] = gap.add(sums[i], x[b][i]);
    }
  }
  // Each round trades half of a lane's sums for its partner's share of the other half.
#pragma unroll
  for (u32 half = kTeam / 2; half; half /= 2) {
#pragma unroll
    for (u32 i = 0; i < half; i++) {
      const bool upper = member & half;
      sums[i] = (upper ? sums[i + half] : sums[i]) + __shfl_xor_sync(kAllLanes, upper ? sums[i] : sums[i + half], half);
    }
  }
  return member < mine ? Beam::item(sum_bits(sums[0]), fresh[lane_id()]) : kNoKey;
}

extern "C" __global__ void __launch_bounds__(64, 16) walk(const WalkParams p) {
  extern __shared__ uint4 shared[];
  const u64 query = warp_in_grid();
  if (query >= p.query_count) return;

  // The host sizes `warp_words` for these four, in this order.
  u32* fresh = reinterpret_cast<u32*>(shared + warp_in_block() * p.warp_words);
  u32* seen = fresh + kWarp;
  u64* arrivals = reinterpret_cast<u64*>(seen + (1u << p.seen_bits));
  Beam beam{arrivals + kWarp, arrivals, p.beam};
  for (u32 at = lane_id(); at < (kWarp + (1u << p.seen_bits)) / 4; at += kWarp) {
    reinterpret_cast<uint4*>(fresh)[at] = make_uint4(kNoId, kNoId, kNoId, kNoId);
  }
  beam.clear();

  const uint4* code = reinterpret_cast<const uint4*>(p.queries) + query * p.words * Words::kQueryWords;
  const u32* next = nullptr;
  u32 remaining = 0, lists_taken = 0;
  while (true) {
    if (remaining == 0 && lists_taken < p.list_count) {
      const u32 list = key_id(p.lists[query * p.list_count + lists_taken++]);
      next = p.entries + p.entry_offsets[list], remaining = p.entry_offsets[list + 1] - p.entry_offsets[list];
      if (remaining == 0) next = p.entries, remaining = 1;
    } else if (remaining == 0) {
      const u32 parent = beam.follow();
      if (parent == kNoId) break;
      next = p.edges + u64(parent) * p.degree, remaining = p.degree;
    }
    u32 node = lane_id() < remaining ? __ldg(next + lane_id()) : kNoId;
#pragma unroll 1
    for (u32 at = 0; at < p.hidden_count; at++) {
      const u32 hidden = p.hidden[query * p.hidden_count + at];
      if (hidden == kNoId) break;
      if (node == hidden) node = kNoId;
    }
    const bool unseen = node != kNoId && atomicExch(seen + (node * 2654435761u >> (32 - p.seen_bits)), node) != node;
    const u32 arriving = ballot(unseen), n = lanes_before(arriving);
    if (unseen) fresh[n % kTeams * kTeam + n / kTeams] = node;
    __syncwarp();
    if (arriving) beam.merge(measure(p, code, fresh, __popc(arriving)));
    next += kWarp, remaining -= min(remaining, kWarp);
    __syncwarp();
  }
  for (u32 at = lane_id(); at < p.depth; at += kWarp) p.out[query * p.depth + at] = Beam::key(beam.items[at]);
}
