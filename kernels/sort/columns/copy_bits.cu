// copy_bits: a bitmap that starts at any bit, as one that starts at bit 0. One thread for each word.
#include "sort/columns/bit_runs.cuh"

extern "C" __global__ void copy_bits(const CopyBitsParams p) {
  const u64 first = thread_in_grid() * 32;
  if (first < p.len) p.words[first / 32] = bit_run(p.bits, p.first_bit + first, u32(min(p.len - first, u64(32))));
}
