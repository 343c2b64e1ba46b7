// One warpgroup copies 64 rows of `a` and 128 of `b`, 128 bytes of each from `first_byte`, and adds their product to
// `sums`, 64 words a thread, or unless it `adds`, replaces them.
// Thread 0's sums reach it by way of `copy_async`s that count towards the same barrier.
#include "common/hopper.cuh"

template <typename Sum>
__device__ void multiply(u32* words, const u32* start, u32 a, u32 b, bool adds) {
  Sum sums[64];
  for (u32 i = 0; i < 64; i++) memcpy(sums + i, start + i, 4);
  pin_sums(sums);
  begin_products();
  if constexpr (Sum(0.5) == 0) {
    if (!adds) start_byte_tiles(sums, tile_descriptor(a), tile_descriptor(b));
  }
  for (u32 word = adds ? 0 : 2; word < 8; word += 2) multiply_tiles(sums, tile_descriptor(a) + word, tile_descriptor(b) + word);
  commit_products();
  wait_for_products();
  pin_sums(sums);
  for (u32 i = 0; i < 64; i++) memcpy(words + i, sums + i, 4);
}

extern "C" __global__ void hopper(const __grid_constant__ HopperParams p) {
  extern __shared__ __align__(1024) u8 memory[];
  const u32 a = shared_address(memory), b = a + 64 * 128, barrier = b + 128 * 128;
  u32* const copied = reinterpret_cast<u32*>(memory + 192 * 128 + 8);
  if (threadIdx.x == 0) init_barrier(barrier, 3), fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 32) {
    arrive_expecting(barrier, 192 * 128);
    copy_tile(a, p.a, p.first_byte, p.first_row, barrier);
    copy_tile(b, p.b, p.first_byte, p.first_row, barrier);
  } else if (threadIdx.x == 64) {
    for (u32 i = 0; i < 64; i++) copy_async_4(copied + i, p.sums + i);
    arrive_after_copies(barrier);
  } else if (threadIdx.x == 96) {
    arrive(barrier);
  }
  wait_for_phase(barrier, 0);
  u32* const words = p.sums + threadIdx.x * 64;
  if (p.of_halves) multiply<f32>(words, threadIdx.x ? words : copied, a, b, p.adds);
  else multiply<i32>(words, threadIdx.x ? words : copied, a, b, p.adds);
}
