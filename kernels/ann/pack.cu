// pack: halves byte codes. Of each 32 bytes, the top bits of the first 16 become the high nibbles of 16 new bytes, and
// those of the last 16 their low nibbles. A thread writes four bytes.
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) pack(const PackParams p) {
  const u64 at = thread_in_grid(), first = at / 4 * 8 + at % 4;
  if (at < p.count) p.nibbles[at] = (p.bytes[first] & 0xf0f0f0f0) | (p.bytes[first + 4] >> 4 & 0x0f0f0f0f);
}
