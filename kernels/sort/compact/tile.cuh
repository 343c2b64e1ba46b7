// A tile: the same rows of several arrays, copied to shared memory. An array is a column's values, or a bitmap.
// The host lays shared memory out, and `TileParams` in Rust explains the parameters.
#pragma once
#include "common/ptx.cuh"
#include "common/warp.cuh"

constexpr u32 kThreads = 256;
constexpr u32 kWarps = kThreads / kWarp;
constexpr u32 kVector = 16;
constexpr u32 kLine = 128;

using Array = TileParams::Arrays::Array;

__device__ inline u32 misalignment(const void* pointer) { return u32(reinterpret_cast<u64>(pointer)) % kVector; }

// Whole block. The two must be equally misaligned, so that all but the ends goes 16 bytes at a time.
__device__ inline void start_copy(u8* shared, const u8* global, u32 bytes) {
  const u32 head = min(bytes, (kVector - misalignment(global)) % kVector);
  const u32 tail = bytes - (bytes - head) % kVector;
#pragma unroll 1
  for (i32 at = head + threadIdx.x * kVector; at < i32(tail); at += kThreads * kVector) copy_async_16(shared + at, global + at);
  if (threadIdx.x < head + bytes - tail) {
    const u32 at = threadIdx.x < head ? threadIdx.x : tail + threadIdx.x - head;
    shared[at] = global[at];
  }
}

// How a tile's rows are arranged among its threads. Each gets up to 32, its items.
enum class Arrangement {
  kStriped,  // Each warp has a run of rows, and its lanes take them in turn.
  kBlocked,  // Each thread has a run of rows. An odd number of items spreads the runs over the banks.
};

struct Tile {
  const TileParams& p;
  u8* shared;
  u64 first;
  u32 rows;
  u32 items;
  i32 start, step;  // Of this thread's rows. Signed, so that the compiler may fold them into addresses.

  __device__ Tile(const TileParams& p, void* shared, u64 number, Arrangement arrangement)
      : p(p),
        shared(static_cast<u8*>(shared)),
        first(number * p.tile_rows),
        rows(u32(min(p.rows - first, u64(p.tile_rows)))),
        items((rows + kThreads - 1) / kThreads),
        start(arrangement == Arrangement::kBlocked ? threadIdx.x * items : warp_in_block() * items * kWarp + lane_id()),
        step(arrangement == Arrangement::kBlocked ? 1 : kWarp) {}

  __device__ i32 row(i32 item) const { return start + item * step; }

  // How many of this thread's items are rows of the tile.
  __device__ u32 own_items() const { return min(items, u32(max(i32(rows) - start + step - 1, 0)) / step); }

  // Where the tile starts in global memory.
  __device__ const u8* source(const Array& array) const {
    return (array.from ? array.from : array.to) + first / 8 * max(8u * array.width, 1u);
  }

  __device__ u8* staged(const Array& array) const { return shared + array.offset + misalignment(source(array)); }

  template <typename T>
  __device__ T value(const Array& array, i32 row) const {
    return reinterpret_cast<const T*>(staged(array))[row];
  }

  __device__ bool bit(const Array& array, u32 row) const {
    return staged(array)[(row + array.code) / 8] >> (row + array.code) % 8 & 1;
  }

  __device__ u32 bytes(const Array& array) const {
    return array.width ? rows * array.width : (rows + array.code + 7) / 8;
  }

  // Whole block. Starts the rows on their way to the L2 cache.
  __device__ void prefetch_rows() const {
    for (u32 i = warp_in_block(); i < p.array_count; i += kWarps) {
      const Array array = p.arrays.at[i];
      const u8 *line = source(array) + lane_id() * kLine, *end = source(array) + bytes(array);
#pragma unroll 1
      for (; line < end; line += kWarp * kLine) prefetch(line);
    }
  }

  // Whole block. Starts to copy these arrays, as one group.
  __device__ void start_staging(u32 begin, u32 end) const {
    for (u32 i = begin; i < end; ++i) {
      const Array array = p.arrays.at[i];
      start_copy(staged(array), source(array), bytes(array));
    }
    commit_copies();
  }

  // Whole block. It ends with a barrier.
  __device__ void stage() const {
    start_staging(0, p.array_count);
    wait_for_copies<0>();
    __syncthreads();
  }

  // A bit for each of this thread's items, set where `test(row)` holds. A batch of rows is read at once, and to fill
  // one, the first row may be tested again.
  template <i32 kBatch = 8, typename Test>
  __device__ u32 flags(Test test) const {
    const i32 own = own_items();
    u32 flags = 0, batches = 0;
#pragma unroll 1
    for (i32 end = own; end > 0; end -= kBatch, ++batches) {
#pragma unroll
      for (i32 i = 1; i <= kBatch; ++i) flags += flags + u32(test(row(max(end - i, 0))));
    }
    return flags >> (batches * kBatch - own);
  }

  __device__ u32 all_flags() const { return u32((u64(1) << own_items()) - 1); }

  // Whole warp, in the striped arrangement. Writes its flags as the words of a bitmap of all rows.
  __device__ void store_flags(u32* words, u32 flags) const {
    u32 word = 0;
    for (u32 item = 0; item < items; ++item) {
      const u32 votes = ballot(flags >> item & 1);
      if (lane_id() == item) word = votes;
    }
    const u32 word_row = row(lane_id()) - lane_id();
    if (lane_id() < items && word_row < rows) words[(first + word_row) / kWarp] = word;
  }
};
