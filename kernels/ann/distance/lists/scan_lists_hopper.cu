// scan_lists_hopper: as `scan_lists.cu` for narrow byte codes, by warpgroup products. A block is one warpgroup. It
// multiplies 64 queries with a whole strip at a time, so a lane holds just one group for each of two queries.
// Ordering: a stage is refilled one barrier after its last reader, and read one barrier later, after each writer's fence.
// Determinism: the order of jobs and pairs varies, and no summary depends on it.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "ann/distance/lists/jobs.cuh"
#include "common/hopper.cuh"

constexpr u32 kProductQueries = 64, kProducts = kJobQueries / kProductQueries, kWarpQueries = 16;
// Padded, so that the groups start in different banks.
constexpr u32 kGroupLows = kGroupRows + 4;

struct Shared {
  uint4 rows[2][kStripRows * kChunkWords];
  uint4 queries[kJobQueries * kChunkWords];
  // What each row adds to 32 times its product: its bias above its member.
  i32 lows[2][kStripGroups * kGroupLows];
  u32 next_jobs[2];
};
static_assert(sizeof(Shared) <= 50 * 1024, "the host plans with this bound");

// Whole warpgroup.
__device__ inline void multiply(i32 (&sums)[64], const uint4* queries, const uint4* rows) {
  const u64 a = tile_descriptor(shared_address(queries)), b = tile_descriptor(shared_address(rows));
  begin_products();
  start_byte_tiles(sums, a, b);
#pragma unroll
  for (u32 word = 2; word < kChunkWords; word += 2) multiply_tiles(sums, a + word, b + word);
  commit_products();
  wait_for_products();
  pin_sums(sums);
}

// Of a lane's group, for each of its two queries. Four chains of comparisons hide one another's latency.
__device__ inline void summarise(const i32 (&packed)[64], const i32 (&query_biases)[2], u32 (&summaries)[2]) {
  i32 tops[4] = {packed[0], packed[1], packed[2], packed[3]};
#pragma unroll
  for (u32 at = 4; at < 64; at++) tops[at % 4] = max(tops[at % 4], packed[at]);
  const u32 best[] = {u32(max(tops[0], tops[1])), u32(max(tops[2], tops[3]))};
  // The best itself wraps to 0, and the second to the greatest difference. One instruction adds and compares.
  u32 wrapped[4] = {};
#pragma unroll
  for (u32 at = 0; at < 64; at++) wrapped[at % 4] = max(wrapped[at % 4], u32(packed[at]) - best[at / 2 % 2]);
#pragma unroll
  for (u32 i = 0; i < 2; i++) {
    const auto rank = [&](u32 own) { return coarse_rank(i32(u32(i32(own) >> 5) + u32(query_biases[i]))); };
    summaries[i] = make_summary(rank(best[i]), rank(best[i] + max(wrapped[2 * i], wrapped[2 * i + 1])), best[i] % kGroupRows);
  }
}

__device__ inline void run_job(const ScanListsParams& p, Shared& shared, u32 number) {
  const Job job = reinterpret_cast<const Job*>(p.jobs)[number];
  const Pair* pairs = reinterpret_cast<const Pair*>(p.pairs) + job.first_pair;
  const JobRows source{{p}, job.rows};
  const u32 rows = job.rows.end - job.rows.begin, warp = warp_in_block(), group = lane_id() % kStripGroups;
  u32 id = source.id_at(threadIdx.x), bias;
  const auto fill = [&](u32 first, u32 stage) {
    const Code code = source.code_of(id);
    copy_chunk<kWarp>(shared.rows[stage] + warp * kWarp * kChunkWords, code.bytes, p.words, 0);
    commit_copies();
    bias = *code.bias, id = source.id_at(first + kStripRows + threadIdx.x);
  };
  const u32 query = pairs[min(threadIdx.x, job.pairs - 1)].query;
  fill(0, 0);
  if (warp * kWarp / kProductQueries * kProductQueries < job.pairs) {
    copy_chunk<kWarp>(shared.queries + warp * kWarp * kChunkWords, p.queries + u64(query) * (16 * p.words), p.words, 0);
    commit_copies();
  }
  u32 strips[kProducts][2];  // Where each query's summaries start, or `kNoId` if there is no such query.
  i32 query_biases[kProducts][2];
#pragma unroll
  for (u32 at = 0; at < 2 * kProducts; at++) {
    const u32 place = at / 2 * kProductQueries + warp * kWarpQueries + lane_query(at % 2);
    const Pair pair = pairs[min(place, job.pairs - 1)];
    strips[at / 2][at % 2] = place < job.pairs ? pair.first_strip + job.strips_before : kNoId;
    query_biases[at / 2][at % 2] = p.query_biases ? i32(p.query_biases[pair.query]) : 0;
  }

  // A strip's summaries are stored after the next one's fence, which would wait for them.
  u32 summaries[kProducts][2] = {};
  const auto store = [&](u32 strip) {
    const bool has_row = strip * kStripRows + row_in_strip(group, 0) < rows;
    u32* const first = p.summaries + (strip * kStripGroups + group);
#pragma unroll
    for (u32 at = 0; at < 2 * kProducts; at++) {
      const u32 first_strip = strips[at / 2][at % 2];
      if (first_strip != kNoId) first[u64(first_strip) * kStripGroups] = has_row ? summaries[at / 2][at % 2] : kNoSummary;
    }
  };
  const u32 own_member = threadIdx.x / 8 * 2 + threadIdx.x % 2, own_low = threadIdx.x % 8 / 2 * kGroupLows + own_member;
#pragma unroll 1
  for (u32 first = 0, stage = 0; first < rows; first += kStripRows, stage ^= 1) {
    // No product makes up for the lowest.
    shared.lows[stage][own_low] = first + threadIdx.x < rows ? i32(bias * kGroupRows + own_member) : kLowest;
    wait_for_copies<0>();
    fence_async_proxy();
    __syncthreads();
    if (first + kStripRows < rows) fill(first + kStripRows, stage ^ 1);
    if (first) store(first / kStripRows - 1);
#pragma unroll
    for (u32 product = 0; product < kProducts; product++) {
      if (product * kProductQueries >= job.pairs) break;
      i32 sums[64];
      multiply(sums, shared.queries + product * kProductQueries * kChunkWords, shared.rows[stage]);
      if (product * kProductQueries + warp * kWarpQueries >= job.pairs) continue;
#pragma unroll
      for (u32 member = 0; member < kGroupRows; member += 4) {
        const uint4 four = *reinterpret_cast<const uint4*>(shared.lows[stage] + group * kGroupLows + member);
        const u32 lows[] = {four.x, four.y, four.z, four.w};
        // The shift is 0, but the compiler cannot tell, and so multiplies in a pipeline that is otherwise idle.
#pragma unroll
        for (u32 at = 0; at < 8; at++) sums[2 * member + at] = i32(u32(sums[2 * member + at]) * (kGroupRows >> p.shift) + lows[at / 4 * 2 + at % 2]);
      }
      summarise(sums, query_biases[product], summaries[product]);
    }
  }
  store((rows - 1) / kStripRows);
}

extern "C" __global__ void __launch_bounds__(kThreads, 4) scan_lists_hopper(const ScanListsParams p) {
  extern __shared__ __align__(1024) u8 memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  take_jobs(p, shared.next_jobs, [&](u32 job) { run_job(p, shared, job); });
}
#else
// Only a GPU of compute capability 9.0 launches it.
extern "C" __global__ void scan_lists_hopper(const ScanListsParams) { __trap(); }
#endif
