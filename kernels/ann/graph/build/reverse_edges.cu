// reverse_edges: for each kept edge that ends at one of the `count` nodes from `first` on, takes that node's next place
// from `cursors` and, if there are `keys`, writes there the edge's rank and source.
// Determinism: the order of a node's keys varies, but not their set.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

// Most edges end elsewhere, so the time goes on reading them.
constexpr u32 kThreads = 256, kItems = 8;

extern "C" __global__ void __launch_bounds__(kThreads) reverse_edges(const ReverseEdgesParams p) {
  const u64 start = u64(blockIdx.x) * kThreads * kItems + threadIdx.x;
  u32 targets[kItems];
#pragma unroll
  for (u32 i = 0; i < kItems; i++) targets[i] = start + i * kThreads < p.edges ? p.kept[start + i * kThreads] : kNoId;
#pragma unroll
  for (u32 i = 0; i < kItems; i++) {
    if (targets[i] - p.first >= p.count) continue;
    const u64 edge = start + i * kThreads, place = atomicAdd(p.cursors + (targets[i] - p.first), u64(1));
    if (p.keys) p.keys[place] = make_key(u32(edge % p.degree), u32(edge / p.degree));
  }
}
