// The work that one kernel of a segmented sort leaves for another. The order of each list depends on timing, but its
// entries cover disjoint rows, so no result does.
#pragma once
#include "sort/offsets/offsets.cuh"
#include "sort/radix/digits.cuh"
#include "sort/segmented/buffers.cuh"

// Rows that one team sorts into the output. There is a list for each size class, and `counters[class]` is its end.
struct Subarray {
  u64 word;

  __device__ static Subarray of(u64 start, u32 len, u32 location) { return {start << 17 | location << 15 | len}; }
  __device__ u64 start() const { return word >> 17; }
  __device__ u32 location() const { return u32(word) >> 15 & 3; }
  __device__ u32 len() const { return u32(word) & 0x7fff; }
};

// A split joins its buckets up to the length that one warp sorts.
constexpr u32 kJoinedClass = 10;

// No split adds to the lists of shorter classes. They are sorted before the first, and so can borrow the spare copy.
__device__ inline u64* lists_with(const SegmentedParams& p, u32 size_class) {
  return size_class < kJoinedClass ? reinterpret_cast<u64*>(p.spare) : p.subarrays;
}

// Every thread must call this, with a class of 0 if it has no subarray. It ends with a barrier.
__device__ inline void add_subarrays(const SegmentedParams& p, u32 size_class, Subarray subarray) {
  __shared__ u32 counts[kSizeClasses];
  __shared__ u64 starts[kSizeClasses];
  if (threadIdx.x < kSizeClasses) counts[threadIdx.x] = 0;
  __syncthreads();
  const u32 before = size_class ? atomicAdd(&counts[size_class], 1u) : 0;
  __syncthreads();
  if (threadIdx.x < kSizeClasses && counts[threadIdx.x]) {
    starts[threadIdx.x] = atomicAdd(p.counters + threadIdx.x, u64(counts[threadIdx.x]));
  }
  __syncthreads();
  if (size_class) lists_with(p, size_class)[starts[size_class] + before] = subarray.word;
  __syncthreads();
}

// Rows that are too many for a team. Their ranks agree above the low `bits`, and the top digit of those splits them.
// Validity counts as one more digit above the key. With no bits left, the rows need only reach the output.
struct Partition {
  u64 start;
  u64 len;
  u64 differing;  // The bits in which some rank differs from the first.
  u32 first_chunk;
  u32 chunks;
  u32 bits;
  u16 location;
  u16 moves;  // Whether the plan is to scatter it.

  __device__ u32 shift() const { return bits > kDigitBits ? bits - kDigitBits : 0; }

  // An order has no more use for keys once their last digit has split them.
  __device__ bool reads_keys(const SegmentedParams& p) const { return !p.only_order || bits; }
  __device__ bool writes_keys(const SegmentedParams& p) const { return !p.only_order || shift(); }
};
static_assert(sizeof(Partition) == 40, "PARTITION_WORDS");

// The partitions of one round of splitting, cut into chunks of a block each. Rounds use the lists' halves in turn.
struct Round {
  u64* partition_count;
  u64* chunk_count;
  Partition* partitions;
  u32* partition_of_chunk;
  u64 chunk_rows;

  __device__ Round(const SegmentedParams& p, u32 round)
      : partition_count(p.counters + kSizeClasses + 2 * round),
        chunk_count(partition_count + 1),
        partitions(reinterpret_cast<Partition*>(p.partitions) + round % 2 * p.most_partitions),
        partition_of_chunk(p.partition_of_chunk + round % 2 * p.most_partitions),
        chunk_rows(p.chunk_rows) {}

  __device__ void add(u64 start, u64 len, u32 bits, u32 location) const {
    const u32 chunks = u32(max(len / chunk_rows, u64(1)));
    const u32 index = u32(atomicAdd(partition_count, u64(1))), first_chunk = u32(atomicAdd(chunk_count, u64(chunks)));
    partitions[index] = {start, len, 0, first_chunk, chunks, bits, u16(location), 0};
    for (u32 i = 0; i < chunks; ++i) partition_of_chunk[first_chunk + i] = index;
  }
};

// Calls `action` with this thread's digit's count in the first chunk. Counts are as narrow as the partitions allow.
template <typename Action>
__device__ inline auto with_digit_counts(const SegmentedParams& p, Action action) {
  if (p.count_width == 8) return action(reinterpret_cast<u64*>(p.digit_counts) + threadIdx.x);
  return action(reinterpret_cast<u32*>(p.digit_counts) + threadIdx.x);
}

constexpr u32 kItems = 16;
constexpr u32 kTile = kItems * kDigits;

// A partition's last chunk also takes the remainder. A chunk is counted by one block, and scattered by
// `p.scatter_blocks`, which take its tiles in turn.
struct Chunk {
  u64 start;
  u32 len;

  __device__ Chunk(const Partition& partition, u32 chunk, u64 chunk_rows) {
    const u32 index = chunk - partition.first_chunk;
    start = partition.start + index * chunk_rows;
    len = u32(index + 1 == partition.chunks ? partition.len - index * chunk_rows : chunk_rows);
  }

  // This thread's digit's count in the chunk's first `done` rows, a positive number of tiles. No two tiles that follow
  // another of their chunk start within a tile of each other, so each has its own place.
  __device__ u32& count_before(const SegmentedParams& p, u32 done) const {
    return p.tile_counts[(start + done - p.first_row) / kTile * kDigits + threadIdx.x];
  }
};
