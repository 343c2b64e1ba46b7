// order_queries: orders each run of `kRun` queries roughly by their first lists, in a counting sort.
// Each of a run's blocks reads it all and places the queries of its own buckets, as one block's stores would take too long.
// Determinism: the order among the queries of a bucket varies. It decides only when each is searched.
#include "ann/distance/keys.cuh"
#include "common/scan.cuh"

constexpr u32 kThreads = 1024, kItems = 16, kRun = kThreads * kItems;
constexpr u32 kBlocksPerRun = 16, kBlockBuckets = kThreads / kBlocksPerRun;

extern "C" __global__ void __launch_bounds__(kThreads) order_queries(const OrderQueriesParams p) {
  __shared__ u32 counts[kThreads];
  __shared__ u32 warp_totals[kThreads / kWarp];
  const u32 first_query = blockIdx.x / kBlocksPerRun * kRun, first_bucket = blockIdx.x % kBlocksPerRun * kBlockBuckets;
  const auto query = [&](u32 i) { return first_query + i * kThreads + threadIdx.x; };
  counts[threadIdx.x] = 0;
  u32 buckets[kItems], places[kItems], earlier = 0;
#pragma unroll
  for (u32 i = 0; i < kItems; i++) buckets[i] = key_id(p.lists[u64(min(query(i), p.query_count - 1)) * p.list_count]) >> p.shift;
  const auto is_own = [&](u32 i) { return query(i) < p.query_count && buckets[i] - first_bucket < kBlockBuckets; };
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kItems; i++) {
    places[i] = is_own(i) ? atomicAdd(counts + buckets[i], 1u) : 0;
    earlier += query(i) < p.query_count && buckets[i] < first_bucket;
  }
  // The first bucket stands in for all those of earlier blocks.
  earlier = __reduce_add_sync(kAllLanes, earlier);
  if (lane_id() == 0) atomicAdd(counts, earlier);
  __syncthreads();
  counts[threadIdx.x] = first_query + block_exclusive_sum(counts[threadIdx.x], warp_totals).before;
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kItems; i++) {
    if (is_own(i)) p.order[counts[buckets[i]] + places[i]] = query(i);
  }
}
