// Writing some of a staged tile's rows to consecutive positions in global memory.
#pragma once
#include "sort/compact/tile.cuh"

// The `count` rows in `list` go to the output from `position` on. Every thread of the block must call `write`.
struct Scatter {
  const Tile& tile;
  const u16* list;
  u32 count;
  u64 position;

  __device__ void write(const Array array) const {
    if (array.width == 0) return write_bits(array);
    const u32 alignment = array.width | misalignment(array.from) | misalignment(array.to);
    if (alignment % 2) return write_values<u8>(array);
    if (alignment % 4) return write_values<u16>(array);
    if (alignment % 8) return write_values<u32>(array);
    if (alignment % 16) return write_values<u64>(array);
    write_values<uint4>(array);
  }

  // A value is one or more units.
  template <typename Unit>
  __device__ void write_values(const Array& array) const {
    const Unit* from = reinterpret_cast<const Unit*>(tile.staged(array));
    const u32 units = array.width / sizeof(Unit);
    Unit* to = reinterpret_cast<Unit*>(array.to) + position * units;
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
  __device__ void write_bits(const Array& array) const {
    u32* words = reinterpret_cast<u32*>(array.to) + position / kWarp;
    const u32 lead = u32(position % kWarp);
    for (u32 word = warp_in_block(); word * kWarp < lead + count; word += kWarps) {
      const u32 i = word * kWarp + lane_id() - lead;
      const u32 own = ballot(i < count);
      const u32 bits = ballot(i < count && tile.bit(array, list[i]));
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
