// rotate_queries: rotates each query's fp16 code, and rounds it to signed bytes at a scale of its own.
// A warp serves one query, with a float for each column in its own shared memory.
#include "ann/quantize/rabitq.cuh"
#include "ann/quantize/rotation.cuh"

extern "C" __global__ void __launch_bounds__(128) rotate_queries(const RotateQueriesParams p) {
  extern __shared__ f32 shared[];
  const u64 query = warp_in_grid();
  if (query >= p.query_count) return;
  f32* values = shared + warp_in_block() * p.columns;
  rotate(values, p.columns, [&](u32 column) { return column < p.dim ? decode(kFp16, p.halves + query * p.half_bytes, column) : 0.0f; });

  u32 greatest = 0;
  for (u32 column = lane_id(); column < p.columns; column += kWarp) greatest = max(greatest, __float_as_uint(fabsf(values[column])));
  const f32 step = __uint_as_float(__reduce_max_sync(kAllLanes, greatest)) / 127;
  i32 sum = 0;
  for (u32 column = lane_id(); column < p.columns; column += kWarp) {
    const i32 byte = step > 0 ? i32(rintf(values[column] / step)) : 0;
    p.bytes[query * p.columns + column] = u8(byte), sum += byte;
  }
  sum = __reduce_add_sync(kAllLanes, sum);
  if (lane_id() == 0) reinterpret_cast<QueryTerms*>(p.terms)[query] = {2 * step, -p.middle * f32(sum)};
}
