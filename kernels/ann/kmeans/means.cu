// means: the mean row of each group, in two launches. A thread sums four columns, in f64 and in the members' order.
// The first launch, which has no `out`, sums each run of `run_len` members that lies wholly in one group. The second adds
// a group's runs to its other members. So no thread's share is long, however uneven the groups are.
// An empty group restarts from one of the rows.
#include "ann/vectors/rows.cuh"
#include "common/warp.cuh"

struct Sums {
  const MeansParams& p;
  u32 column;
  Quad<f64> sums = {};

  template <typename T>
  __device__ void add(const Quad<T>& quad, u32 member) {
    const f64 weight = p.weights ? p.weights[member] : 1.0;
#pragma unroll
    for (u32 i = 0; i < 4; i++) sums.at[i] = fma(weight, f64(to_float(quad.at[i])), sums.at[i]);
  }

  template <typename T>
  __device__ void add_members(const T* values, u32 begin, u32 end) {
    // With no branch between them, a batch's loads are in flight together.
    constexpr u32 kBatch = 8;
    for (; p.dim % 4 == 0 && holds_quads(values) && begin + kBatch <= end; begin += kBatch) {
      u32 members[kBatch];
      Quad<T> quads[kBatch];
#pragma unroll
      for (u32 b = 0; b < kBatch; b++) members[b] = p.members[begin + b];
#pragma unroll
      for (u32 b = 0; b < kBatch; b++) quads[b] = *reinterpret_cast<const Quad<T>*>(values + u64(members[b]) * p.dim + column);
#pragma unroll
      for (u32 b = 0; b < kBatch; b++) add(quads[b], members[b]);
    }
    for (; begin < end; begin++) add(load_quad(values + u64(p.members[begin]) * p.dim, p.dim, column), p.members[begin]);
  }
};

// Where the group of the member at `place` ends.
__device__ inline u32 end_of_group(const MeansParams& p, u32 place) {
  u32 low = 0, high = p.groups;
  while (low < high) {
    const u32 middle = (low + high) / 2;
    if (p.offsets[middle] <= place) low = middle + 1;
    else high = middle;
  }
  return p.offsets[low];
}

template <typename T>
__device__ inline void sum_job(const MeansParams& p, const T* values, u32 job, u32 quad, u32 quads) {
  Quad<f64>* runs = reinterpret_cast<Quad<f64>*>(p.run_sums) + quad;
  Sums total{p, 4 * quad};
  if (!p.out) {
    const u32 begin = job * p.run_len, end = begin + p.run_len;
    if (end_of_group(p, begin) < end) return;
    total.add_members(values, begin, end);
    runs[u64(job) * quads] = total.sums;
    return;
  }
  const u32 begin = p.offsets[job], end = p.offsets[job + 1];
  const u32 first_run = (begin + p.run_len - 1) / p.run_len, end_run = end / p.run_len;
  total.add_members(values, begin, first_run < end_run ? first_run * p.run_len : end);
#pragma unroll 4
  for (u32 run = first_run; run < end_run; run++) {
    const Quad<f64> sums = runs[u64(run) * quads];
#pragma unroll
    for (u32 i = 0; i < 4; i++) total.sums.at[i] += sums.at[i];
  }
  if (first_run < end_run) total.add_members(values, end_run * p.run_len, end);
  const T* restart = values + (job * 2654435761ull + p.round) % p.rows * p.dim;
#pragma unroll
  for (u32 i = 0; i < 4; i++) {
    if (total.column + i >= p.dim) break;
    const f64 mean = begin < end ? total.sums.at[i] / (end - begin) : to_float(restart[total.column + i]);
    p.out[u64(job) * p.dim + total.column + i] = f32(mean - p.zero);
  }
}

extern "C" __global__ void __launch_bounds__(128) means(const MeansParams p) {
  const u32 quads = (p.dim + 3) / 4;
  const u64 job = thread_in_grid() / quads;
  if (job >= p.jobs) return;
  with_elements(p.kind, p.values, [&](auto* values) { sum_job(p, values, u32(job), thread_in_grid() % quads, quads); });
}
