// The rotation of `quantize/rabitq/rotation.rs`, with the same operations in the same order, and so the same bits.
#pragma once
#include "common/mix.cuh"
#include "common/warp.cuh"

constexpr u32 kRotationBlock = 128, kRotationRounds = 3;
constexpr u64 kRotationSeed = 0x526142695451ull << 16;

// Whole warp. Fills `values`, in shared memory, with the rotation of the `columns` that `value_at` gives. Warp barriers come
// before and after it.
template <typename ValueAt>
__device__ inline void rotate(f32* values, u32 columns, ValueAt value_at) {
  constexpr u32 kHeld = kRotationBlock / kWarp;
  const u32 blocks = columns / kRotationBlock;
  __syncwarp();
  for (u32 column = lane_id(); column < columns; column += kWarp) values[column] = value_at(column);
  __syncwarp();
#pragma unroll 1
  for (u32 round = 0; round < kRotationRounds; round++) {
    const u32 stride = round % 2 ? blocks : 1;
#pragma unroll 1
    for (u32 block = 0; block < blocks; block++) {
      f32* own = values + (round % 2 ? block : block * kRotationBlock) + lane_id() * stride;
      f32 x[kHeld];
#pragma unroll
      for (u32 i = 0; i < kHeld; i++) {
        const u64 signs = mix(kRotationSeed + 2 * (round * blocks + block) + i / 2);
        x[i] = __uint_as_float(__float_as_uint(own[i * kWarp * stride]) ^ u32(signs >> i % 2 * kWarp) >> lane_id() << 31);
#pragma unroll
        for (u32 step = 1; step < kWarp; step *= 2) {
          const f32 other = __shfl_xor_sync(kAllLanes, x[i], step);
          x[i] = lane_id() & step ? other - x[i] : x[i] + other;
        }
      }
      const f32 low[] = {x[0] + x[1], x[0] - x[1]}, high[] = {x[2] + x[3], x[2] - x[3]};
#pragma unroll
      for (u32 i = 0; i < kHeld; i++) own[i * kWarp * stride] = (i < 2 ? low[i % 2] + high[i % 2] : low[i % 2] - high[i % 2]) * 0.088388346f;
    }
    __syncwarp();
  }
}
