// map_indices: out[i] = rule(input[i]), or rule(i) if there is no input. One thread for each.
#include "common/warp.cuh"
#include "sparse/matrix/indices.cuh"

// As `IndexOp` in `matrix/indices.rs`.
constexpr u32 kMinus = 0;
constexpr u32 kQuotient = 1;

extern "C" __global__ void map_indices(const MapIndicesParams p) {
  const u64 i = thread_in_grid();
  if (i >= p.n) return;
  const u64 x = p.input ? Indices{p.input, p.input_wide}[i] : i;
  IndicesOut{p.out, p.out_wide}.set(i, p.op == kMinus ? x - p.by : p.op == kQuotient ? x / p.by : x % p.by);
}
