// product_biases: the biases under which byte codes score by their product, from the first `words` of each. A thread serves one code.
#include "ann/quantize/codes.cuh"
#include "common/warp.cuh"

extern "C" __global__ void __launch_bounds__(128) product_biases(const ProductBiasesParams p) {
  const u64 at = thread_in_grid();
  if (at >= p.count) return;
  const uint4* code = reinterpret_cast<const uint4*>(p.codes + at * p.code_bytes);
  u32 sum = 0;
  for (u32 word = 0; word < p.words; word++) {
    const uint4 bytes = code[word];
    sum = __dp4a(bytes.x, 0x01010101u, __dp4a(bytes.y, 0x01010101u, __dp4a(bytes.z, 0x01010101u, __dp4a(bytes.w, 0x01010101u, sum))));
  }
  p.biases[at] = kByteZero * (kByteZero / 2 * 16 * p.words - sum);
}
