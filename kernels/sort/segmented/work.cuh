// The work that one kernel of a segmented sort leaves for another. The order of each list depends on timing, but its
// entries cover disjoint rows, so no result does.
#pragma once
#include "sort/offsets/offsets.cuh"
#include "sort/radix/digits.cuh"
#include "sort/segmented/places.cuh"

// Rows that one team sorts into the output. There is a list for each size class, and `counters[class]` is its end.
struct Piece {
  u64 word;

  __device__ static Piece of(u64 start, u32 len, u32 place) { return {start << 17 | place << 15 | len}; }
  __device__ u64 start() const { return word >> 17; }
  __device__ u32 place() const { return u32(word) >> 15 & 3; }
  __device__ u32 len() const { return u32(word) & 0x7fff; }
};

// A split joins its buckets up to the length that one warp sorts.
constexpr u32 kJoinedClass = 10;

// No split adds to the lists of shorter classes. They are sorted before the first, and so can borrow the spare copy.
__device__ inline u64* lists_with(const SegmentedParams& p, u32 size_class) {
  return size_class < kJoinedClass ? reinterpret_cast<u64*>(p.spare) : p.pieces;
}

// Every thread must call this, with a class of 0 if it has no piece. It ends with a barrier.
__device__ inline void add_pieces(const SegmentedParams& p, u32 size_class, Piece piece) {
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
  if (size_class) lists_with(p, size_class)[starts[size_class] + before] = piece.word;
  __syncthreads();
}

// Rows that are too many for a team. Their ranks agree above the low `bits`, and the top digit of those splits them.
// Validity counts as one more digit above the key. With no bits left, the rows need only reach the output.
struct Run {
  u64 start;
  u64 len;
  u64 differing;  // The bits in which some rank differs from the first.
  u32 first_chunk;
  u32 chunks;
  u32 bits;
  u16 place;
  u16 moves;  // Whether the plan is to scatter it.

  __device__ u32 shift() const { return bits > kDigitBits ? bits - kDigitBits : 0; }

  // An order has no more use for keys once their last digit has split them.
  __device__ bool reads_keys(const SegmentedParams& p) const { return !p.only_order || bits; }
  __device__ bool writes_keys(const SegmentedParams& p) const { return !p.only_order || shift(); }
};
static_assert(sizeof(Run) == 40, "RUN_WORDS");

// The runs of one round of splitting, cut into chunks of a block each. Rounds take turns with the lists' two halves.
struct Round {
  u64* run_count;
  u64* chunk_count;
  Run* runs;
  u32* run_of_chunk;
  u64 chunk_rows;

  __device__ Round(const SegmentedParams& p, u32 round)
      : run_count(p.counters + kSizeClasses + 2 * round),
        chunk_count(run_count + 1),
        runs(reinterpret_cast<Run*>(p.runs) + round % 2 * p.most_runs),
        run_of_chunk(p.run_of_chunk + round % 2 * p.most_runs),
        chunk_rows(p.chunk_rows) {}

  __device__ void add(u64 start, u64 len, u32 bits, u32 place) const {
    const u32 chunks = u32(max(len / chunk_rows, u64(1)));
    const u32 index = u32(atomicAdd(run_count, u64(1))), first_chunk = u32(atomicAdd(chunk_count, u64(chunks)));
    runs[index] = {start, len, 0, first_chunk, chunks, bits, u16(place), 0};
    for (u32 i = 0; i < chunks; ++i) run_of_chunk[first_chunk + i] = index;
  }
};

// Calls `action` with this thread's digit's count in the first chunk. The counts are as narrow as the longest run allows.
template <typename Action>
__device__ inline auto with_digit_counts(const SegmentedParams& p, Action action) {
  if (p.count_width == 8) return action(reinterpret_cast<u64*>(p.digit_counts) + threadIdx.x);
  return action(reinterpret_cast<u32*>(p.digit_counts) + threadIdx.x);
}

constexpr u32 kItems = 16;
constexpr u32 kTile = kItems * kDigits;

// A run's last chunk also takes the remainder. A chunk is counted by one block, and scattered by `p.scatter_blocks`,
// which take its tiles in turn.
struct Chunk {
  u64 start;
  u32 len;

  __device__ Chunk(const Run& run, u32 chunk, u64 chunk_rows) {
    const u32 index = chunk - run.first_chunk;
    start = run.start + index * chunk_rows;
    len = u32(index + 1 == run.chunks ? run.len - index * chunk_rows : chunk_rows);
  }

  // This thread's digit's count in the chunk's first `done` rows, a positive number of tiles. No two tiles that follow
  // another of their chunk start within a tile of each other, so each has its own place.
  __device__ u32& count_before(const SegmentedParams& p, u32 done) const {
    return p.tile_counts[(start + done - p.first_row) / kTile * kDigits + threadIdx.x];
  }
};
