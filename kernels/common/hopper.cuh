// The inline PTX that needs sm_90a: transaction barriers, bulk tensor copies (TMA) and warpgroup products (wgmma).
// Barriers and tiles are named by their `shared_address`. A tile has rows of 128 bytes, swizzled, and is aligned to 1,024.
#pragma once
#include "common/ptx.cuh"

// A phase of the barrier ends when it has had so many arrivals, and all the bytes that they said to expect.
__device__ inline void init_barrier(u32 barrier, u32 arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

// Bulk copies and warpgroup products see this thread's writes to shared memory, a new barrier too, only after this.
__device__ inline void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// An arrival is a release, and a wait an acquire.
__device__ inline void arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ inline void arrive_expecting(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

// An arrival that happens once this thread's `copy_async`s have landed, and releases only those.
__device__ inline void arrive_after_copies(u32 barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

// Waits until the barrier is not in a phase of this parity. Its first phase is even.
__device__ inline void wait_for_phase(u32 barrier, u32 parity) {
  u32 ended;
  do {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(ended)
                 : "r"(barrier), "r"(parity)
                 : "memory");
  } while (!ended);
}

// Copies the map's box at this byte of this row, with zeros outside the matrix. All its bytes count towards the barrier.
// The map must be in a `__grid_constant__` parameter.
__device__ inline void copy_tile(u32 tile, const TensorMap& map, u32 byte, u32 row, u32 barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
               :
               : "r"(tile), "l"(&map), "r"(byte), "r"(row), "r"(barrier)
               : "memory");
}

// Names the first 32 bytes of each row of a tile to a product. Adding 2 moves on to the next 32.
__device__ inline u64 tile_descriptor(u32 tile) {
  constexpr u64 kSwizzle128 = 1ull << 62, kEightRows = u64(1024 / 16) << 32;
  return kSwizzle128 | kEightRows | (tile & 0x3ffff) / 16;
}

// The rest is for a whole warpgroup: four warps, from a multiple of four. Products are begun, issued, committed and waited
// for. In between, their sums and tiles must be left alone.
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
__device__ inline void wait_for_products() { asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

#define SUMS_4(type, at) type(sums[at]), type(sums[at + 1]), type(sums[at + 2]), type(sums[at + 3])
#define SUMS_16(type, at) SUMS_4(type, at), SUMS_4(type, at + 4), SUMS_4(type, at + 8), SUMS_4(type, at + 12)
#define SUMS_64(type) SUMS_16(type, 0), SUMS_16(type, 16), SUMS_16(type, 32), SUMS_16(type, 48)
#define PLACES_64                                                                                                   \
  "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, " \
  "%24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, "  \
  "%46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}"

// sums (64 x 128) += a (64 x 32 bytes) times b (128 x 32 bytes) transposed, on unsigned bytes. Each warp has 16 rows of
// the sums, as 16 fragments of `multiply_bytes` side by side.
__device__ inline void multiply_tiles(i32 (&sums)[64], u64 a, u64 b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k32.s32.u8.u8 " PLACES_64 ", %64, %65, 1;" : SUMS_64("+r") : "l"(a), "l"(b));
}

// As `multiply_tiles`, but it replaces the sums.
__device__ inline void start_byte_tiles(i32 (&sums)[64], u64 a, u64 b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k32.s32.u8.u8 " PLACES_64 ", %64, %65, 0;" : SUMS_64("=r") : "l"(a), "l"(b));
}

// The same shapes in bytes, on halves. It rounds as `multiply_halves` does.
__device__ inline void multiply_tiles(f32 (&sums)[64], u64 a, u64 b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 " PLACES_64 ", %64, %65, 1, 1, 1, 0, 0;"
               : SUMS_64("+f")
               : "l"(a), "l"(b));
}

// Keeps the compiler from moving a use of the sums across `begin_products` or `wait_for_products`, with no instruction.
__device__ inline void pin_sums(i32 (&sums)[64]) {
#pragma unroll
  for (u32 at = 0; at < 64; at++) asm volatile("" : "+r"(sums[at])::"memory");
}

__device__ inline void pin_sums(f32 (&sums)[64]) {
#pragma unroll
  for (u32 at = 0; at < 64; at++) asm volatile("" : "+f"(sums[at])::"memory");
}
