// pack_bits: a bit for each byte, set where the byte is not 0. One thread for each byte.
#include "sort/columns/bitmap.cuh"

extern "C" __global__ void pack_bits(const PackBitsParams p) {
  const u64 i = thread_in_grid();
  store_bits(p.words, i, p.len, i < p.len && p.bytes[i] != 0);
}
