// One warp's walk over a tile of the sum, by the masks that spadd_symbolic left.
#pragma once
#include "sparse/add/merge_path.cuh"

// Where a lane finds an operand's part of its entry, counted from the tile's first.
struct Source {
  u32 at;
  bool present;
};

// An operand's masks, a word in each lane.
struct Masks {
  u32 word;
  u32 passed = 0;

  // Whole warp. Moves the masks up by `shift` bits.
  __device__ Masks(u32 own, u32 shift) {
    const u32 below = __shfl_up_sync(kAllLanes, own, 1);
    word = __funnelshift_l(lane_id() ? below : 0, own, shift);
  }

  // Whole warp, for each word in turn.
  __device__ Source next(u32 index) {
    const u32 bits = __shfl_sync(kAllLanes, word, index);
    const Source source = {passed + lanes_before(bits), (bits >> lane_id() & 1) != 0};
    passed += __popc(bits);
    return source;
  }
};

// Whole warp. Writes `join(read(in A, in B))` for each entry of the tile. `kBatch` reads come before the first use, to
// overlap their latency. The masks are moved so that each of the warp's stores starts at a multiple of 32 entries.
template <u32 kBatch, typename T, typename Read, typename Join>
__device__ inline void write_tile(T* out, const u64* masks, const u64* starts, u64 tile, Read read, Join join) {
  const u64 start = starts[tile], own = masks[tile * kWarp + lane_id()];
  const u32 shift = start % kWarp, end = shift + u32(starts[tile + 1] - start);
  Masks a(u32(own), shift), b(u32(own >> 32), shift);
  out += start - shift + lane_id();
#pragma unroll 1
  for (u32 word = 0; word * kWarp < end; word += kBatch) {
    decltype(read(Source(), Source())) parts[kBatch];
    bool present[kBatch];
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      const Source in_a = a.next(word + i), in_b = b.next(word + i);
      present[i] = in_a.present || in_b.present;
      parts[i] = read(in_a, in_b);
    }
#pragma unroll
    for (u32 i = 0; i < kBatch; ++i) {
      if (present[i]) out[(word + i) * kWarp] = join(parts[i]);
    }
  }
}
