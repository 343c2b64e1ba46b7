// A sorting network over the registers of a team of threads, for words that are all different.
// One instruction gives each side of a comparison its word, which no sort of wider items can match.
#pragma once
#include "common/warp.cuh"

constexpr u32 kThreadItems = 32;  // The words of one thread.
using ThreadItems = u32[kThreadItems];

__device__ inline void order_pair(u32& low, u32& high) {
  const u32 least = min(low, high);
  high = max(low, high);
  low = least;
}

// Batcher's odd-even merge, of every `kStep`th word in a range whose halves are sorted.
template <u32 kFirst, u32 kLen, u32 kStep>
__device__ inline void merge_odd_even(ThreadItems& words) {
  if constexpr (2 * kStep < kLen) {
    merge_odd_even<kFirst, kLen, 2 * kStep>(words);
    merge_odd_even<kFirst + kStep, kLen, 2 * kStep>(words);
#pragma unroll
    for (u32 i = kFirst + kStep; i + kStep < kFirst + kLen; i += 2 * kStep) order_pair(words[i], words[i + kStep]);
  } else {
    order_pair(words[kFirst], words[kFirst + kStep]);
  }
}

template <u32 kFirst = 0, u32 kLen = kThreadItems>
__device__ inline void thread_sort(ThreadItems& words) {
  if constexpr (kLen > 1) {
    thread_sort<kFirst, kLen / 2>(words);
    thread_sort<kFirst + kLen / 2, kLen / 2>(words);
    merge_odd_even<kFirst, kLen, 1>(words);
  }
}

// The last steps of a bitonic merge.
__device__ inline void thread_merge(ThreadItems& words) {
#pragma unroll
  for (u32 step = kThreadItems / 2; step; step /= 2) {
#pragma unroll
    for (u32 i = 0; i < kThreadItems; ++i) {
      if (!(i & step)) order_pair(words[i], words[i + step]);
    }
  }
}

// Between lanes, the higher of a pair holds its words complemented, so that both keep a minimum. That halves the work of
// the integer unit, which bounds the network: the complements are multiplications, and another unit does those.
struct Polarity {
  u32 complemented = 0;  // Or all ones.

  __device__ void set(ThreadItems& words, u32 higher) {
    const u32 change = complemented ^ (0 - higher);
    complemented ^= change;
#pragma unroll
    for (u32 i = 0; i < kThreadItems; ++i) words[i] = words[i] * (change | 1) + change;
  }
};

// Compares items with the thread `step` away, or with `kMirrored`, with the reversed items of the thread that mirrors
// this one among `2 * step`. The lower thread keeps the lower words.
template <bool kMirrored>
__device__ inline void exchange_in_warp(ThreadItems& words, Polarity& polarity, u32 step) {
  const u32 mask = kMirrored ? 2 * step - 1 : step, all_ones = 0 - blockDim.y;
  polarity.set(words, min(threadIdx.x & step, 1u));
#pragma unroll
  for (u32 i = 0; i < kThreadItems / 2; ++i) {
    const u32 j = kThreadItems - 1 - i;
    const u32 for_i = __shfl_xor_sync(kAllLanes, words[kMirrored ? j : i], mask);
    const u32 for_j = __shfl_xor_sync(kAllLanes, words[kMirrored ? i : j], mask);
    words[i] = min(words[i], all_ones - for_i);
    words[j] = min(words[j], all_ones - for_j);
  }
}

// The same between warps. Threads from `busy` on hold only padding, which is highest and so never moves.
template <bool kMirrored>
__device__ inline void exchange_in_block(ThreadItems& words, u32 step, u32 busy, uint4* buffer) {
  constexpr u32 kQuads = kThreadItems / 4;
  const u32 partner = threadIdx.x ^ (kMirrored ? 2 * step - 1 : step);
  const bool higher = threadIdx.x & step, takes_part = max(partner, threadIdx.x) < busy;
  const auto items_of = [&](u32 thread) { return buffer + thread / kWarp * kWarp * kQuads + thread % kWarp; };
  if (takes_part) {
#pragma unroll
    for (u32 i = 0; i < kQuads; ++i) {
      items_of(threadIdx.x)[i * kWarp] = make_uint4(words[4 * i], words[4 * i + 1], words[4 * i + 2], words[4 * i + 3]);
    }
  }
  __syncthreads();
  const auto keep = [&](auto choose) {
#pragma unroll
    for (u32 i = 0; i < kQuads; ++i) {
      const uint4 quad = items_of(partner)[i * kWarp];
      const u32 others[4] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
      for (u32 j = 0; j < 4; ++j) {
        u32& word = words[kMirrored ? kThreadItems - 1 - (4 * i + j) : 4 * i + j];
        word = choose(word, others[j]);
      }
    }
  };
  if (takes_part && higher) keep([](u32 a, u32 b) { return max(a, b); });
  if (takes_part && !higher) keep([](u32 a, u32 b) { return min(a, b); });
  __syncthreads();
}

// Every thread must call this. Sorts the blocked words of each aligned `team` of threads, a power of two.
// A team wider than a warp is the whole block, of which only the first `busy` threads, whole warps, need exist.
// It also needs a `buffer` for each thread's items.
__device__ inline void sort_team(ThreadItems& words, u32 team, u32 busy, uint4* buffer) {
  // The vote shows the compiler that a warp does not diverge on this.
  const bool is_busy = ballot(threadIdx.x < busy);
  if (is_busy) thread_sort(words);
#pragma unroll 1
  for (u32 half = 1; half < __reduce_min_sync(kAllLanes, min(team, busy)); half *= 2) {
    Polarity polarity;
    if (half >= kWarp) {
      exchange_in_block<true>(words, half, busy, buffer);
#pragma unroll 1
      for (u32 step = half / 2; step >= kWarp; step /= 2) exchange_in_block<false>(words, step, busy, buffer);
    } else if (is_busy) {
      exchange_in_warp<true>(words, polarity, half);
    }
    if (!is_busy) continue;
#pragma unroll 1
    for (u32 step = min(half, kWarp) / 2; step; step /= 2) exchange_in_warp<false>(words, polarity, step);
    polarity.set(words, 0);
    thread_merge(words);
  }
}
