// mirror: copies a square matrix's upper chunks onto its lower ones. A block for each tile, of which half have work.
// It reads only above the diagonal chunks and writes only below them. The barrier parts the tile's stores from its loads.
#include "common/warp.cuh"
#include "sparse/distance/index.cuh"

constexpr u32 kTile = 64;
constexpr u32 kThreads = 256;

extern "C" __global__ void mirror(const MirrorParams p) {
  __shared__ T tile[kTile][kTile + 1];
  T* const cells = reinterpret_cast<T*>(p.cells);
  const u32 tiles = u32((p.rows + kTile - 1) / kTile), x = threadIdx.x % kTile;
  const u64 top = u64(blockIdx.x / tiles) * kTile, left = u64(blockIdx.x % tiles) * kTile;
  if (top / kChunk >= left / kChunk) return;
#pragma unroll
  for (u32 i = 0; i < kTile; i += kThreads / kTile) {
    const u32 y = i + threadIdx.x / kTile;
    if (left + x < p.rows) tile[y][x] = __ldcs(cells + (top + y) * p.rows + left + x);
  }
  __syncthreads();
#pragma unroll
  for (u32 i = 0; i < kTile; i += kThreads / kTile) {
    const u32 y = i + threadIdx.x / kTile;
    if (left + y < p.rows) __stcs(cells + (left + y) * p.rows + top + x, tile[x][y]);
  }
}
