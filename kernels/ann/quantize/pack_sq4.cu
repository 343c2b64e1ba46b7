// pack_sq4: stretches byte codes and halves them. A thread writes one u32, which stands for eight bytes: as it is, for four
// among the first 16 of each 32, and shifted up by a nibble, for the four that lie 16 further on.
// So the beam search needs no mask. Each nibble trails into the next one's byte, and that one is rounded to allow for it.
#include "ann/quantize/codes.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(256) pack_sq4(const PackSq4Params p) {
  const u64 at = thread_in_grid(), first = at / 4 * 8 + at % 4;
  if (at >= p.count) return;
  const u32 high = stretch_bytes(p.bytes[first], p.stretch), low = stretch_bytes(p.bytes[first + 4], p.stretch);
  u32 word = 0;
  i32 nibble = 0;
#pragma unroll
  for (u32 place = 0; place < 8; place++) {
    const i32 byte = (place % 2 ? high : low) >> place / 2 * 8 & 255;
    nibble = min(max(byte - nibble + 8, 0) / 16, 15);
    word |= u32(nibble) << 4 * place;
  }
  p.sq4_codes[at] = word;
}
