// nearest_hopper: the same keys as `nearest.cu` finds for SQ8 and fp16 codes, by bulk copies and warpgroup products.
// A job is 256 queries. One warp, the producer, copies 128 bytes of 128 rows at a step into a ring of stages. Four
// warpgroups, the consumers, multiply them with 64 queries each. The queries of the first `resident_groups` stay in
// shared memory for the whole job, and the others come with each stage. Needs `ticket`, if given, zeroed.
// Ordering: a stage is read after a phase of its `full` barrier, and refilled after every consumer thread has arrived at
//   its `empty` one. A tile's biases are read with its first stage, so `bias_slots` need only cover the ring. A stage with
//   no rows ends a job, and resident queries are replaced only once that stage is empty.
// Progress: blocks never wait for one another.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "ann/distance/selection.cuh"
#include "common/hopper.cuh"

constexpr u32 kGroups = 4, kGroupQueries = 64, kGroupWarps = 4, kWarpQueries = kGroupQueries / kGroupWarps;
constexpr u32 kJobQueries = kGroups * kGroupQueries, kConsumerWarps = kGroups * kGroupWarps;
constexpr u32 kStepRows = 128, kChunkBytes = 128, kMostStages = 8;
constexpr u32 kRowsBytes = kStepRows * kChunkBytes, kGroupBytes = kGroupQueries * kChunkBytes;

// A warp's scores of 16 queries against 128 rows, laid out as in `tile.cuh`.
struct Scores {
  using Score = ScoreOf<ENCODING>::Type;
  static constexpr u32 kLaneQueries = 2, kLaneRows = kStepRows / 4;
  Score sums[kLaneQueries * kLaneRows];

  __device__ Score& score(u32 i, u32 j) { return sums[j / 2 * 4 + i * 2 + j % 2]; }

  __device__ void add_chunk(u32 queries, u32 rows) {
    pin_sums(sums);
    begin_products();
#pragma unroll
    for (u32 word = 0; word < kChunkWords; word += 2) multiply_tiles(sums, tile_descriptor(queries) + word, tile_descriptor(rows) + word);
    commit_products();
    wait_for_products();
    pin_sums(sums);
  }

  // The codes past the last row are zeros, which might score highest.
  __device__ void drop_from(u32 row) {
#pragma unroll
    for (u32 j = 0; j < kLaneRows; j++) {
      if (lane_row(j) >= row) score(0, j) = score(1, j) = ScoreOf<ENCODING>::lowest();
    }
  }
};

// The start of shared memory. Then come the biases and, from `tiles_offset`, the stages and the resident queries.
struct Control {
  u64 full[kMostStages], empty[kMostStages];
  Span spans[kMostStages];
  u32 jobs[kMostStages];
  u32 counts[kJobQueries];
};
static_assert(sizeof(Control) <= 1280, "the host plans with this bound");

// A place in the ring. The producer and each consumer go round it in step.
struct Ring {
  const NearestParams& p;
  Control& control;
  u32 stage = 0, parity = 0, bias_slot = 0;

  __device__ u32 full() const { return shared_address(control.full + stage); }
  __device__ u32 empty() const { return shared_address(control.empty + stage); }
  __device__ u32* biases() const { return reinterpret_cast<u32*>(&control + 1) + bias_slot * kStepRows; }
  __device__ u32 stage_start(u32 at) const { return shared_address(&control) + p.tiles_offset + at * p.stage_bytes; }
  __device__ u32 rows() const { return stage_start(stage); }

  __device__ u32 queries(u32 group, u32 chunk) const {
    if (group < p.resident_groups) return stage_start(p.stages) + (chunk * p.resident_groups + group) * kGroupBytes;
    return rows() + kRowsBytes + (group - p.resident_groups) * kGroupBytes;
  }

  __device__ void next_stage() {
    if (++stage == p.stages) stage = 0, parity ^= 1;
  }

  __device__ void next_biases() {
    if (++bias_slot == p.bias_slots) bias_slot = 0;
  }

  __device__ void wait_until_full() const { wait_for_phase(full(), parity); }
  __device__ void wait_until_empty() const { wait_for_phase(empty(), parity ^ 1); }

  __device__ void release() {
    arrive(empty());
    next_stage();
  }
};

__device__ inline u32 chunks_of(const NearestParams& p) { return (p.words + kChunkWords - 1) / kChunkWords; }

// Neighbouring jobs share their queries, so that those come from the cache.
__device__ inline u32 first_query_of(const NearestParams& p, u32 job) { return job / p.splits * kJobQueries; }

// Rows past the span's end repeat the last one's.
__device__ inline void copy_biases(const NearestParams& p, Ring& ring, Span rows) {
#pragma unroll
  for (u32 first = 0; first < kStepRows; first += kWarp) {
    copy_async_4(ring.biases() + first + lane_id(), p.biases + min(rows.begin + first + lane_id(), rows.end - 1));
  }
  ring.next_biases();
}

// Sends a stage with no rows.
__device__ inline void send_end(Ring& ring, u32 job) {
  ring.wait_until_empty();
  arrive_after_copies(ring.full());
  if (lane_id() == 0) {
    ring.control.spans[ring.stage] = {0, 0}, ring.control.jobs[ring.stage] = job;
    arrive(ring.full());
  }
  __syncwarp();
}

// One lane. The first `first_group` groups have their queries already.
__device__ inline void copy_codes(const NearestParams& p, Ring& ring, u32 first_query, u32 first_group, u32 row, u32 chunk) {
  const u32 groups = min(kGroups, (p.query_count - first_query + kGroupQueries - 1) / kGroupQueries);
  arrive_expecting(ring.full(), kRowsBytes + (groups - min(groups, first_group)) * kGroupBytes);
  copy_tile(ring.rows(), p.code_map, chunk * kChunkBytes, row, ring.full());
#pragma unroll 1
  for (u32 group = first_group; group < groups; group++) {
    copy_tile(ring.queries(group, chunk), p.query_map, chunk * kChunkBytes, first_query + group * kGroupQueries, ring.full());
  }
}

__device__ inline void produce(const NearestParams& p, Ring ring) {
  for (u32 job = blockIdx.x; job < p.jobs;) {
    const u32 next_job = p.ticket && lane_id() == 0 ? gridDim.x + atomicAdd(p.ticket, 1u) : p.jobs;
    const u32 first_query = first_query_of(p, job);
    RowSpans rows(p, first_query, job % p.splits);
    for (u32 first_group = 0; rows.refill(p), !rows.rest.is_empty(); rows.rest.begin += kStepRows) {
      for (u32 chunk = 0; chunk < chunks_of(p); chunk++, ring.next_stage()) {
        ring.wait_until_empty();
        if (chunk == 0) copy_biases(p, ring, rows.rest);
        arrive_after_copies(ring.full());
        if (lane_id() == 0) {
          if (chunk == 0) ring.control.spans[ring.stage] = rows.rest, ring.control.jobs[ring.stage] = job;
          copy_codes(p, ring, first_query, first_group, rows.rest.begin, chunk);
        }
        __syncwarp();
      }
      first_group = p.resident_groups;
    }
    send_end(ring, job);
    if (p.resident_groups) wait_for_phase(ring.empty(), ring.parity);
    ring.next_stage();
    job = __shfl_sync(kAllLanes, next_job, 0);
  }
  send_end(ring, p.jobs);
}

__device__ inline void consume(const NearestParams& p, Ring ring, u32 warp) {
  const u32 group = warp / kGroupWarps, warp_first = warp * kWarpQueries;
  const u64 first_shortlist = u64(blockIdx.x) * min(kJobQueries, p.query_count) + warp_first;
  while (true) {
    ring.wait_until_full();
    const u32 job = __shfl_sync(kAllLanes, ring.control.jobs[ring.stage], 0);
    if (job >= p.jobs) return;
    const u32 first_query = first_query_of(p, job) + warp_first;
    const u32 live = min(kWarpQueries, p.query_count - min(first_query, p.query_count));
    const bool group_is_idle = first_query_of(p, job) + group * kGroupQueries >= p.query_count;
    Selection<Scores> selection{p, first_query, live, ring.control.counts + warp_first, p.shortlists + first_shortlist * p.capacity};
    selection.start(job % p.splits);
    for (Span span; span = ring.control.spans[ring.stage], !span.is_empty(); ring.next_biases(), ring.wait_until_full()) {
      if (group_is_idle) {
        for (u32 chunk = 0; chunk < chunks_of(p); chunk++) ring.wait_until_full(), ring.release();
        continue;
      }
      Scores scores;
      start_scores<ENCODING>(scores, ring.biases());
#pragma unroll 1
      for (u32 chunk = 0; chunk < chunks_of(p); chunk++) {
        if (chunk) ring.wait_until_full();
        scores.add_chunk(ring.queries(group, chunk), ring.rows());
        ring.release();
      }
      if (ONLY_BEST && span.end - span.begin < kStepRows) scores.drop_from(span.end - span.begin);
      selection.offer(scores, span);
    }
    ring.release();
    selection.finish(job % p.splits);
    __syncwarp();  // The next job resets the counts.
  }
}

extern "C" __global__ void __launch_bounds__((kConsumerWarps + 1) * kWarp, 1) nearest_hopper(const __grid_constant__ NearestParams p) {
  extern __shared__ __align__(1024) u8 memory[];
  const Ring ring{p, *reinterpret_cast<Control*>(memory)};
  if (threadIdx.x < p.stages) {
    init_barrier(shared_address(ring.control.full + threadIdx.x), kWarp + 1);
    init_barrier(shared_address(ring.control.empty + threadIdx.x), kConsumerWarps * kWarp);
    fence_async_proxy();
  }
  __syncthreads();
  // The shuffle tells the compiler that the whole warp has the same value.
  const u32 warp = __shfl_sync(kAllLanes, warp_in_block(), 0);
  if (warp == kConsumerWarps) produce(p, ring);
  else consume(p, ring, warp);
}
#else
// Only a GPU of compute capability 9.0 launches it.
extern "C" __global__ void nearest_hopper(const NearestParams) { __trap(); }
#endif
