// sort_medium: sorts subarrays of up to `team * kThreadItems` rows into the output: those of one list, or with none,
// every segment.
// A block is one warp of teams, or one team of several warps, and strides over the subarrays.
// A barrier lies between all reads of a subarray's keys, or of one part of its values, and their writes, so it may work
// in place. Only whole warps sort subarrays that are not in the input, so a warp has one location to read from.
#include "sort/segmented/team.cuh"

using Key = KEY;

// Calls `action(thread, row)` for this lane's row among the items of each thread of its warp. A thread's entry in
// `remainders` is what remains of its subarray, so where teams are wide enough, one entry serves several.
template <typename Action>
__device__ inline void for_each_row(const Subarray* remainders, u32 team, Action action) {
  constexpr u32 kGroup = 8;
  const u32 first = warp_in_block() * kWarp;
  if (team < kGroup) {
#pragma unroll 4
    for (u32 thread = first; thread < first + kWarp; ++thread) {
      if (lane_id() < remainders[thread].len()) action(thread, remainders[thread].start() + lane_id());
    }
    return;
  }
#pragma unroll 1
  for (u32 thread = first; thread < first + kWarp; thread += kGroup) {
    const u64 row = remainders[thread].start() + lane_id();
    const i32 left = i32(remainders[thread].len() - lane_id());
#pragma unroll
    for (u32 i = 0; i < kGroup; ++i) {
      if (i32(i * kThreadItems) < left) action(thread + i, row + i * kThreadItems);
    }
  }
}

__device__ inline Subarray subarray_at(const SegmentedParams& p, u64 index, u64 count) {
  if (index >= count) return {0};
  if (p.counters) return {lists_with(p, p.size_class)[p.first_subarray + index]};
  const Offsets offsets = {p.offsets, p.offset_width};
  return Subarray::of(offsets[index], u32(offsets[index + 1] - offsets[index]), kInput);
}

extern "C" __global__ void __launch_bounds__(640, 1) sort_medium(const SegmentedParams p) {
  // `shared_bytes` in `segmented/cuda/classes.rs` measures this.
  extern __shared__ uint4 dynamic[];
  Subarray* remainders = reinterpret_cast<Subarray*>(dynamic);
  u16* sources = reinterpret_cast<u16*>(remainders + blockDim.x);
  Key* keys = reinterpret_cast<Key*>(sources + Team<Key>::source_index(blockDim.x * kThreadItems));
  uint4* buffer = reinterpret_cast<uint4*>(p.overlays_keys ? keys : keys + padded(blockDim.x * kThreadItems));

  const u32 threads = 1u << p.size_class >> 5, teams = max(kWarp / threads, 1u);
  const u64 count = p.counters ? p.counters[p.size_class] - p.first_subarray : p.segments;
  for (u64 first = u64(blockIdx.x) * teams; first < count; first += u64(gridDim.x) * teams) {
    const Subarray subarray = subarray_at(p, first + threadIdx.x / threads, count);
    const Validity validity = {subarray.location() == kInput ? p.validity : nullptr, p.first_bit, subarray.start()};
    const Team<Key> team =
        {keys, sources, buffer, KeyOrder<Key>(p.order), validity, bool(p.nulls_first), threads, subarray.len()};
    const Values values(p, subarray.location(), kOutput);
    const auto stage_values = [&](u32 offset) {
      values.with_part([&](auto part) {
        auto* parts = reinterpret_cast<decltype(part)*>(buffer) + lane_id();
        for_each_row(remainders, threads, [&](u32 thread, u64 row) {
          values.stage_in(parts + thread * kThreadItems, row, offset);
        });
      });
    };
    const auto source = [&](u32 thread) { return sources[Team<Key>::source_index(thread * kThreadItems) + lane_id()]; };

    remainders[threadIdx.x] = Subarray::of(subarray.start() + team.first_position(), team.rows_left(), 0);
    __syncwarp();
    const auto stage_keys = [&] {
      const Key* keys_in = keys_from<Key>(p, subarray.location());
      for_each_row(remainders, threads, [&](u32 thread, u64 row) {
        stage(keys + thread * (kThreadItems + 1) + lane_id(), keys_in + row);
      });
    };
    stage_keys();
    // Values wait in the cache while the buffer holds the keys, or serves a team of several warps.
    const bool stages_early = threads <= kWarp && values.bytes && !p.overlays_keys;
    if (stages_early) {
      stage_values(0);
    } else {
      values.warm(subarray.start() + team.first_position(), team.own_rows());
    }
    finish_staging();
    __syncthreads();
    team.sort(p.overlays_keys && threads > kWarp, stage_keys);

    for (u32 offset = 0; offset == 0 || offset < values.bytes; offset += values.part_bytes) {
      if (offset == 0 && !p.only_order) {
        Key* keys_out = keys_to<Key>(p, kOutput);
        for_each_row(remainders, threads, [&](u32 thread, u64 row) { keys_out[row] = keys[padded(source(thread))]; });
        if (p.overlays_keys) __syncthreads();
      }
      if (values.bytes && (offset || !stages_early)) stage_values(offset);
      finish_staging();
      __syncthreads();
      if (!values.bytes) break;
      values.with_part([&](auto part) {
        const auto* parts = reinterpret_cast<decltype(part)*>(buffer);
        for_each_row(remainders, threads, [&](u32 thread, u64 row) {
          values.store(row, offset, parts[source(thread)]);
        });
      });
      __syncthreads();
    }
  }
}
