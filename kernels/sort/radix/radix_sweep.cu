// radix_sweep: every pass of a radix sort, but for those in which all keys have one digit. Needs `state` zeroed, and
//   then filled by count_digits.
// Rows go back and forth between `out` and `spare`, and end in `out`. They start in `keys` and `values`; null `values`
//   stand for each row's position, and null `keys` for a sort in place, which ends with a copy if its passes are odd.
// Progress: an atomic ticket hands out the tiles of the first step, then of the second, and so on. A block works on its
//   tickets in order and waits only for lower ones, which blocks that have started hold.
// Ordering: a block releases its writes when it adds its tiles to `finished_tiles`, and starts a step only when it has
//   acquired a count that covers all earlier steps. For the tiles of one step, see look_back.cuh.
#include "sort/radix/tile.cuh"

// Every thread must call this. A bit for each pass in which the keys differ.
__device__ inline u32 find_varying_passes(Storage& s, const RadixSweepParams& p) {
  if (threadIdx.x == 0) s.varying_passes = 0;
  __syncthreads();
  u32 varying = 0;
#pragma unroll
  for (u32 pass = 0; pass < sizeof(Key); ++pass) {
    const u64 count = threadIdx.x < kDigits && pass < passes_for(p.key_bits) ? State{p}.counts(pass)[threadIdx.x] : 0;
    if (count != 0 && count != p.len) varying |= 1u << pass;
  }
  varying = __reduce_or_sync(kAllLanes, varying);
  if (lane_id() == 0) atomicOr(&s.varying_passes, varying);
  __syncthreads();
  return s.varying_passes;
}

template <typename T>
__device__ inline void copy_items(const T* from, T* to, u32 items) {
  constexpr int kBatch = 8;
#pragma unroll 1
  for (int left = items; left > 0; left -= kBatch, from += kBatch * kThreads, to += kBatch * kThreads) {
    T batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) batch[i] = i < left ? from[i * kThreads] : T(0);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (i < left) to[i * kThreads] = batch[i];
    }
  }
}

// Every thread must call this. It leaves the block's next ticket in `s.ticket`.
__device__ inline void copy_tile(Storage& s, const Step& step, u32 tile) {
  const RadixSweepParams& p = step.p;
  const u64 first = u64(tile) * (p.items * kThreads) + threadIdx.x;
  const u32 items = first < p.len ? u32(min((p.len - first + kThreads - 1) / kThreads, u64(p.items))) : 0;
  if (step.writes_keys()) copy_items(step.keys_in() + first, step.keys_out() + first, items);
  if (kHasValues && step.numbers_rows()) {
#pragma unroll 1
    for (u64 row = first; row < first + items * kThreads; row += kThreads) store_value(step.values_out(), p.value_width, row, row);
  } else if (kHasValues) {
    with_width(p.value_width, [&](auto zero) {
      using Stored = decltype(zero);
      const Stored* values = reinterpret_cast<const Stored*>(step.values_in());
      copy_items(values + first, reinterpret_cast<Stored*>(step.values_out()) + first, items);
    });
  }
  __syncthreads();
  if (threadIdx.x == 0) s.ticket = u32(atomicAdd(State{p}.ticket(), u64(1)));
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS) radix_sweep(const RadixSweepParams p) {
  extern __shared__ uint4 shared[];
  Storage& s = *reinterpret_cast<Storage*>(shared);
  const State state = {p};
  if (threadIdx.x == kThreads - 1) s.ticket = u32(atomicAdd(state.ticket(), u64(1)));
  u32 passes_left = find_varying_passes(s, p);
  const u32 passes = __popc(passes_left);
  const u32 steps = p.keys ? max(passes, 1u) : passes + passes % 2;
  const KeyOrder<Key> order(p.order);

  for (Step step = {p, 0, steps}; step.number < steps; ++step.number, passes_left &= passes_left - 1) {
    const u32 first_ticket = step.number * p.tiles;
    if (s.ticket >= first_ticket + p.tiles) continue;
    const u32 pass = passes_left ? __ffs(passes_left) - 1 : 0;
    const u64 count = threadIdx.x < kDigits && passes_left ? state.counts(pass)[threadIdx.x] : 0;
    const u64 digit_start = block_exclusive_sum(count, s.warp_totals).before;
    if (threadIdx.x < kDigits) s.digit_starts[threadIdx.x] = digit_start;
    if (threadIdx.x == 0) {
      s.digit = Digit<Key>(order, pass, p.key_bits);
      while (step.number != 0 && load_acquire(state.finished_tiles()) < first_ticket) {}
    }
    __syncthreads();

    u32 finished = 0;
    for (u32 tile; (tile = s.ticket - first_ticket) < p.tiles; ++finished) {
      if (!passes_left) copy_tile(s, step, tile);
      else if (tile >= p.full_tiles) sort_tile<false, false>(s, step, tile);
      else if (order.only_flips()) sort_tile<true, true>(s, step, tile);
      else sort_tile<true, false>(s, step, tile);
    }
    if (step.is_last()) return;
    __syncthreads();
    if (threadIdx.x == 0) {
      fence();
      atomicAdd(state.finished_tiles(), u64(finished));
    }
  }
}
