// unpack_bits: a byte of 0 or 1 for each bit. One thread for each bit.
#include "sort/columns/bitmap.cuh"

extern "C" __global__ void unpack_bits(const UnpackBitsParams p) {
  const u64 i = thread_in_grid();
  if (i < p.len) p.bytes[i] = bit_at(p.bits, p.first_bit, i);
}
