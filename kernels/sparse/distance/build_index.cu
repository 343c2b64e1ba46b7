// build_index: the inverted index, in three launches. `slots` and `cursor` start zeroed.
// Step 0, a thread for each entry: claims its column's slot, and counts itself there.
// Step 1, a thread for each slot: reserves that many postings, and notes where they end.
// Step 2, a thread for each entry: takes the last free posting of its slot, which leaves the slot at their start.
// Threads meet only in atomics. Their order decides where a posting lies, and no result depends on that: a column's
// postings belong to different rows.
#include "common/scan.cuh"
#include "sparse/distance/index.cuh"

__device__ inline void reserve_postings(const BuildIndexParams& p) {
  __shared__ u32 warp_totals[8];
  __shared__ u64 block_start;
  const u64 slot = thread_in_grid();
  const u32 count = slot < p.slot_count ? span_count(p.slots[2 * slot + 1]) : 0;
  const BlockSum<u32> sum = block_exclusive_sum(count, warp_totals);
  if (threadIdx.x == 0) block_start = atomicAdd(p.cursor, u64(sum.total));
  __syncthreads();
  if (count) p.slots[2 * slot + 1] = (block_start + sum.before + count) << kCountBits | count;
}

__device__ inline u64 row_of(const Rows& rows, u64 entry) {
  u64 low = 0, high = rows.count;
  while (high - low > 1) {
    const u64 middle = low + (high - low) / 2;
    (rows.offsets[middle] <= entry ? low : high) = middle;
  }
  return low;
}

extern "C" __global__ void build_index(const BuildIndexParams p) {
  if (p.step == 1) return reserve_postings(p);
  const Rows rows(p.offsets, p.columns, p.values, p.statistics, p.rows, p.wide);
  const u64 entry = thread_in_grid();
  if (entry >= p.entries || rows.values[entry] == 0) return;
  const u64 row = row_of(rows, entry), column = rows.columns[entry];
  const Table table(rows, row / kChunk);
  u64 slot = table.home(column);
  if (p.step == 0) {
    for (u64 key; (key = atomicCAS(p.slots + 2 * slot, u64(0), column + 1)) && key != column + 1;) slot = table.next(slot);
    atomicAdd(p.slots + 2 * slot + 1, u64(1));
  } else {
    while (p.slots[2 * slot] != column + 1) slot = table.next(slot);
    const u64 posting = span_start(atomicAdd(p.slots + 2 * slot + 1, ~u64(0) << kCountBits)) - 1;
    p.tags[posting] = u16(row % kChunk | (p.metric == kChebyshev ? p.ranks[entry] << kRankShift : 0));
    reinterpret_cast<T*>(p.weights)[posting] = rows.weight(p.metric, row, rows.values[entry]);
  }
}
