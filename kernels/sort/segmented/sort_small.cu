// sort_small: sorts the segments of up to 16 rows into the output. One thread for each segment compares all its pairs.
// A warp gathers its results in shared memory, so that it stores whole lines. Its barrier lies between all its reads of
// keys, or of one part of the values, and their writes, so it may work in place.
// Padding has the highest rank and the highest positions, and ties go to the lower position.
#include "common/scan.cuh"
#include "sort/columns/order.cuh"
#include "sort/offsets/offsets.cuh"
#include "sort/segmented/buffers.cuh"
#include "sort/segmented/validity.cuh"

using Key = KEY;
constexpr u32 kLongest = 16;
constexpr u32 kWarps = 4;

struct WarpStorage {
  u64 row_minus_slot[kWarp];
  u8 owners[kLongest * kWarp];
};

// Where each of `kRows` rows goes, in four bits each.
template <u32 kRows>
struct Positions {
  u32 words[kRows / 8];

  __device__ u32 operator[](u32 i) const { return (i < 8 ? words[0] : words[kRows / 8 - 1]) >> i % 8 * 4 & 15; }
  __device__ void add(u32 i, u32 step) { words[i / 8] += step << i % 8 * 4; }
};

template <u32 kRows>
__device__ inline Positions<kRows> find_positions(const SegmentedParams& p, const Key (&keys)[kRows],
                                                  u64 start, u32 len) {
  constexpr Key kHighest = Key(~Key(0));
  const KeyOrder<Key> order(p.order);
  const u32 valid = Validity{p.validity, p.first_bit, start}.bits(0, len);
  Key ranks[kRows];
  if (order.only_flips()) {
#pragma unroll
    for (u32 i = 0; i < kRows; ++i) ranks[i] = valid >> i & 1 ? Key(keys[i] ^ order.flip) : kHighest;
  } else {
#pragma unroll
    for (u32 i = 0; i < kRows; ++i) ranks[i] = valid >> i & 1 ? order.rank(keys[i]) : kHighest;
  }
  Positions<kRows> positions;
#pragma unroll
  for (u32 i = 0; i < kRows / 8; ++i) positions.words[i] = 0x76543210 + i * 0x88888888;
#pragma unroll
  for (u32 j = 1; j < kRows; ++j) {
#pragma unroll
    for (u32 i = 0; i < j; ++i) {
      if (ranks[j] < ranks[i]) positions.add(i, 1), positions.add(j, ~0u);
    }
  }
  const u32 nulls = low_bits(len) & ~valid;
  if (nulls) {
    // So far the nulls are mixed with the highest keys.
#pragma unroll
    for (u32 i = 0; i < kRows; ++i) {
      const u32 nulls_before = __popc(nulls & low_bits(i));
      if (nulls >> i & 1) {
        positions.add(i, (p.nulls_first ? 0 : __popc(valid)) + nulls_before - positions[i]);
      } else if (valid >> i & 1) {
        positions.add(i, (p.nulls_first ? __popc(nulls) : 0) - (ranks[i] == kHighest ? nulls_before : 0));
      }
    }
  }
  return positions;
}

// Whole warp.
template <u32 kRows>
__device__ inline void sort_segments(const SegmentedParams& p, WarpStorage& s, u64 start, u32 len, bool has_gaps) {
  const Values values(p, kInput, kOutput);
  const Key* keys_in = keys_from<Key>(p, kInput) + start;
  Key keys[kRows];
#pragma unroll
  for (u32 i = 0; i < kRows; ++i) keys[i] = i < len ? keys_in[i] : 0;
  values.warm(start, len);

  const u32 end_slot = warp_inclusive_sum(len), first_slot = end_slot - len;
  const u32 slots = __shfl_sync(kAllLanes, end_slot, kWarp - 1);
  const u64 first_row = __shfl_sync(kAllLanes, start, 0);
  if (has_gaps) {
    s.row_minus_slot[lane_id()] = start - first_slot;
    for (u32 slot = first_slot; slot < end_slot; ++slot) s.owners[slot] = u8(lane_id());
  }
  const Positions<kRows> positions = find_positions(p, keys, start, len);

  // A warp's results, each as wide as a key or a part of a value.
  extern __shared__ uint4 dynamic[];
  u8* results = reinterpret_cast<u8*>(dynamic) + warp_in_block() * padded(kLongest * kWarp) * p.result_bytes;
  const auto for_each_slot = [&](auto action) {
    __syncwarp();
#pragma unroll 4
    for (u32 slot = lane_id(); slot < slots; slot += kWarp) {
      action(padded(slot), (has_gaps ? s.row_minus_slot[s.owners[slot]] : first_row) + slot);
    }
    __syncwarp();
  };
  if (!p.only_order) {
    Key *sorted = reinterpret_cast<Key*>(results), *keys_out = keys_to<Key>(p, kOutput);
#pragma unroll
    for (u32 i = 0; i < kRows; ++i) {
      if (i < len) sorted[padded(first_slot + positions[i])] = keys[i];
    }
    for_each_slot([&](u32 slot, u64 row) { keys_out[row] = sorted[slot]; });
  }
  values.with_part([&](auto part) {
    auto* sorted = reinterpret_cast<decltype(part)*>(results);
#pragma unroll 1
    for (u32 offset = 0; offset < values.bytes; offset += sizeof(part)) {
#pragma unroll 2
      for (u32 i = 0; i < len; ++i) values.stage_in(sorted + padded(first_slot + positions[i]), start + i, offset);
      finish_staging();
      for_each_slot([&](u32 slot, u64 row) { values.store(row, offset, sorted[slot]); });
    }
  });
}

extern "C" __global__ void __launch_bounds__(kWarps * kWarp, 8) sort_small(const SegmentedParams p) {
  __shared__ WarpStorage storage[kWarps];
  const Offsets offsets = {p.offsets, p.offset_width};
  const u64 start = offsets[min(thread_in_grid(), p.segments)];
  const u64 whole = offsets[min(thread_in_grid() + 1, p.segments)] - start;
  const u32 len = whole <= kLongest ? u32(whole) : 0, longest = __reduce_max_sync(kAllLanes, len);
  const bool has_gaps = ballot(whole > kLongest);
  if (longest > kLongest / 2) {
    sort_segments<kLongest>(p, storage[warp_in_block()], start, len, has_gaps);
  } else if (longest) {
    sort_segments<kLongest / 2>(p, storage[warp_in_block()], start, len, has_gaps);
  }
}
