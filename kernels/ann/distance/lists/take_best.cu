// take_best: turns each query's summaries into the keys of its `keep` best rows, unsorted and padded. No other row has a
// lower rank than the greatest of them. A warp serves one query, with two shortlists of `capacity` keys in shared memory.
//
// The best rows lie in the `keep` best groups. A group is scored again only if its second row may count.
#include "ann/distance/lists/members.cuh"
#include "ann/distance/lists/schedule.cuh"
#include "ann/distance/shortlist.cuh"
#include "ann/distance/tile.cuh"

constexpr u32 kWorstRank = (kNoSummary >> kSummaryBits) - 1;

struct Shortlist {
  u64* keys;
  u32 capacity, keep;
  u64 bound;
  u32 count = 0;

  // Whole warp.
  __device__ void offer(u64 key) {
    const u32 kept = ballot(key <= bound);
    if (key <= bound) keys[count + lanes_before(kept)] = key;
    count += __popc(kept);
    if (count + kWarp > capacity) cut(keep + keep / 8);
  }

  // Whole warp. Leaves at most so many keys, visible to all lanes.
  __device__ void cut(u32 most) {
    __syncwarp();
    if (count <= most) return;
    if (count > kWarp) {
      const Cut cut = cut_shortlist(keys, count, keep, most, keys);
      count = cut.count, bound = cut.bound;
      return __syncwarp();
    }
    // So few are sorted in less time than a bisection takes.
    const u64 own = keys[min(lane_id(), count - 1)];
    u32 place = 0;
#pragma unroll 4
    for (u32 other = 0; other < count; other++) place += keys[other] < own;
    __syncwarp();
    if (lane_id() < count) keys[place] = own;
    __syncwarp();
    count = keep, bound = keys[keep - 1];
    __syncwarp();
  }
};

// Whole warp. A rank that at least `keep` groups reach, from the least summary in each of 128 classes.
__device__ inline u32 first_bound(const uint4* strips, u32 count, u32 keep) {
  if (keep > kWarp * kStripGroups * 3 / 4) return kWorstRank;
  u32 least[kStripGroups] = {kNoSummary, kNoSummary, kNoSummary, kNoSummary};
#pragma unroll 8
  for (u32 strip = lane_id(); strip < count; strip += kWarp) {
    const uint4 groups = strips[strip];
    least[0] = min(least[0], groups.x), least[1] = min(least[1], groups.y);
    least[2] = min(least[2], groups.z), least[3] = min(least[3], groups.w);
  }
  const u32 own_least = best_rank(min(min(least[0], least[1]), min(least[2], least[3])));
  u32 low = __reduce_min_sync(kAllLanes, own_least), high = kWorstRank;
  if (keep <= kWarp) high = min(high, __reduce_max_sync(kAllLanes, own_least));
  while (low < high) {
    const u32 middle = (low + high) / 2;
    u32 within = 0;
#pragma unroll
    for (u32 group = 0; group < kStripGroups; group++) within += best_rank(least[group]) <= middle;
    within = __reduce_add_sync(kAllLanes, within);
    if (within == keep) return middle;
    if (within < keep) low = middle + 1;
    else high = middle;
  }
  return high;
}

template <typename Sum>
__device__ inline Sum add_products(Sum sum, u32 x, u32 q) {
  if constexpr (ENCODING == kSq8) return i32(__dp4a(x, q, u32(sum)));
  else return fmaf(half_to_float(u16(x)), half_to_float(u16(q)), fmaf(half_to_float(x >> 16), half_to_float(q >> 16), sum));
}

// Whole warp. The rank of each lane's code as the scan gave it, but for the order of a float sum. A team of lanes reads
// its members' codes together, a word each.
__device__ inline u32 rank_of_code(const TakeBestParams& p, u64 query, u32 id) {
  constexpr u32 kTeam = 8;
  using Score = ScoreOf<ENCODING>::Type;
  const Members<TakeBestParams> members{p};
  const Score bias = ScoreOf<ENCODING>::from_bits(*members.bias_of(id));
  const Score query_bias = ScoreOf<ENCODING>::from_bits(p.query_biases ? p.query_biases[query] : 0);
  const u64 address = reinterpret_cast<u64>(members.bytes_of(id));
  Score sums[kTeam] = {};
#pragma unroll 1
  for (u32 first = 0; first < p.words; first += kTeam) {
    const u32 word = min(first + lane_id() % kTeam, p.words - 1);
    uint4 x[kTeam], q = reinterpret_cast<const uint4*>(p.queries)[query * p.words + word];
#pragma unroll
    for (u32 i = 0; i < kTeam; i++) x[i] = __ldg(reinterpret_cast<const uint4*>(__shfl_sync(kAllLanes, address, i, kTeam)) + word);
    if (first + lane_id() % kTeam >= p.words) q = make_uint4(0, 0, 0, 0);
#pragma unroll
    for (u32 i = 0; i < kTeam; i++) {
      sums[i] = add_products(add_products(add_products(add_products(sums[i], x[i].x, q.x), x[i].y, q.y), x[i].z, q.z), x[i].w, q.w);
    }
  }
  const Score score = own_team_sum(sums) + bias;
  if constexpr (ENCODING == kSq8) return coarse_rank(i32(u32(i32(score) >> p.shift) << p.shift) + query_bias);
  else return coarse_rank(score + query_bias);
}

// The same for RaBitQ codes, which are short enough for a lane to read its own.
__device__ inline u32 rank_of_rabitq(const TakeBestParams& p, u64 query, u32 id) {
  using Layout = Rabitq<ENCODING>;
  const Members<TakeBestParams> members{p};
  const CodeTerms terms = members.terms_of(id);
  const f32 to_centre = members.to_centre(query, terms);
  const uint4 *code = reinterpret_cast<const uint4*>(members.bytes_of(id)), *planes = reinterpret_cast<const uint4*>(p.queries) + query * p.words;
  i32 sum = 0;
#pragma unroll 2
  for (u32 word = 0; word < p.words / Layout::kPlanes; word++) sum = Layout::add_products(sum, __ldg(code + word), planes + word * Layout::kPlanes);
  return coarse_rank(-members.query_terms(query).beyond_centre(terms, f32(sum)) - to_centre);
}

extern "C" __global__ void __launch_bounds__(128, 7) take_best(const TakeBestParams p) {
  extern __shared__ u64 shared[];
  const u64 query = warp_in_grid();
  if (query >= p.query_count) return;
  const QueryStrips own = reinterpret_cast<const QueryStrips*>(p.query_strips)[query];
  const uint4* strips = reinterpret_cast<const uint4*>(p.summaries) + own.first;

  // A group's key is its summary above its number.
  const u32 bound = first_bound(strips, own.count, p.keep);
  Shortlist groups{shared + 2 * warp_in_block() * p.capacity, p.capacity, p.keep, make_key((bound + 1) << kSummaryBits, 0) - 1};
  const auto load = [&](u32 strip) { return strip < own.count ? strips[strip] : make_uint4(kNoSummary, kNoSummary, kNoSummary, kNoSummary); };
  uint4 next = load(lane_id());
  for (u32 first = 0; first < own.count; first += kWarp) {
    const u32 summaries[kStripGroups] = {next.x, next.y, next.z, next.w};
    next = load(first + kWarp + lane_id());
    if (!__any_sync(kAllLanes, min(min(summaries[0], summaries[1]), min(summaries[2], summaries[3])) <= key_rank(groups.bound))) continue;
#pragma unroll
    for (u32 group = 0; group < kStripGroups; group++) groups.offer(make_key(summaries[group], (first + lane_id()) * kStripGroups + group));
  }
  groups.cut(p.keep + p.keep / 16);

  const u32 last_rank = best_rank(key_rank(groups.bound));
  const Members<TakeBestParams> members{p};
  Shortlist rows{groups.keys + p.capacity, p.capacity, p.keep, kNoKey - 1};
  for (u32 first = 0; first < groups.count; first += kWarp) {
    const bool is_present = first + lane_id() < groups.count;
    const u64 key = groups.keys[is_present ? first + lane_id() : first];
    const u32 summary = key_rank(key), strip = key_id(key) / kStripGroups, group = key_id(key) % kStripGroups;
    const u32 source = p.sources ? p.sources[own.first + strip] : 0;
    const Span list = reinterpret_cast<const Span*>(p.spans)[p.sources ? source >> 16 : own.list];
    const u32 start = list.begin + (p.sources ? source & 0xffff : strip) * kStripRows + row_in_strip(group, 0);
    const u32 best = start + row_in_strip(0, best_member(summary));
    const u32 open = ballot(is_present && least_second_rank(summary) <= last_rank);
    // `left` are the open groups from one on, and each lane has a row of that one.
    const auto of_group = [](u32 left, u32 value) { return __shfl_sync(kAllLanes, value, __ffs(left) - 1); };
    const auto position_in = [&](u32 left) { return of_group(left, start) + row_in_strip(0, lane_id()); };
    for (u32 left = open & (open - 1); left && !p.members; left &= left - 1) {
      prefetch(members.bytes_of(min(position_in(left), of_group(left, list.end) - 1)));
    }
    // A bias that is not finite, as a file may hold, can make a row of the padding the best.
    rows.offer(is_present && best < list.end ? make_key(best_rank(summary) << kSummaryBits, members.id_at(best)) : kNoKey);
    for (u32 left = open; left; left &= left - 1) {
      const u32 position = position_in(left), end = of_group(left, list.end), taken = of_group(left, best);
      const u32 id = members.id_at(min(position, end - 1));
      const u32 rank = Rabitq<ENCODING>::kIs ? rank_of_rabitq(p, query, id) : rank_of_code(p, query, id);
      rows.offer(position < end && position != taken && rank <= last_rank ? make_key(rank << kSummaryBits, id) : kNoKey);
    }
  }
  rows.cut(p.keep);
  for (u32 at = lane_id(); at < p.keep; at += kWarp) {
    const u64 key = at < rows.count ? rows.keys[at] : kNoKey;
    const u32 id = key_id(key);
    const auto name = [&] { return members.is_later(id) ? p.first_later + p.later_names[id - p.first_later] : p.names[id]; };
    p.out[query * p.keep + at] = key != kNoKey && p.names ? make_key(key_rank(key), name()) : key;
  }
}
