// A `Tile` of the products of rotated queries with the levels of RaBitQ codes, which are unpacked in registers.
// A chunk of the queries meets as many words of each code as a level has bits.
#pragma once
#include "ann/distance/tile.cuh"
#include "ann/quantize/rabitq.cuh"

template <u32 kEncoding>
struct RabitqTile : Tile<kSq8> {
  using Layout = Rabitq<kEncoding>;

  __device__ RabitqTile() : Tile<kSq8>{} {}

  __device__ void add_chunk(const uint4* queries, const uint4* rows, u32, bool) {
#pragma unroll
    for (u32 word = 0; word < Layout::kBits; word++) {
      u32 packed[2][4];
#pragma unroll
      for (u32 half = 0; half < 2; half++) load_matrices(packed[half], rows + swizzled(half * kWarp + lane_id(), word));
#pragma unroll
      for (u32 plane = 0; plane < Layout::kPlanes; plane += 2) {
        u32 a[2][4];
#pragma unroll
        for (u32 m = 0; m < 2; m++) {
          load_matrices(a[m], queries + swizzled(16 * m + lane_id() % 16, word * Layout::kPlanes + plane + lane_id() / 16));
        }
#pragma unroll
        for (u32 n = 0; n < 8; n++) {
          const u32 low = Layout::levels(packed[n / 4][n % 4], plane), high = Layout::levels(packed[n / 4][n % 4], plane + 1);
#pragma unroll
          for (u32 m = 0; m < 2; m++) multiply_signed_bytes(sums[m][n], a[m], low, high);
        }
      }
    }
  }
};

template <u32 kEncoding, bool kIsRabitq = Rabitq<kEncoding>::kIs>
struct TileOf {
  using Type = Tile<kEncoding>;
};

template <u32 kEncoding>
struct TileOf<kEncoding, true> {
  using Type = RabitqTile<kEncoding>;
};
