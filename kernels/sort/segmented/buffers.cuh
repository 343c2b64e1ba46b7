// Where the rows of a segmented sort lie, and how their values move. `segmented/cuda/launch.rs` explains the parameters.
#pragma once
#include "common/ptx.cuh"
#include "common/warp.cuh"

// A row keeps its number in all three. A sort in place has no separate input, and reads it from the output.
constexpr u32 kInput = 0;
constexpr u32 kOutput = 1;
constexpr u32 kSpare = 2;

__device__ inline bool is_output(const SegmentedParams& p, u32 location) {
  return location == kOutput || (location == kInput && !p.keys);
}

// Where rows go when they cannot stay.
__device__ inline u32 location_after(const SegmentedParams& p, u32 location) {
  return is_output(p, location) ? kSpare : kOutput;
}

// The spare copy, and the output's keys when only the order is wanted, start at the first segment.
template <typename Key>
__device__ inline Key* keys_to(const SegmentedParams& p, u32 location) {
  if (location == kSpare) return reinterpret_cast<Key*>(p.spare) - p.first_row;
  return reinterpret_cast<Key*>(p.keys_out) - (p.only_order ? p.first_row : 0);
}

template <typename Key>
__device__ inline const Key* keys_from(const SegmentedParams& p, u32 location) {
  return location == kInput && p.keys ? reinterpret_cast<const Key*>(p.keys) : keys_to<Key>(p, location);
}

// Starts a copy to shared memory, which `finish_staging` and then a barrier complete.
template <typename T>
__device__ inline void stage(T* shared, const T* global) {
  if constexpr (sizeof(T) < 4) {
    *shared = *global;
  } else {
#pragma unroll
    for (u32 i = 0; i < sizeof(T) / 4; ++i) {
      copy_async_4(reinterpret_cast<u32*>(shared) + i, reinterpret_cast<const u32*>(global) + i);
    }
  }
}

__device__ inline void finish_staging() {
  commit_copies();
  wait_for_copies<0>();
}

// Values on their way from one location to another. They move a part at a time, and a part is the widest integer that
// their size and addresses allow.
struct Values {
  const u8* from;  // Null where a row's value is its number.
  u8* to;
  u32 bytes;
  u32 part_bytes;

  __device__ Values(const SegmentedParams& p, u32 from_location, u32 to_location) : bytes(p.value_bytes) {
    const auto at = [&](u32 location) {
      return location == kSpare ? p.spare + p.spare_values_at - p.first_row * bytes : p.values_out;
    };
    from = from_location == kInput && p.keys ? p.values : at(from_location);
    to = at(to_location);
    const u32 low_bits = bytes | u32(reinterpret_cast<u64>(from)) | u32(reinterpret_cast<u64>(to)) | 8;
    part_bytes = low_bits & (0 - low_bits);
  }

  // Calls `action` with a zero of the parts' type.
  template <typename Action>
  __device__ void with_part(Action action) const {
    if (part_bytes == 4) return action(u32(0));
    if (part_bytes == 8) return action(u64(0));
    if (part_bytes == 2) return action(u16(0));
    action(u8(0));
  }

  // In these, `offset` is that of the part in its value.
  template <typename Part>
  __device__ Part load(u64 row, u32 offset) const {
    return from ? *reinterpret_cast<const Part*>(from + offset + row * bytes) : Part(row);
  }

  template <typename Part>
  __device__ void stage_in(Part* shared, u64 row, u32 offset) const {
    if (from) {
      stage(shared, reinterpret_cast<const Part*>(from + offset + row * bytes));
    } else {
      *shared = Part(row);
    }
  }

  template <typename Part>
  __device__ void store(u64 row, u32 offset, Part part) const {
    *reinterpret_cast<Part*>(to + offset + row * bytes) = part;
  }

  // Fetches some rows into the L2 cache.
  __device__ void warm(u64 row, u32 rows) const {
    if (!from || bytes != part_bytes) return;
    for (u32 offset = 0; offset < rows * bytes; offset += 64) prefetch(from + row * bytes + offset);
  }
};

// A word of padding after each 32 spreads strided accesses over the banks.
__device__ inline u32 padded(u32 slot) { return slot + slot / kWarp; }
