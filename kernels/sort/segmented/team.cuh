// Finds the stable order of keys in shared memory, with a team of threads for each subarray.
// A key's distance from the least of its subarray is cut to the top bits that fit in one word with its position, and
// the network sorts those words. Neighbours whose cut keys tie are then exchanged until their whole keys are in order.
// Where that would take long, the network sorts the whole keys instead, a digit at a time from the lowest.
// A padding word is all ones. No row has its position, which is the highest, so it loses whatever the keys.
#pragma once
#include "sort/columns/order.cuh"
#include "sort/segmented/network.cuh"
#include "sort/segmented/validity.cuh"
#include "sort/segmented/work.cuh"

constexpr u32 kPadding = ~0u;

// Thread t has the slots from `t * kThreadItems` on, and a team's slots hold its subarray in order.
template <typename Key>
struct Team {
  const Key* keys;  // By padded slot.
  u16* sources;     // By `source_index`: the slot whose key belongs here.
  uint4* buffer;    // For the network.
  KeyOrder<Key> order;
  Validity validity;  // From the start of the subarray.
  bool nulls_first;
  u32 threads;
  u32 len;

  __device__ static u32 source_index(u32 slot) { return slot + slot / kThreadItems * 2; }
  __device__ u32 position_mask() const { return threads * kThreadItems - 1; }
  __device__ u32 position_bits() const { return __popc(position_mask()); }
  __device__ u32 digit_bits() const { return 32 - position_bits() - bool(validity.bytes); }
  __device__ u32 first_position() const { return threadIdx.x * kThreadItems & position_mask(); }
  __device__ u32 first_slot() const { return threadIdx.x * kThreadItems & ~position_mask(); }
  __device__ u32 rows_left() const { return len - min(len, first_position()); }
  __device__ u32 own_rows() const { return min(rows_left(), kThreadItems); }
  __device__ u32 busy() const { return threads > kWarp ? (len + 1023) / 1024 * kWarp : kWarp; }
  __device__ bool is_valid(u32 slot) const { return validity[slot & position_mask()]; }
  __device__ u32 top_bit(bool is_valid) const { return validity.bytes && is_valid == nulls_first ? 1u << 31 : 0; }

  // Every thread must call this, after a barrier that follows the keys. It ends with a barrier.
  // If the buffer `overlays_keys`, each pass of the network destroys them, and `stage_keys` fetches them again.
  template <typename StageKeys>
  __device__ void sort(bool overlays_keys, StageKeys stage_keys) const {
    ThreadItems words;
    Key least;
    const u32 range_bits = pack_top_bits(words, least);
#pragma unroll 1
    for (u32 pass = 0;; ++pass) {
      if (overlays_keys) __syncthreads();
      sort_team(words, threads, busy(), buffer);
      if (overlays_keys) stage_keys();
      const u32 next = __shfl_down_sync(kAllLanes, words[0], 1);
      const u32 ties = pass == 0 && range_bits > digit_bits() ? find_ties(words, next) : 0;
      if (pass) follow_sources(words);
      store_sources(words);
      if (overlays_keys) finish_staging();
      if (pass == 0 && (!__syncthreads_or(ties) || settle(ties))) return;
      // Equal keys are in order already, and each pass keeps them so.
      if (!__syncthreads_or(pass * digit_bits() < range_bits)) return;
      pack_digit(words, least, pass * digit_bits());
    }
  }

  // Returns the bits that the distances from `least` need.
  __device__ u32 pack_top_bits(ThreadItems& words, Key& least) const {
    const u32 rows = low_bits(own_rows()), valid = validity.bits(first_position(), own_rows());
    const Key* own = keys + padded(threadIdx.x * kThreadItems);
    // Wide ranks would not fit in the registers, and are made twice.
    const auto rank = [&](u32 i) { return sizeof(Key) > 4 ? order.rank(own[i]) : Key(words[i]); };
    if constexpr (sizeof(Key) <= 4) {
#pragma unroll
      for (u32 i = 0; i < kThreadItems; ++i) {
        words[i] = rows >> i & 1 ? Key(own[i] ^ (order.only_flips() ? order.flip : 0)) : 0;
      }
      if (!order.only_flips()) {
#pragma unroll
        for (u32 i = 0; i < kThreadItems; ++i) words[i] = order.rank(Key(words[i]));
      }
    }
    Key most = 0;
    least = Key(~Key(0));
#pragma unroll
    for (u32 i = 0; i < kThreadItems; ++i) {
      if (valid >> i & 1) least = min(least, rank(i)), most = max(most, rank(i));
    }
    share_extremes(least, most);

    const u32 range_bits = most > least ? 64 - __clzll(Key(most - least)) : 0;
    const u32 shift = range_bits - min(range_bits, digit_bits());
    const u32 scale = position_mask() + 1, first = top_bit(true) + first_position();
#pragma unroll
    for (u32 i = 0; i < kThreadItems; ++i) {
      words[i] = valid >> i & 1 ? u32(Key(rank(i) - least) >> shift) * scale + first + i : kPadding;
    }
    if (valid != rows) {
#pragma unroll
      for (u32 i = 0; i < kThreadItems; ++i) {
        if ((rows & ~valid) >> i & 1) words[i] = top_bit(false) + first_position() + i;
      }
    }
    return range_bits;
  }

  __device__ void share_extremes(Key& least, Key& most) const {
    for (u32 step = min(threads, kWarp) / 2; step; step /= 2) {
      least = min(least, Key(__shfl_xor_sync(kAllLanes, least, step)));
      most = max(most, Key(__shfl_xor_sync(kAllLanes, most, step)));
    }
    if (threads <= kWarp) return;
    Key* extremes = reinterpret_cast<Key*>(sources);
    if (lane_id() == 0) extremes[2 * warp_in_block()] = least, extremes[2 * warp_in_block() + 1] = most;
    __syncthreads();
    for (u32 warp = 0; warp < busy() / kWarp; ++warp) {
      least = min(least, extremes[2 * warp]), most = max(most, extremes[2 * warp + 1]);
    }
    __syncthreads();
  }

  // A bit for each of this thread's rows that may belong after the next row. A warp's last row always may.
  __device__ u32 find_ties(const ThreadItems& words, u32 next) const {
    u32 ties = lane_id() == kWarp - 1 ? 1u << (kThreadItems - 1) : 0;
#pragma unroll
    for (u32 i = 0; i < kThreadItems; ++i) {
      if ((words[i] ^ (i + 1 < kThreadItems ? words[(i + 1) % kThreadItems] : next)) <= position_mask()) {
        ties |= 1u << i;
      }
    }
    return ties & low_bits(min(len - min(len, first_position() + 1), kThreadItems));
  }

  __device__ void store_sources(const ThreadItems& words) const {
    u32* pairs = reinterpret_cast<u32*>(sources + source_index(threadIdx.x * kThreadItems));
#pragma unroll
    for (u32 i = 0; i < kThreadItems / 2; ++i) {
      pairs[i] = (__byte_perm(words[2 * i], words[2 * i + 1], 0x5410) & position_mask() * 0x10001) | first_slot() * 0x10001;
    }
  }

  // Odd-even transposition among the ties, with a barrier between the two sets of pairs. Returns whether it finished.
  __device__ bool settle(u32 ties) const {
    constexpr u32 kMostRounds = 8, kCrowded = 28;
    const auto exchange = [&](u32 pairs) {
      bool changed = false;
      for (; pairs; pairs &= pairs - 1) {
        const u32 slot = threadIdx.x * kThreadItems + __ffs(pairs) - 1;
        u16 &low = sources[source_index(slot)], &high = sources[source_index(slot + 1)];
        const u16 a = low, b = high;
        const Key first = keys[padded(a)], second = keys[padded(b)];
        if (first == second || order.rank(first) <= order.rank(second) || !is_valid(a) || !is_valid(b)) continue;
        low = b, high = a, changed = true;
      }
      return changed;
    };
    for (u32 round = 0; round < kMostRounds; ++round) {
      bool changed = exchange(ties & 0x55555555);
      __syncthreads();
      changed |= exchange(ties & 0xaaaaaaaa);
      if (!__syncthreads_or(changed)) return true;
      if (round == 0 && __syncthreads_or(changed && __popc(ties) >= kCrowded)) break;
    }
    return false;
  }

  __device__ u16* own_sources() const { return sources + source_index(threadIdx.x * kThreadItems); }

  // The nulls have reached their end, where a digit of all zeros or all ones keeps them.
  __device__ void pack_digit(ThreadItems& words, Key least, u32 shift) const {
    u32 valid = low_bits(own_rows());
    if (validity.bytes) {
#pragma unroll 1
      for (u32 i = 0; i < own_rows(); ++i) valid ^= u32(!is_valid(own_sources()[i])) << i;
    }
    const u32 rows = low_bits(own_rows()), mask = low_bits(digit_bits());
#pragma unroll
    for (u32 i = 0; i < kThreadItems; ++i) {
      const Key key = valid >> i & 1 ? keys[padded(own_sources()[i])] : 0;
      const u32 digit = valid >> i & 1 ? u32(Key(order.rank(key) - least) >> shift) & mask : nulls_first ? 0 : mask;
      words[i] = rows >> i & 1 ? (digit << position_bits()) + first_position() + i : kPadding;
    }
  }

  // Turns positions in the last order into positions in the first. It ends with a barrier.
  __device__ void follow_sources(ThreadItems& words) const {
#pragma unroll
    for (u32 i = 0; i < kThreadItems; ++i) {
      if (i < own_rows()) words[i] = sources[source_index(first_slot() + (words[i] & position_mask()))];
    }
    __syncthreads();
  }
};
