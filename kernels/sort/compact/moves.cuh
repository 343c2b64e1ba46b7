// Writing some of a staged tile's rows to consecutive places in global memory.
#pragma once
#include "sort/compact/tile.cuh"

// The `count` rows in `list` go to the places from `place` on. Every thread of the block must call `write`.
struct Move {
  const Tile& tile;
  const u16* list;
  u32 count;
  u64 place;

  __device__ void write(const Strip strip) const {
    if (strip.width == 0) return write_bits(strip);
    const u32 alignment = strip.width | misalignment(strip.from) | misalignment(strip.to);
    if (alignment % 2) return write_values<u8>(strip);
    if (alignment % 4) return write_values<u16>(strip);
    if (alignment % 8) return write_values<u32>(strip);
    if (alignment % 16) return write_values<u64>(strip);
    write_values<uint4>(strip);
  }

  // A value is one or more units.
  template <typename Unit>
  __device__ void write_values(const Strip& strip) const {
    const Unit* from = reinterpret_cast<const Unit*>(tile.staged(strip));
    const u32 units = strip.width / sizeof(Unit);
    Unit* to = reinterpret_cast<Unit*>(strip.to) + place * units;
    if (units == 1) return write_units<4>(to, count, [&](i32 i) { return from[list[i]]; });
    const u32 reciprocal = ~0u / units + 1;
    write_units<2>(to, count * units, [&](i32 i) {
      const u32 value = __umulhi(i, reciprocal);
      return from[(list[value] - value) * units + i];
    });
  }

  // Each warp's store starts at a multiple of 32 units, so that it fills whole sectors.
  template <i32 kBatch, typename Unit, typename Read>
  __device__ static void write_units(Unit* to, i32 units, Read read) {
    const u32 lead = u32(reinterpret_cast<u64>(to) / sizeof(Unit)) % kWarp;
#pragma unroll 1
    for (i32 i = (threadIdx.x - lead) % kThreads; i < units; i += kBatch * i32(kThreads)) {
      Unit batch[kBatch];
#pragma unroll
      for (i32 k = 0; k < kBatch; ++k) batch[k] = read(min(i + k * i32(kThreads), units - 1));
#pragma unroll
      for (i32 k = 0; k < kBatch; ++k) {
        if (i + k * i32(kThreads) < units) __stcs(to + i + k * i32(kThreads), batch[k]);
      }
    }
  }

  // A word that is shared with another move is changed atomically, and only in this one's bits.
  __device__ void write_bits(const Strip& strip) const {
    u32* words = reinterpret_cast<u32*>(strip.to) + place / kWarp;
    const u32 lead = u32(place % kWarp);
    for (u32 word = warp_in_block(); word * kWarp < lead + count; word += kWarps) {
      const u32 i = word * kWarp + lane_id() - lead;
      const u32 own = ballot(i < count);
      const u32 bits = ballot(i < count && tile.bit(strip, list[i]));
      if (lane_id() != 0 || own == 0) continue;
      if (own == kAllLanes) {
        words[word] = bits;
      } else {
        atomicAnd(words + word, ~own);
        atomicOr(words + word, bits);
      }
    }
  }
};
