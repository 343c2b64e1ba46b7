// half_biases: the bias of each f16 row that serves as its own code, as `encode` would make it. A warp serves one row.
// A row so long that `encode` might clamp it gets an infinite one, so that it is never dropped.
#include "ann/quantize/encode.cuh"

extern "C" __global__ void __launch_bounds__(256) half_biases(const HalfBiasesParams p) {
  const u64 row = warp_in_grid();
  if (row >= p.rows) return;
  const uint4* words = reinterpret_cast<const uint4*>(p.values) + row * p.words;
  constexpr u32 kAhead = 4;
  f32 square = 0;
  for (u32 first = lane_id(); first < p.words; first += kAhead * kWarp) {
    uint4 loaded[kAhead];
#pragma unroll
    for (u32 i = 0; i < kAhead; i++) loaded[i] = first + i * kWarp < p.words ? words[first + i * kWarp] : make_uint4(0, 0, 0, 0);
#pragma unroll
    for (u32 i = 0; i < kAhead; i++) {
      const u32 pairs[4] = {loaded[i].x, loaded[i].y, loaded[i].z, loaded[i].w};
#pragma unroll
      for (u32 at = 0; at < 8; at++) {
        const f32 value = half_to_float(u16(pairs[at / 2] >> at % 2 * 16));
        square = fmaf(value, value, square);
      }
    }
  }
  square = team_sum(square);
  const f32 bias = p.square_weight * square + p.length_weight * sqrtf(square);
  if (lane_id() == 0) p.biases[row] = square > kHalfLimit * kHalfLimit ? 0x7f800000 : __float_as_uint(bias);
}
