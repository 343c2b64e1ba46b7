// A tile: the same rows of several strips, copied to shared memory. A strip is a column's values, or a bitmap.
// The host lays shared memory out, and `TileParams` in Rust explains the parameters.
#pragma once
#include "common/ptx.cuh"
#include "common/warp.cuh"

constexpr u32 kThreads = 256;
constexpr u32 kWarps = kThreads / kWarp;
constexpr u32 kVector = 16;

using Strip = TileParams::Strips::Strip;

__device__ inline u32 misalignment(const void* pointer) { return u32(reinterpret_cast<u64>(pointer)) % kVector; }

// Whole block. The two must be equally misaligned, so that all but the ends goes 16 bytes at a time.
__device__ inline void start_copy(u8* shared, const u8* global, u32 bytes) {
  const u32 head = min(bytes, (kVector - misalignment(global)) % kVector);
  const u32 tail = bytes - (bytes - head) % kVector;
#pragma unroll 4
  for (u32 at = head + threadIdx.x * kVector; at < tail; at += kThreads * kVector) copy_async_16(shared + at, global + at);
  if (threadIdx.x < head + bytes - tail) {
    const u32 at = threadIdx.x < head ? threadIdx.x : tail + threadIdx.x - head;
    shared[at] = global[at];
  }
}

// Each warp has a run of the rows, and its lanes take them in turn: a thread has up to 32, its items.
struct Tile {
  const TileParams& p;
  u8* shared;
  u64 first;
  u32 rows;
  u32 items;

  __device__ Tile(const TileParams& p, void* shared, u64 number)
      : p(p),
        shared(static_cast<u8*>(shared)),
        first(number * p.tile_rows),
        rows(u32(min(p.rows - first, u64(p.tile_rows)))),
        items((rows + kThreads - 1) / kThreads) {}

  __device__ u32 row(u32 item) const { return (warp_in_block() * items + item) * kWarp + lane_id(); }

  // How many of this thread's items are rows of the tile.
  __device__ u32 own_items() const { return row(0) < rows ? min(items, (rows - row(0) + kWarp - 1) / kWarp) : 0; }

  // Where the tile starts in global memory.
  __device__ const u8* source(const Strip& strip) const {
    return (strip.from ? strip.from : strip.to) + (strip.width ? first * strip.width : first / 8);
  }

  __device__ u8* staged(const Strip& strip) const { return shared + strip.offset + misalignment(source(strip)); }

  template <typename T>
  __device__ T value(const Strip& strip, u32 row) const {
    return reinterpret_cast<const T*>(staged(strip))[row];
  }

  __device__ bool bit(const Strip& strip, u32 row) const {
    return staged(strip)[(row + strip.code) / 8] >> (row + strip.code) % 8 & 1;
  }

  // Whole block. It ends with a barrier, after which the block has finished reading its rows from global memory.
  __device__ void stage() const {
    for (u32 i = 0; i < p.strip_count; ++i) {
      const Strip& strip = p.strips.at[i];
      start_copy(staged(strip), source(strip), strip.width ? rows * strip.width : (rows + strip.code + 7) / 8);
    }
    commit_copies();
    wait_for_copies<0>();
    __syncthreads();
  }

  // A bit for each of this thread's items, set where `test(row)` holds.
  template <u32 kUnroll = 4, typename Test>
  __device__ u32 flags(Test test) const {
    const u32 own = own_items();
    u32 flags = 0;
#pragma unroll kUnroll
    for (u32 item = 0; item < own; ++item) flags |= u32(test(row(item))) << item;
    return flags;
  }

  __device__ u32 all_flags() const { return u32((u64(1) << own_items()) - 1); }

  // Whole warp. Writes its flags as the words of a bitmap of all rows.
  __device__ void store_flags(u32* words, u32 flags) const {
    u32 word = 0;
    for (u32 item = 0; item < items; ++item) {
      const u32 votes = ballot(flags >> item & 1);
      if (lane_id() == item) word = votes;
    }
    const u32 start = row(lane_id()) - lane_id();
    if (lane_id() < items && start < rows) words[(first + start) / kWarp] = word;
  }
};
