// scan_tiles: a scan of each segment, or just its last value, in one pass. One block for each tile.
// A thread reduces its run of rows, the block learns what comes before each run, and the thread scans from there.
// Needs `states` zeroed: the ticket, then the tree of aggregates.cuh, which gives ordering and progress.
// Within a block, barriers part the steps. `out_validity` starts zeroed, and is written by atomic OR.
#include "common/ticket.cuh"
#include "sort/offsets/offsets.cuh"
#include "sort/columns/bit_runs.cuh"
#include "sort/scan/aggregates.cuh"
#include "sort/scan/staging.cuh"

using Word = WORD;
using ScanOp = OP<Word>;
using State = ScanOp::State;
using Rows = Staged<Word, THREADS>;
using Tree = AggregateTree<ScanOp>;
constexpr u32 kWarps = THREADS / kWarp;
constexpr u32 kRun = Rows::kRun;
static_assert(kRun == ITEMS, "the host cuts tiles by ITEMS");

// The values of `Output` in Rust.
constexpr u32 kExclusive = 1;
constexpr u32 kTotals = 2;

// A staged position that stands for one before the tile.
constexpr Word kEarlierRow = ~Word(0);

struct Shared {
  Rows rows;
  u32 ends[THREADS];  // For each run, the rows that end a segment; later, those of them whose segment has a value.
  Aggregate<ScanOp> warps[kWarps];
  Aggregate<ScanOp> levels[Tree::kMaxLevels];
  u64 tile;
};

// Slot 0 holds the row `origin`, which keeps accesses aligned. The tile owns the slots from `begin` to `end`.
struct Tile {
  u64 origin, first_segment;
  u32 begin, end, segments;
};

// Without offsets, all of the rows are one segment.
__device__ inline u64 offset(const ScanTilesParams& p, u64 i) {
  return p.offsets ? Offsets{p.offsets, p.offset_width}[i] : i * p.len;
}

__device__ inline Tile locate(const ScanTilesParams& p, u64 tile) {
  if (!p.offsets) {
    const u64 origin = tile * Rows::kSlots;
    return {origin, 0, 0, u32(min(p.len - origin, u64(Rows::kSlots))), tile + 1 == gridDim.x};
  }
  const u64* cut = p.cuts + 2 * tile;
  const u64 origin = cut[0] / kWarp * kWarp;
  return {origin, cut[1], u32(cut[0] - origin), u32(cut[2] - origin), u32(cut[3] - cut[1])};
}

// A block waits for the slowest load of all the tiles before it, and loads that hit the L2 cache are all quick.
__device__ inline void prefetch_tile(const ScanTilesParams& p, u32 number) {
  if (number >= gridDim.x) return;
  const Tile tile = locate(p, number);
  const u32 at = threadIdx.x * kRun * sizeof(Word);
  if (at < tile.end * p.width) prefetch(p.values + tile.origin * p.width + at);
}

// One thread's rows, with a bit for each.
struct Run {
  u64 origin;
  u32 valid, ends;

  // Passes `visit` each word, and the states before and after it. Without `kMarked`, no row is null or an end.
  template <bool kMarked, bool kWrites, typename Visit>
  __device__ State walk(const ScanOp& op, Rows& rows, State state, Visit visit) const {
#pragma unroll
    for (u32 v = 0; v < Rows::kRunVectors; ++v) {
      Rows::Vector vector = rows.vector(threadIdx.x * Rows::kRunVectors + v);
#pragma unroll
      for (u32 w = 0; w < Rows::kVectorWords; ++w) {
        const u32 i = v * Rows::kVectorWords + w;
        const State before = state;
        const State after = op.combine(state, op.lift(vector.words[w], origin + (threadIdx.x * kRun + i)));
        if (!kMarked || valid >> i & 1) state = after;
        visit(vector.words[w], before, state);
        if (kMarked && ends >> i & 1) state = op.identity();
      }
      if (kWrites) rows.vector(threadIdx.x * Rows::kRunVectors + v) = vector;
    }
    return state;
  }

  // Whole warp.
  template <bool kWrites, typename Visit>
  __device__ State walk(const ScanOp& op, Rows& rows, State state, Visit visit) const {
    if (ballot(ends || valid != low_bits(kRun))) return walk<true, kWrites>(op, rows, state, visit);
    return walk<false, kWrites>(op, rows, state, visit);
  }

  __device__ u32 flags() const {
    const u32 open = valid & ~low_bits(32 - __clz(ends));
    return (ends ? kHasEnd : 0) | (open ? kHasValue : 0);
  }

  // A valid row sends a carry up through the ones of `~ends`, as far as the end of its segment.
  __device__ u32 ends_with_values(bool follows_value) const {
    return ((~ends + (valid & ~ends) + follows_value) | valid) & ends;
  }
};

__device__ inline void mark_ends(const ScanTilesParams& p, Tile tile, Shared& s) {
#pragma unroll 4
  for (u32 i = threadIdx.x; i < tile.segments; i += THREADS) {
    const u64 start = offset(p, tile.first_segment + i), end = offset(p, tile.first_segment + i + 1);
    const u32 slot = u32(end - 1 - tile.origin);
    if (start < end) atomicOr(&s.ends[slot / kRun], 1u << slot % kRun);
  }
}

// Each warp takes the segments of one word of `out_validity` at a time.
__device__ inline void store_totals(const ScanTilesParams& p, Tile tile, Shared& s, const ScanOp& op, State earlier) {
  const Codec<Word> codec = {p.width, p.format};
  const u32 lead = tile.first_segment % kWarp;
#pragma unroll 2
  for (u32 i = threadIdx.x; i - lane_id() < lead + tile.segments; i += THREADS) {
    const u64 segment = tile.first_segment - lead + i;
    bool has_value = false;
    if (i - lead < tile.segments) {
      const u64 start = offset(p, segment), end = offset(p, segment + 1);
      const u32 slot = u32(end - 1 - tile.origin);
      has_value = start < end && s.ends[slot / kRun] >> slot % kRun & 1;
      const Word word = has_value ? s.rows[slot] : Word(p.identity);
      if (ScanOp::kFindsRows) {
        const u64 row = word == kEarlierRow ? op.lower(earlier) : tile.origin + word;
        reinterpret_cast<u64*>(p.out)[segment] = has_value ? row : 0;
      } else {
        codec.with_element([&](auto type) {
          reinterpret_cast<decltype(type)*>(p.out)[segment] = codec.narrow<decltype(type)>(word);
        });
      }
    }
    const u32 bits = ballot(has_value);
    if (p.out_validity && bits && lane_id() == 0) atomicOr(p.out_validity + segment / kWarp, bits);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) scan_tiles(const ScanTilesParams p) {
  __shared__ Shared s;
  const ScanOp op(p.order, p.bump, Word(p.identity));
  const Codec<Word> codec = {p.width, p.format};
  s.ends[threadIdx.x] = 0;
  const Tree tree = {p.states + 1, gridDim.x, u32(claim_tile(p.states, s.tile))};
  const Tile tile = locate(p, tree.tile);

  s.rows.load(p.values + tile.origin * p.width, tile.end, codec);
  prefetch_tile(p, tree.tile + p.tiles_ahead);
  const i32 first = threadIdx.x * kRun;
  const u32 count = min(max(i32(tile.end) - first, 0), i32(kRun));
  const u32 valid = bit_run(p.validity, p.first_bit + tile.origin + first, count) & ~low_bits(i32(tile.begin) - first);
  mark_ends(p, tile, s);
  wait_for_copies<0>();
  __syncthreads();

  const Run run = {tile.origin, valid, s.ends[threadIdx.x]};
  const State own = run.walk<false>(op, s.rows, op.identity(), [](Word&, State, State) {});
  const Aggregate<ScanOp> lanes = Aggregate<ScanOp>{own, run.flags()}.through_lanes(op);
  const Aggregate<ScanOp> lanes_below = lanes.of_lane((lane_id() - 1) % kWarp);
  if (lane_id() == kWarp - 1) s.warps[warp_in_block()] = lanes;
  __syncthreads();

  if (warp_in_block() == kWarps - 1) {
    Aggregate<ScanOp> total = s.warps[0];
    for (u32 warp = 1; warp < kWarps; ++warp) total = total.then(op, s.warps[warp]);
    tree.publish(op, total);
  }
  const bool reduces = ScanOp::kFindsRows || p.output == kTotals;
  if (reduces && tile.segments == 0) return;
  for (u32 level = warp_in_block(); level < tree.levels(); level += kWarps) {
    const Aggregate<ScanOp> siblings = tree.earlier_siblings(op, level);
    if (lane_id() == 0) s.levels[level] = siblings;
  }
  __syncthreads();

  Aggregate<ScanOp> earlier = Aggregate<ScanOp>::empty(op);
  for (u32 level = tree.levels(); level--;) earlier = earlier.then(op, s.levels[level]);
  Aggregate<ScanOp> before = earlier;
  for (u32 warp = 0; warp < warp_in_block(); ++warp) before = before.then(op, s.warps[warp]);
  if (lane_id()) before = before.then(op, lanes_below);
  if (!reduces || ballot(run.ends)) {
    run.walk<true>(op, s.rows, before.state, [&](Word& word, State without, State with) {
      const u64 result = op.lower(!reduces && p.output == kExclusive ? without : with);
      word = !ScanOp::kFindsRows ? Word(result) : result < tile.origin ? kEarlierRow : Word(result - tile.origin);
    });
  }

  if (reduces) {
    s.ends[threadIdx.x] = run.ends_with_values(before.flags & kHasValue);
    __syncthreads();
    store_totals(p, tile, s, op, earlier.state);
  } else {
    __syncwarp();
    s.rows.store(p.out + tile.origin * p.width, tile.begin, tile.end, codec);
  }
}
