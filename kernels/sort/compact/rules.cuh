// What selects rows. A rule's `flags` gives `Tile::flags` of a staged tile, from its first `rule_arrays` arrays.
// `RULE` names a kernel's own: one of these, or else the `Formula` of an expression, whose source the host generates.
#pragma once
#include "sort/columns/bitmap.cuh"
#include "sort/columns/order.cuh"
#include "sort/compact/tile.cuh"

// Selects where every array, of bits or of bytes, is true.
struct Stencil {
  __device__ static u32 flags(const Tile& tile) {
    if (tile.p.row_mask) return of_parts(tile);
    u32 flags = ~0u;
    for (u32 i = 0; i < tile.p.rule_arrays; ++i) {
      const Array& array = tile.p.arrays.at[i];
      flags &= array.width ? tile.flags([&](i32 row) { return tile.value<u8>(array, row) != 0; })
                           : tile.flags([&](i32 row) { return tile.bit(array, row); });
    }
    return flags;
  }

  // The tile's rows are parts of wider ones, and each goes the way of its whole.
  __device__ static u32 of_parts(const Tile& tile) {
    const u64 whole = tile.first / tile.p.parts;
    const u32 part = u32(tile.first % tile.p.parts);
    return tile.flags([&](i32 row) { return bit_at(tile.p.row_mask, 0, whole + (part + row) / tile.p.parts); });
  }
};

// Selects the first row, and each whose keys do not tie with those of the row before. A key's validity follows it.
// The row before the tile is read from global memory, so the keys must not be moving in place.
struct HeadFlags {
  __device__ static u32 flags(const Tile& tile) {
    u32 flags = tile.first + tile.row(0) == 0;
    for (u32 i = 0; i < tile.p.rule_arrays; ++i) {
      const Array& keys = tile.p.arrays.at[i];
      u32 differ = keys.width == 1   ? changes<u8>(tile, keys)
                   : keys.width == 2 ? changes<u16>(tile, keys)
                   : keys.width == 4 ? changes<u32>(tile, keys)
                                     : changes<u64>(tile, keys);
      if (i + 1 < tile.p.rule_arrays && tile.p.arrays.at[i + 1].width == 0) {
        const Array& validity = tile.p.arrays.at[++i];
        const u32 valid = tile.flags([&](i32 row) { return tile.bit(validity, row); });
        const u32 was_valid = tile.flags([&](i32 row) {
          return row ? tile.bit(validity, row - 1) : tile.first && bit_at(validity.from, validity.code, tile.first - 1);
        });
        differ = (differ & valid) | (valid ^ was_valid);
      }
      flags |= differ;
    }
    return flags;
  }

  template <typename Bits>
  __device__ static u32 changes(const Tile& tile, const Array& keys) {
    const KeyOrder<Bits> order(keys.code);
    const Bits* staged = reinterpret_cast<const Bits*>(tile.staged(keys));
    const Bits edge = threadIdx.x == 0 && tile.first ? reinterpret_cast<const Bits*>(tile.source(keys))[-1] : Bits(0);
    const auto before = [&](i32 row) { return row ? staged[row - 1] : edge; };
    if (order.only_flips()) return tile.flags([&](i32 row) { return staged[row] != before(row); });
    return tile.flags([&](i32 row) { return order.rank(staged[row]) != order.rank(before(row)); });
  }
};

#ifndef RULE
#include "sort/compact/sample.cuh"
#define RULE Formula<Sample>
#endif
