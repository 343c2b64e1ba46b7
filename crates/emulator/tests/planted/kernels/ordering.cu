// Passing a word from block 0 to block 1 by a flag. Each kernel is given 256 zeroes, and 256 unwritten words.
#include "common/ptx.cuh"

#define STORE(how, p) asm volatile("st." how ".global.u32 [%0], %1;" ::"l"(p), "r"(1u) : "memory")
#define AWAIT(how, p) for (u32 v = 0; !v;) asm volatile("ld." how ".global.u32 %0, [%1];" : "=r"(v) : "l"(p) : "memory")

// Thread 40 writes and thread 50 reads, so the barriers must carry what thread 0 releases and acquires.
template <typename Publish, typename Await>
__device__ void pass(u32* data, u32* out, Publish publish, Await await) {
  if (blockIdx.x == 0 && threadIdx.x == 40) data[1] = 7;
  if (blockIdx.x == 1 && threadIdx.x == 0) await();
  __syncthreads();
  if (blockIdx.x == 0 && threadIdx.x == 0) publish();
  if (blockIdx.x == 1 && threadIdx.x == 50) out[0] = data[1];
}

extern "C" __global__ void no_release(u32* data, u32* out) {
  pass(data, out, [&] { if (BUG) STORE("relaxed.gpu", data); else STORE("release.gpu", data); }, [&] { AWAIT("acquire.gpu", data); });
}

extern "C" __global__ void no_acquire(u32* data, u32* out) {
  pass(data, out, [&] { STORE("release.gpu", data); }, [&] { if (BUG) AWAIT("relaxed.gpu", data); else AWAIT("acquire.gpu", data); });
}

extern "C" __global__ void no_fence(u32* data, u32* out) {
  const auto publish = [&] {
    if (!BUG) __threadfence();
    *(volatile u32*)data = 1;
  };
  pass(data, out, publish, [&] { while (!*(volatile u32*)data) {} __threadfence(); });
}

extern "C" __global__ void narrow_release_fence(u32* data, u32* out) {
  const auto publish = [&] { BUG ? __threadfence_block() : __threadfence(), atomicExch(data, 1); };
  pass(data, out, publish, [&] { AWAIT("acquire.gpu", data); });
}

extern "C" __global__ void narrow_acquire_fence(u32* data, u32* out) {
  const auto await = [&] {
    AWAIT("relaxed.gpu", data);
    BUG ? __threadfence_block() : __threadfence();
  };
  pass(data, out, [&] { STORE("release.gpu", data); }, await);
}

extern "C" __global__ void narrow_atomic(u32* data, u32*) {
  atomicAdd_block(data + (BUG ? 0 : blockIdx.x), 1);  // <- narrow_atomic
}

// The last block to count reads every block's part, which needs each count to carry on the releases before it.
extern "C" __global__ void write_after_fence(u32* data, u32* out) {
  if (threadIdx.x) return;
  if (BUG) __threadfence();
  data[1 + blockIdx.x] = 1;  // <- write_after_fence
  if (!BUG) __threadfence();
  if (atomicAdd(data, 1) != gridDim.x - 1) return;
  __threadfence();
  for (u32 block = 0; block < gridDim.x; block++) out[block] = data[1 + block];  // <- write_after_fence
}
