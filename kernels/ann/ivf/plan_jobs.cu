// plan_jobs: gives each list a place for its pairs, and cuts its work into jobs. A thread serves one list.
// A list's counter has its number of queries before, and where its pairs start after. The other counters must start at 0.
// Determinism: the order of the warps' lists varies. A list's jobs stay together, so that its rows come from the cache.
#include "ann/distance/lists/schedule.cuh"
#include "common/scan.cuh"

// Whole warp. Where this lane's `count` items start.
__device__ inline u32 claim(u32* total, u32 count) {
  const u32 through = warp_inclusive_sum(count);
  const u32 first = lane_id() == kWarp - 1 ? atomicAdd(total, through) : 0;
  return __shfl_sync(kAllLanes, first, kWarp - 1) + through - count;
}

extern "C" __global__ void __launch_bounds__(kWarp) plan_jobs(const PlanJobsParams p) {
  const u32 list = thread_in_grid(), queries = list < p.lists ? *counter(p.counters, kListCounters + list) : 0;
  const Span span = reinterpret_cast<const Span*>(p.spans)[min(list, p.lists - 1)];
  const u32 tiles = (queries + kJobQueries - 1) / kJobQueries, pieces = (span.strips() + kJobStrips - 1) / kJobStrips;
  const u32 first_pair = claim(counter(p.counters, kPairCount), queries);
  Job* job = reinterpret_cast<Job*>(p.jobs) + claim(counter(p.counters, kJobCount), tiles * pieces);
  if (list < p.lists) *counter(p.counters, kListCounters + list) = first_pair;
  for (u32 strip = 0; tiles && strip < span.strips(); strip += kJobStrips) {
    const u32 begin = span.begin + strip * kStripRows;
    for (u32 query = 0; query < queries; query += kJobQueries) {
      *job++ = {first_pair + query, min(queries - query, kJobQueries), {begin, min(span.end, begin + kJobStrips * kStripRows)}, strip, 0};
    }
  }
}
