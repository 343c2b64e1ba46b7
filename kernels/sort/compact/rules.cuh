// What selects rows. A rule's `flags` gives `Tile::flags` of a staged tile, from its first `rule_strips` strips.
// `RULE` names a kernel's own: one of these, or else the `Formula` of an expression, whose source the host generates.
#pragma once
#include "sort/columns/bitmap.cuh"
#include "sort/columns/order.cuh"
#include "sort/compact/tile.cuh"

// Selects where every strip, of bits or of bytes, is true.
struct Stencil {
  __device__ static u32 flags(const Tile& tile) {
    if (tile.p.row_mask) return of_pieces(tile);
    u32 flags = ~0u;
    for (u32 i = 0; i < tile.p.rule_strips; ++i) {
      const Strip& strip = tile.p.strips.at[i];
      flags &= strip.width ? tile.flags([&](i32 row) { return tile.value<u8>(strip, row) != 0; })
                           : tile.flags([&](i32 row) { return tile.bit(strip, row); });
    }
    return flags;
  }

  // The tile's rows are pieces of wider ones, and each goes the way of its whole.
  __device__ static u32 of_pieces(const Tile& tile) {
    const u64 whole = tile.first / tile.p.pieces;
    const u32 piece = u32(tile.first % tile.p.pieces);
    return tile.flags([&](i32 row) { return bit_at(tile.p.row_mask, 0, whole + (piece + row) / tile.p.pieces); });
  }
};

// Selects the first row, and each whose keys do not tie with those of the row before. A key's validity follows it.
// The row before the tile is read from global memory, so the keys must not be moving in place.
struct Changed {
  __device__ static u32 flags(const Tile& tile) {
    u32 flags = tile.first + tile.row(0) == 0;
    for (u32 i = 0; i < tile.p.rule_strips; ++i) {
      const Strip& keys = tile.p.strips.at[i];
      u32 differ = keys.width == 1   ? changes<u8>(tile, keys)
                   : keys.width == 2 ? changes<u16>(tile, keys)
                   : keys.width == 4 ? changes<u32>(tile, keys)
                                     : changes<u64>(tile, keys);
      if (i + 1 < tile.p.rule_strips && tile.p.strips.at[i + 1].width == 0) {
        const Strip& validity = tile.p.strips.at[++i];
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
  __device__ static u32 changes(const Tile& tile, const Strip& keys) {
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
