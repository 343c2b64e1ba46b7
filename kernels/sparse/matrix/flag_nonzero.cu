// flag_nonzero: a byte for each float, which is 1 unless the float is a zero of either sign. One thread for each.
#include "common/warp.cuh"
#include "sparse/matrix/indices.cuh"

extern "C" __global__ void flag_nonzero(const FlagNonzeroParams p) {
  const u64 i = thread_in_grid();
  if (i < p.n) p.flags[i] = Indices{p.values, p.wide}[i] << (p.wide ? 1 : 33) != 0;
}
