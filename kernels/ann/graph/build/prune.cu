// prune: keeps the `degree` neighbours of each node that have the fewest detours; `prune/mod.rs` says what a detour is.
// It counts those through the nodes whose neighbours are in `vias`, and adds them to `detours`, if given.
// A warp serves one node, in its own shared memory.
#include "ann/distance/keys.cuh"
#include "common/warp.cuh"

constexpr u32 kWarps = 4, kMaxWidth = 256, kSlotBits = 10, kSlots = 1 << kSlotBits;

struct Scratch {
  u32 neighbours[kMaxWidth];
  u32 vias[kMaxWidth];   // The places in `p.vias` of the neighbours through which a detour may lead.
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
    const u32 so_far = p.detours ? p.detours[node * p.width + rank] : 0, via = neighbour - p.first_via;
    mine.costs[rank] = (neighbour == kNoId ? kMaxWidth : so_far) * kMaxWidth + rank;
    mine.vias[rank] = via >= p.via_count || p.held_out[neighbour] ? kNoId : via;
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
        targets[i] = via == kNoId ? kNoId : p.vias[u64(via) * p.width + second];
      }
#pragma unroll
      for (u32 i = 0; i < kAhead; i++) {
        if (targets[i] == kNoId) continue;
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
    if (p.detours) p.detours[node * p.width + rank] = u8(cost / kMaxWidth);
    if (place < p.degree) p.kept[node * p.degree + place] = mine.neighbours[rank];
  }
}
