// prune: keeps the `degree` neighbours of each node that have the fewest detours, as a row of a CSR matrix whose
// values are their ranks. `prune/mod.rs` says what a detour is.
// A missing neighbour becomes column `nodes`. A warp serves one node, in its own shared memory.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

constexpr u32 kWarps = 4, kMaxWidth = 256, kSlotBits = 10, kSlots = 1 << kSlotBits;

struct Scratch {
  u32 neighbours[kMaxWidth];
  u32 vias[kMaxWidth];   // The neighbours through which a detour may lead.
  u32 costs[kMaxWidth];  // Detours, then the rank to break ties.
  u32 slots[kSlots];     // An open-addressed table from a neighbour to its rank.
};

__device__ inline u32 home_slot(u32 node) { return node * 2654435761u >> (32 - kSlotBits); }

extern "C" __global__ void __launch_bounds__(kWarps * kWarp) prune(const PruneParams p) {
  __shared__ Scratch all[kWarps];
  Scratch& mine = all[warp_in_block()];
  const u64 node = warp_in_grid();
  if (node >= p.nodes) return;
  for (u32 slot = lane_id(); slot < kSlots; slot += kWarp) mine.slots[slot] = kNoId;
  __syncwarp();
  for (u32 rank = lane_id(); rank < p.width; rank += kWarp) {
    const u32 neighbour = mine.neighbours[rank] = p.neighbours[node * p.width + rank];
    mine.costs[rank] = (neighbour == kNoId ? kMaxWidth : 0) * kMaxWidth + rank;
    mine.vias[rank] = neighbour == kNoId || p.held_out[neighbour] ? kNoId : neighbour;
    if (neighbour == kNoId) continue;
    for (u32 slot = home_slot(neighbour); atomicCAS(mine.slots + slot, kNoId, rank) != kNoId;) slot = (slot + 1) % kSlots;
  }
  __syncwarp();

  for (u32 second = lane_id(); second < p.width; second += kWarp) {
    constexpr u32 kAhead = 8;
    for (u32 first = 0; first < p.width; first += kAhead) {
      u32 targets[kAhead];
#pragma unroll
      for (u32 i = 0; i < kAhead; i++) {
        const u32 via = first + i < p.width ? mine.vias[first + i] : kNoId;
        targets[i] = via == kNoId ? kNoId : p.neighbours[u64(via) * p.width + second];
      }
#pragma unroll
      for (u32 i = 0; i < kAhead; i++) {
        u32 slot = home_slot(targets[i]), rank;
        while ((rank = mine.slots[slot]) != kNoId && mine.neighbours[rank] != targets[i]) slot = (slot + 1) % kSlots;
        if (rank != kNoId && rank > first + i && second <= rank) atomicAdd(mine.costs + rank, kMaxWidth);
      }
    }
  }
  __syncwarp();

  for (u32 rank = lane_id(); rank < p.width; rank += kWarp) {
    const u32 cost = mine.costs[rank];
    u32 place = 0;
    for (u32 other = 0; other < p.width; other++) place += mine.costs[other] < cost;
    if (place >= p.degree) continue;
    p.columns[node * p.degree + place] = min(mine.neighbours[rank], p.nodes);
    p.ranks[node * p.degree + place] = place;
  }
  if (lane_id() == 0) p.offsets[node + 1] = u32(node + 1) * p.degree;
  if (node == 0 && lane_id() == 0) p.offsets[0] = 0;
}
