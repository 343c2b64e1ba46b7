// choose_lists: gives each query its nearest lists, until they have `budget` strips. Ties are taken in a fixed order.
// It writes the source of each of those strips, in rows of `width`, and each pair's first strip and turn in its list,
// in rows of `most_pairs`. A warp serves one query, by a radix select in which a list weighs its strips.
// `list_strips` is 0 for the padding after the last list.
// Determinism: the turns vary.
#include "ann/distance/lists/schedule.cuh"
#include "common/scan.cuh"

constexpr u32 kWarps = 4, kBins = 512, kCoarseShift = 6, kWorstRank = (kBins << kCoarseShift) - 1;
// A lane reads four runs of eight lists from each chunk.
constexpr u32 kLaneRuns = 4, kChunkLists = kWarp * kLaneRuns * kRunLists;

struct Lists {
  const u16* ranks;
  const u16* strips;
  u32 count;
  u16* found;  // Room for a chunk.

  // Whole warp. Calls `body` with the number, rank and strips of each list whose rank is at most `high`, a list to a
  // lane. An idle lane has no strips. Few are that near, so the others cost one subtraction for two.
  template <typename Body>
  __device__ void for_each_within(u32 high, Body body) const {
    constexpr u32 kSigns = 0x80008000;
#pragma unroll 1
    for (u32 first = 0; first < count; first += kChunkLists) {
      u32 within = 0;
#pragma unroll
      for (u32 run = 0; run < kLaneRuns; run++) {
        const u32 at = first + (run * kWarp + lane_id()) * kRunLists;
        const uint4 pairs = at < count ? __ldg(reinterpret_cast<const uint4*>(ranks + at)) : make_uint4(kSigns, kSigns, kSigns, kSigns);
        const auto add = [&](u32 pair) { within = within >> 1 | (((high * 0x10001 | kSigns) - pair) & kSigns); };
        add(pairs.x), add(pairs.y), add(pairs.z), add(pairs.w);
      }
      const u32 total = __reduce_add_sync(kAllLanes, __popc(within));
      if (total == 0) continue;
      u16* to = found + warp_inclusive_sum(__popc(within));
#pragma unroll 1
      for (; within; within &= within - 1) *--to = lane_id() * 32 + 31 - __clz(within & (0u - within));
      __syncwarp();
#pragma unroll 1
      for (u32 done = 0; done < total; done += kWarp) {
        const u32 entry = found[min(done + lane_id(), total - 1)], pair = entry % 16;
        const u32 position = first + (pair / 4 * kWarp + entry / 32) * kRunLists + pair % 4 * 2 + entry / 16 % 2;
        const u32 list = list_at(position, count), rank = __ldg(ranks + position), own_strips = strips[list];
        body(list, rank, done + lane_id() < total ? own_strips : 0);
      }
      __syncwarp();
    }
  }
};

struct Crossing {
  u32 bin, strips_before;
};

// Whole warp. Sums the strips of the ranks up to `high` into bins of 2^`shift` ranks, of which the first also takes all
// lower ones. It finds the bin in which they reach `wanted`, which is `kNoId` if they never do.
__device__ inline Crossing select_bin(const Lists& lists, uint4* bins, u32 high, u32 shift, u32 wanted) {
  __syncwarp();
#pragma unroll
  for (u32 at = 0; at < kBins / 4; at += kWarp) bins[at + lane_id()] = make_uint4(0, 0, 0, 0);
  __syncwarp();
  lists.for_each_within(high, [&](u32, u32 rank, u32 strips) {
    if (strips) atomicAdd(reinterpret_cast<u32*>(bins) + kBins - 1 - min((high - rank) >> shift, kBins - 1), strips);
  });
  __syncwarp();
  u32 before = 0;
#pragma unroll 1
  for (u32 first = 0; first < kBins / 4; first += kWarp) {
    const uint4 own = bins[first + lane_id()];
    const u32 sum = own.x + own.y + own.z + own.w, total = __reduce_add_sync(kAllLanes, sum);
    if (before + total < wanted) {
      before += total;
      continue;
    }
    const u32 through = before + warp_inclusive_sum(sum), lane = __ffs(ballot(through >= wanted)) - 1;
    Crossing found = {4 * (first + lane_id()), through - sum};
    const u32 sizes[3] = {own.x, own.y, own.z};
    bool is_before = true;
#pragma unroll
    for (u32 i = 0; i < 3; i++) {
      is_before &= found.strips_before + sizes[i] < wanted;
      if (is_before) found.bin++, found.strips_before += sizes[i];
    }
    return {__shfl_sync(kAllLanes, found.bin, lane), __shfl_sync(kAllLanes, found.strips_before, lane)};
  }
  return {kNoId, before};
}

// Whole warp. The `nth` least of 32 ranks that are spread over the lists.
__device__ inline u32 sampled_rank(const Lists& lists, u32 unpadded, u32 nth) {
  const u32 list = lane_id() * unpadded / kWarp, runs = lists.count / kRunLists;
  u32 own = __ldg(lists.ranks + list % runs * kRunLists + list / runs), least = kWorstRank;
  for (u32 taken = 0; taken < nth; taken++) least = __reduce_min_sync(kAllLanes, own), own = own == least ? kWorstRank : own;
  return least;
}

// The rank at which the lists reach the budget, and the strips of the nearer ones. If they never do, all are nearer.
struct Cut {
  u32 rank, nearer_strips;
};

// Whole warp. The first round usually settles it: the cut lies a little below a sampled rank.
__device__ inline Cut find_cut(const ChooseListsParams& p, const Lists& lists, uint4* bins) {
  for (u32 high = sampled_rank(lists, p.lists, p.sample_rank), shift = 0; true;) {
    const Crossing crossing = select_bin(lists, bins, high, shift, p.budget);
    if (crossing.bin == kNoId && high == kWorstRank) return {kWorstRank + 1, crossing.strips_before};
    if (crossing.bin == kNoId || (crossing.bin == 0 && shift == 0)) {
      high = crossing.bin == kNoId ? kWorstRank : high, shift = kCoarseShift;
      continue;
    }
    high -= (kBins - 1 - crossing.bin) << shift;
    if (shift == 0) return {high, crossing.strips_before};
    shift = 0;
  }
}

// Whole warp. The `taken` lanes each have a list whose strips begin at `start`, and the source of the strip after its last.
// A team writes one list's, so that a store covers few sectors.
__device__ inline void write_sources(u32* sources, u32 taken, u32 start, u32 past_last) {
  constexpr u32 kTeam = 8;
#pragma unroll 1
  for (u32 lane = lane_id() / kTeam; taken; lane += kWarp / kTeam, taken >>= kWarp / kTeam) {
    const u32 end = __shfl_sync(kAllLanes, past_last, lane), first = __shfl_sync(kAllLanes, start, lane);
#pragma unroll 1
    for (u32 strip = lane_id() % kTeam; strip < (end & 0xffff); strip += kTeam) sources[first + strip] = strip_source(end >> 16, strip);
  }
}

extern "C" __global__ void __launch_bounds__(kWarps* kWarp, 12) choose_lists(const ChooseListsParams p) {
  __shared__ uint4 bins[kWarps][kBins / 4];
  __shared__ u16 found[kWarps][kChunkLists];
  const u64 query = warp_in_grid();
  if (query >= p.query_count) return;
  const Lists lists{opaque(p.ranks + query * p.padded_lists), p.list_strips, p.padded_lists, found[warp_in_block()]};
  const Cut cut = find_cut(p, lists, bins[warp_in_block()]);

  // The lists that tie with the cut come after the nearer ones.
  const u32 first_strip = u32(query) * p.width;
  u32 next_nearer = 0, next_tied = cut.nearer_strips, end = 0, pairs = 0;
  lists.for_each_within(min(cut.rank, kWorstRank), [&](u32 list, u32 rank, u32 strips) {
    const auto claim = [](u32& next, u32 own) {
      const u32 through = next + warp_inclusive_sum(own);
      next = __shfl_sync(kAllLanes, through, kWarp - 1);
      return through - own;
    };
    const bool is_tied = rank == cut.rank;
    const u32 as_nearer = claim(next_nearer, is_tied ? 0 : strips);
    const u32 as_tied = __any_sync(kAllLanes, is_tied) ? claim(next_tied, is_tied ? strips : 0) : 0, start = is_tied ? as_tied : as_nearer;
    const bool is_taken = strips && start < p.budget;
    const u32 taken = ballot(is_taken), place = pairs + lanes_before(taken);
    pairs += __popc(taken);
    const u32 turn = is_taken ? atomicAdd(counter(p.counters, kListCounters + list), 1u) : 0;
    write_sources(p.sources + first_strip, taken, start, strip_source(list, is_taken ? strips : 0));
    if (!is_taken) return;
    reinterpret_cast<uint2*>(p.turns)[query * p.most_pairs + place] = make_uint2(first_strip + start, turn);
    end = max(end, start + strips);
  });
  end = __reduce_max_sync(kAllLanes, end);
  if (lane_id() == 0) reinterpret_cast<QueryStrips*>(p.query_strips)[query] = {first_strip, end, 0, pairs};
}
