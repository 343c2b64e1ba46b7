// measure: the distances from a batch of queries to all rows, from the columns that they share.
// A warp takes tasks by ticket, and keeps a cell in shared memory for each row of the task's chunk. A distance in doubt is
// written as NaN, and its task is listed for `redo`. `counters`, the ticket and the list's length, start zeroed.
// Ordering: a column's postings are of different rows, so the lanes of one step use different cells, and `__syncwarp`
//   separates the steps. Every cell thus takes its terms in the order of the columns, whatever the schedule.
#include "sparse/distance/finish.cuh"

using Term = TERM;
constexpr u32 kWarps = 4;
// Steps whose postings are loaded together, to overlap their latency.
constexpr u32 kDepth = 4;

// A column that the query shares with the chunk.
struct alignas(16) Match {
  u64 span;
  Term::Query query;
};

__device__ inline void add_postings(const MeasureParams& p, const Match* matches, u32 count, Term::Cell* cells) {
  const Match* const end = matches + count;
  Term::Query query = {};
  u64 posting = 0;
  i32 left = 0;
  while (left > 0 || matches != end) {
    Term::Query queries[kDepth];
    u32 tags[kDepth];
    T weights[kDepth];
    bool live[kDepth];
#pragma unroll
    for (u32 i = 0; i < kDepth; ++i) {
      if (left <= 0 && matches != end) {
        const Match match = *matches++;
        query = match.query, posting = span_start(match.span) + lane_id(), left = span_count(match.span);
      }
      queries[i] = query, live[i] = i32(lane_id()) < left;
      if (live[i]) tags[i] = __ldg(p.tags + posting), weights[i] = __ldg(reinterpret_cast<const T*>(p.weights) + posting);
      posting += kWarp, left -= kWarp;
    }
#pragma unroll
    for (u32 i = 0; i < kDepth; ++i) {
      if (live[i]) Term::add(cells[tags[i] % kChunk], queries[i], weights[i], tags[i] >> kRankShift, p.parameter);
      __syncwarp();
    }
  }
}

// Returns whether any distance is in doubt.
__device__ inline bool run(const MeasureParams& p, const Task& task, Match* matches, Term::Cell* cells) {
  const Table table(task.rows, task.chunk);
  const u64 begin = task.queries.offsets[task.query], end = task.queries.offsets[task.query + 1];
  const f64 own = task.queries.summary(kOwn, task.query);
  for (u64 entry = begin + lane_id(); entry - lane_id() < end; entry += kWarp) {
    const T value = entry < end ? task.queries.values[entry] : T(0);
    const u64 column = entry < end ? task.queries.columns[entry] : 0;
    const u64 span = value != 0 ? table.find(p.slots, column) : 0;
    const u32 found = ballot(span != 0);
    if (span != 0) {
      const u32 rank = p.metric == kChebyshev ? p.query_ranks[entry] : 0;
      const T weight = task.queries.weight(p.metric, task.query, value);
      matches[lanes_before(found)] = {span, Term::query(weight, rank, p.parameter)};
    }
    __syncwarp();
    add_postings(p, matches, __popc(found), cells);
  }
  const bool doubtful = finish(Finish<Term::Cell>{p, task, cells, own, f64(end - begin)}, Term());
  __syncwarp();
  return ballot(doubtful);
}

extern "C" __global__ void __launch_bounds__(kWarps * kWarp, 8) measure(const MeasureParams p) {
  __shared__ Term::Cell cells[kWarps][kChunk];
  __shared__ Match matches[kWarps][kWarp];
  for (u32 i = lane_id(); i < kChunk; i += kWarp) cells[warp_in_block()][i] = {};
  __syncwarp();
  while (true) {
    const u64 first = __shfl_sync(kAllLanes, lane_id() == 0 ? atomicAdd(p.counters, p.tasks_per_ticket) : 0, 0);
    if (first >= p.tasks) return;
    for (u64 number = first; number < min(first + p.tasks_per_ticket, p.tasks); ++number) {
      const Task task(p, number);
      if (p.mirrored && task.chunk < task.query / kChunk) continue;
      const bool doubtful = run(p, task, matches[warp_in_block()], cells[warp_in_block()]);
      if (doubtful && lane_id() == 0) p.doubtful[atomicAdd(p.counters + 1, u64(1))] = number;
    }
  }
}
