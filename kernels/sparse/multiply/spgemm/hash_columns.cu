// hash_columns: a warp finds the distinct columns of one row of the product, in a hash table. With no `columns` it
// counts them, or passes a row of more than kMost on to `overflow`. With `columns` it writes them, sorted.
// Ordering: the table is the warp's own. Insertions are atomic, with a __syncwarp before the first and after the last.
#include "common/bitonic.cuh"
#include "sparse/multiply/spgemm/terms.cuh"

constexpr u32 kWarps = 4;
constexpr u32 kMost = 512;
constexpr u32 kBatch = 4;
static_assert(kBatch * kWarp < kMost, "the batch that passes kMost must not fill a table of twice that");

struct Column {
  u32 value;

  __device__ bool operator<(Column other) const { return value < other.value; }
  __device__ Column from_lane_xor(u32 mask) const { return {__shfl_xor_sync(kAllLanes, value, mask)}; }
};

// Whole warp. `count` is at most `kItems * 32`.
template <u32 kItems>
__device__ inline void write_sorted(const u32* found, u32 count, u32* out) {
  if constexpr (kItems > 1) {
    if (count <= kItems / 2 * kWarp) return write_sorted<kItems / 2>(found, count, out);
  }
  Column items[kItems];
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) items[i] = {i * kWarp + lane_id() < count ? found[i * kWarp + lane_id()] : kNoColumn};
  warp_sort(items);
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    if (i * kWarp + lane_id() < count) out[i * kWarp + lane_id()] = items[i].value;
  }
}

// Whether the column is new. The table has 2^bits slots.
__device__ inline bool insert(u32* table, u32 bits, u32 column) {
  const u32 hash = column * 0x9e3779b1u;
  for (u32 slot = hash >> (32 - bits);; slot = (slot + (hash >> 12 | 1)) & ((1u << bits) - 1)) {
    const u32 old = atomicCAS(table + slot, kNoColumn, column);
    if (old == kNoColumn || old == column) return old == kNoColumn;
  }
}

extern "C" __global__ void __launch_bounds__(kWarps* kWarp, 10) hash_columns(const FindColumnsParams p) {
  __shared__ uint4 tables[kWarps][2 * kMost / 4];
  __shared__ u64 shifts[kWarps][kWarp];
  if (warp_in_grid() >= p.listed) return;
  const Factors factors(p);
  const u64 row = p.list[warp_in_grid()], begin = factors.a_offsets[row], end = factors.a_offsets[row + 1];
  const u64 most = p.columns ? p.counts[row + 1] - p.counts[row] : p.terms_before[end] - p.terms_before[begin];
  if (p.columns && most > kMost) return;

  const u32 bits = min(34 - __clz(u32(min(max(most, u64(8)), u64(kMost))) - 1), 10);
  u32* table = reinterpret_cast<u32*>(tables[warp_in_block()]);
  for (u32 i = lane_id(); i < (1u << bits) / 4; i += kWarp) {
    tables[warp_in_block()][i] = make_uint4(kNoColumn, kNoColumn, kNoColumn, kNoColumn);
  }
  u32 count = 0;
  for (u64 entry = begin; entry < end && count <= kMost; entry += kWarp) {
    const Terms terms(factors.run_of(entry + lane_id(), end), shifts[warp_in_block()]);
    for (u32 first = 0; first < terms.count && count <= kMost; first += kBatch * kWarp) {
      u32 columns[kBatch], added = 0;
      terms.columns_at(first, factors.b_columns, columns);
#pragma unroll
      for (const u32 column : columns) added += column != kNoColumn && insert(table, bits, column);
      count += __reduce_add_sync(kAllLanes, added);
    }
  }
  if (!p.columns) {
    if (lane_id() != 0) return;
    if (count > kMost) p.overflow[atomicAdd(p.overflowed, u64(1))] = row;
    p.counts[row] = count;
    return;
  }

  __syncwarp();
  for (u32 slot = lane_id(), packed = 0; slot < 1u << bits; slot += kWarp) {
    const u32 column = table[slot], full = ballot(column != kNoColumn);
    __syncwarp();
    if (column != kNoColumn) table[packed + lanes_before(full)] = column;
    packed += __popc(full);
  }
  __syncwarp();
  write_sorted<kMost / kWarp>(table, count, p.columns + p.counts[row]);
}
