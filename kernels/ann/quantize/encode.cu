// encode: turns each selected row into a code and a bias. A warp serves one row.
#include "ann/quantize/encode.cuh"

extern "C" __global__ void __launch_bounds__(256) encode(const EncodeParams p) {
  const u64 position = warp_in_grid();
  if (position >= p.rows) return;
  const Encoder encoder{p.centre,     p.length,           p.lift_square, p.scale,    p.square_weight, p.length_weight,
                      p.blank_bias, p.keep_digits != 0, p.dim,         p.code_dim, p.code_bytes,    p.encoding,
                        p.unpacks_bits != 0, p.peak};
  with_elements(p.kind, p.values, [&](auto* values) {
    const u32 bias = encode_row(encoder, values + selected(p.ids, position) * p.dim, p.codes + position * p.code_bytes);
    if (lane_id() == 0) p.biases[position] = bias;
  });
}
