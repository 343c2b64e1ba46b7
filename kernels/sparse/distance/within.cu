// within: counts, writes or joins the hits in a tile of distances. A warp for each slice of a query's line.
// The count leaves each slice's hits in `counts`. The write takes their exclusive sum in `starts`, and is stable.
// Ordering: a slice has its own outputs, and lanes exchange values only by votes. Joins meet only in `UnionFind`.
#include "common/union_find.cuh"
#include "common/warp.cuh"
#include "sparse/matrix/indices.cuh"

// In the order of `Step` in `within.rs`.
constexpr u32 kCount = 0, kWrite = 1, kJoin = 2;
// Cells that a lane loads together, to overlap their latency.
constexpr u32 kHeld = 8;

// Bit i says whether the cell of row `first + i * kWarp` is a hit.
template <typename T>
__device__ inline u32 hits_from(const HitsParams& p, u64 line, u64 first, u64 end) {
  const T* const cells = reinterpret_cast<const T*>(p.cells) + line * p.rows;
  const u64 skipped = p.skip_self ? p.first_query + line : p.rows;
  const T low = T(p.low), high = T(p.high);
  T held[kHeld];
#pragma unroll
  for (u32 i = 0; i < kHeld; ++i) held[i] = first + i * kWarp < end ? __ldg(cells + first + i * kWarp) : T(0);
  u32 hits = 0;
#pragma unroll
  for (u32 i = 0; i < kHeld; ++i) {
    const u64 row = first + i * kWarp;
    hits |= u32(row < end && row != skipped && held[i] >= low && held[i] <= high) << i;
  }
  return hits;
}

extern "C" __global__ void within(const HitsParams p) {
  const u64 slice = warp_in_grid();
  if (slice >= p.slices) return;
  if (p.step == kWrite && p.starts[slice] == p.starts[slice + 1]) return;
  const u64 line = slice / p.slices_per_line, begin = slice % p.slices_per_line * p.slice_len;
  const u64 end = min(begin + p.slice_len, p.rows);
  u32 count = 0, member = p.step == kJoin ? p.query_rows[line] : 0;
  for (u64 first = begin + lane_id(); first - lane_id() < end; first += kHeld * kWarp) {
    const u32 hits = p.wide_values ? hits_from<f64>(p, line, first, end) : hits_from<f32>(p, line, first, end);
    if (p.step == kCount) {
      count += __popc(hits);
    } else if (p.step == kJoin) {
      for (u32 left = hits; left; left &= left - 1) {
        member = UnionFind{p.links}.join(member, u32(first + (__ffs(left) - 1) * kWarp));
      }
    } else if (ballot(hits != 0)) {
      for (u32 i = 0; i < kHeld; ++i) {
        const u32 voters = ballot(hits >> i & 1);
        if (hits >> i & 1) {
          const u64 row = first + i * kWarp, position = p.starts[slice] + count + lanes_before(voters);
          IndicesOut{p.columns, p.wide_indices}.set(position, row);
          IndicesOut{p.values, p.wide_values}.set(position, Indices{p.cells, p.wide_values}[line * p.rows + row]);
        }
        count += __popc(voters);
      }
    }
  }
  if (p.step != kCount) return;
  count = team_sum(count);
  if (lane_id() == 0) p.counts[slice] = count;
}
