// radix_sweep: every pass of a radix sort, but for those in which all keys have one digit. Needs `state` zeroed, and
//   then filled by digit_histogram.
// Rows go back and forth between `out` and `spare`, and end in `out`. They start in `keys` and `values`; null `values`
//   stand for each row's position, and null `keys` for a sort in place, which ends with a copy if its passes are odd.
//   If it skips low digits, as prefixes.cuh has it, the rows end in `spare`.
// Progress: an atomic ticket hands out the tiles of the first step, then of the second, and so on. A block works on its
//   tickets in order and waits only for lower ones, which blocks that have started hold.
// Ordering: a block releases its writes when it adds its tiles to `finished_tiles`, and starts a step only when it has
//   acquired a count that covers all earlier steps. For the tiles of one step, see look_back.cuh.
#include "sort/radix/onesweep.cuh"
#include "sort/radix/prefixes.cuh"

// Every thread must call this. Sets a bit in `s.varying_passes` for each pass in which the keys differ.
__device__ inline void find_varying_passes(Storage& s, const RadixSweepParams& p) {
  if (threadIdx.x == 0) s.varying_passes = 0;
  __syncthreads();
  u32 varying = 0;
#pragma unroll
  for (u32 pass = 0; pass < sizeof(Key); ++pass) {
    const u64 count = threadIdx.x < kDigits && pass < passes_for(p.key_bits) ? State{p}.count(pass) : 0;
    if (count != 0 && count != p.len) varying |= 1u << pass;
  }
  varying = __reduce_or_sync(kAllLanes, varying);
  if (lane_id() == 0) atomicOr(&s.varying_passes, varying);
  __syncthreads();
}

// Every thread must call this. Takes the low digits that are best left to the runs out of `s.varying_passes`.
__device__ inline void skip_low_digits(Storage& s, const RadixSweepParams& p) {
  if (threadIdx.x == 0) {
    s.skipped_digits = p.prefixes_at ? digits_to_skip(p, s.varying_passes) : 0;
    s.varying_passes &= ~0u << s.skipped_digits;
    if (blockIdx.x == 0 && s.skipped_digits) Prefixes::of(p).skipped_digits = s.skipped_digits;
  }
  __syncthreads();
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
__device__ inline void copy_tile(const RadixSweepParams& p, Storage& s, u32 tile) {
  const Step& step = s.step;
  const bool is_full = tile < p.full_tiles;
  const u64 first = (is_full ? u64(tile) * kTile : first_row_of_short(p, tile)) + threadIdx.x;
  const u32 items = is_full ? kFullItems : u32(min((p.len + kThreads - 1 - first) / kThreads, u64(kShortItems)));
  if (step.writes_keys) copy_items(step.keys_in(p) + first, step.keys_out(p) + first, items);
  if (kHasValues && !step.values_in(p)) {
#pragma unroll 1
    for (u64 row = first; row < first + items * kThreads; row += kThreads) store_value(step.values_out(p), p.value_width, row, row);
  } else if (kHasValues) {
    with_width(p.value_width, [&](auto zero) {
      using Stored = decltype(zero);
      const Stored* values = reinterpret_cast<const Stored*>(step.values_in(p));
      copy_items(values + first, reinterpret_cast<Stored*>(step.values_out(p)) + first, items);
    });
  }
  __syncthreads();
  if (threadIdx.x == 0) s.ticket = take_ticket(p);
  __syncthreads();
}

// The last of all steps ends in `out`, and those before it alternate.
__device__ inline Step step_of(const RadixSweepParams& p, u32 number, u32 steps, u32 pass) {
  const bool reads_input = number == 0 && p.keys, ends_in_out = (steps - number) % 2 == 1;
  const bool writes_keys = p.keeps_keys || number + 1 < steps;
  const Digit<Key> digit(KeyOrder<Key>(p.order), pass, p.key_bits);
  return {number, number * p.tiles, digit, reads_input, ends_in_out, writes_keys};
}

// Every thread must call this. Waits for the earlier steps of the block's ticket, and sets up its own.
// Returns false if there is none.
__device__ inline bool begin_step(const RadixSweepParams& p, Storage& s) {
  // The sort of the runs is one more step, which later kernels take.
  const u32 later_steps = s.skipped() != 0, passes = __popc(s.varying_passes) + later_steps;
  const u32 steps = p.keys ? max(passes, 1u) : passes + passes % 2;
  const u32 number = s.ticket / p.tiles;
  if (number + later_steps >= steps) return false;
  u32 passes_left = s.varying_passes;
  for (u32 i = 0; i < number; ++i) passes_left &= passes_left - 1;
  const u32 pass = passes_left ? __ffs(passes_left) - 1 : 0;
  const u64 count = threadIdx.x < kDigits && passes_left ? State{p}.count(pass) : 0;
  const u64 digit_start = block_exclusive_sum(count, s.warp_totals).before;
  if (threadIdx.x < kDigits) s.digit_starts[threadIdx.x] = digit_start;
  if (threadIdx.x == 0) {
    s.step = step_of(p, number, steps, pass);
    while (number != 0 && load_acquire(State{p}.finished_tiles()) < number * p.tiles) {}
  }
  __syncthreads();
  return true;
}

extern "C" __global__ void __launch_bounds__(kThreads, BLOCKS) radix_sweep(const RadixSweepParams p) {
  extern __shared__ uint4 shared[];
  Storage& s = *reinterpret_cast<Storage*>(shared);
  if (threadIdx.x == kThreads - 1) s.ticket = take_ticket(p);
  find_varying_passes(s, p);
  if (sizeof(Key) == 8) skip_low_digits(s, p);

  while (begin_step(p, s)) {
    const auto tile = [&] { return s.ticket - s.step.first_ticket; };
    u32 finished = 0;
    if (s.step.number >= __popc(s.varying_passes)) {
      for (; tile() < p.tiles; ++finished) copy_tile(p, s, tile());
    }
    if (tile() < p.full_tiles) finished = sort_tiles<true>(p, s, p.full_tiles);
    __syncthreads();
    if (tile() < p.tiles) finished += sort_tiles<false>(p, s, p.tiles);
    __syncthreads();
    if (threadIdx.x == 0) {
      fence();
      atomicAdd(State{p}.finished_tiles(), u64(finished));
    }
  }
}
