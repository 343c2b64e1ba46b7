// order_walks: orders each run of `kRun` queries roughly by their first lists, in a counting sort. A block serves a run.
// Determinism: the order among the queries of a bucket varies. It decides only when each is searched.
#include "ann/keys.cuh"
#include "common/scan.cuh"

constexpr u32 kThreads = 1024, kItems = 16, kRun = kThreads * kItems;

extern "C" __global__ void __launch_bounds__(kThreads) order_walks(const OrderWalksParams p) {
  __shared__ u32 counts[kThreads];
  __shared__ u32 warp_totals[kThreads / kWarp];
  const auto query = [](u32 i) { return blockIdx.x * kRun + i * kThreads + threadIdx.x; };
  counts[threadIdx.x] = 0;
  u32 buckets[kItems], places[kItems];
#pragma unroll
  for (u32 i = 0; i < kItems; i++) buckets[i] = key_id(p.lists[u64(min(query(i), p.query_count - 1)) * p.list_count]) >> p.shift;
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kItems; i++) places[i] = query(i) < p.query_count ? atomicAdd(counts + buckets[i], 1u) : 0;
  __syncthreads();
  counts[threadIdx.x] = blockIdx.x * kRun + block_exclusive_sum(counts[threadIdx.x], warp_totals).before;
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kItems; i++) {
    if (query(i) < p.query_count) p.order[counts[buckets[i]] + places[i]] = query(i);
  }
}
