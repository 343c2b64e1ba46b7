// pack: stretches byte codes and halves them. Of each 32 bytes, the top bits of the first 16 become the high nibbles of
// 16 new bytes, and those of the last 16 their low nibbles. A thread writes four bytes.
#include "ann/gap.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) pack(const PackParams p) {
  const u64 at = thread_in_grid(), first = at / 4 * 8 + at % 4;
  if (at >= p.count) return;
  const auto tops = [&](u64 word) { return stretch_bytes(p.bytes[word], p.stretch, 0.0f) & 0xf0f0f0f0; };
  p.nibbles[at] = tops(first) | tops(first + 4) >> 4;
}
