// means: the mean code of each list, a block for each. An empty list restarts from one of the codes.
// A thread adds a column's members in order, so the result does not depend on timing.
#include "ann/quantize/codes.cuh"

extern "C" __global__ void __launch_bounds__(128) means(const MeansParams p) {
  const u32 list = blockIdx.x, begin = p.offsets[list], end = p.offsets[list + 1];
  const u32 columns = p.code_bytes >> p.encoding;
  for (u32 column = threadIdx.x; column < columns; column += blockDim.x) {
    const auto value = [&](u64 member) { return decode(p.encoding, p.codes + member * p.code_bytes, column); };
    f64 sum = 0;
#pragma unroll 8
    for (u32 at = begin; at < end; at++) sum += value(p.members[at]);
    p.out[u64(list) * columns + column] = begin < end ? f32(sum / (end - begin)) : value((list * 2654435761ull + p.round) % p.count);
  }
}
