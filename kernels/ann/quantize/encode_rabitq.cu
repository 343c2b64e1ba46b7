// encode_rabitq: turns each row's fp16 code into its RaBitQ code and terms. The rows lie list by list, from place `first`.
// A warp serves one row, with a float and a byte for each column in its own shared memory.
#include "ann/quantize/rabitq.cuh"
#include "ann/quantize/rotation.cuh"

// The last list that starts at or before `place`.
__device__ inline u32 list_of(const EncodeRabitqParams& p, u32 place) {
  u32 list = 0;
  for (u32 left = p.lists; left > 1; left -= left / 2) {
    if (p.offsets[list + left / 2] <= place) list += left / 2;
  }
  return list;
}

// Whole warp.
template <typename Term>
__device__ inline f64 sum_over(u32 columns, Term term) {
  f64 sum = 0;
  for (u32 column = lane_id(); column < columns; column += kWarp) sum += term(column);
  return team_sum(sum);
}

extern "C" __global__ void __launch_bounds__(128) encode_rabitq(const EncodeRabitqParams p) {
  extern __shared__ f32 shared[];
  const u64 position = warp_in_grid();
  if (position >= p.rows) return;
  f32* values = shared + warp_in_block() * (p.columns + p.columns / 4);
  u8* levels = reinterpret_cast<u8*>(values + p.columns);
  const u32 list = list_of(p, p.first + u32(position)), planes = 8 / p.bits;
  const u8 *row = p.halves + position * p.half_bytes, *centre = p.centres + u64(list) * p.centre_bytes;
  const auto centre_at = [&](u32 column) { return column < p.dim ? decode(p.centre_encoding, centre, column) : 0.0f; };

  rotate(values, p.columns, [&](u32 column) { return column < p.dim ? decode(kFp16, row, column) - centre_at(column) : 0.0f; });
  const f64 square = sum_over(p.columns, [&](u32 column) { return f64(values[column]) * values[column]; });
  const f32 per_step = square > 0 ? f32(1 / (p.step * sqrt(square / p.columns))) : 0, half = f32(1 << (p.bits - 1));
  for (u32 column = lane_id(); column < p.columns; column += kWarp) {
    levels[column] = u8(fminf(fmaxf(floorf(values[column] * per_step), -half), half - 1) + half);
  }
  const auto along_code = [&](u32 column) { return f64(values[column]) * (f32(levels[column]) + 0.5f - half); };
  const f64 product = sum_over(p.columns, along_code);
  const u32 bits = __float_as_uint(product > 0 ? f32(square / product) : 0.0f);
  const f32 factor = __uint_as_float(((max(bits + 0x8000, list) - list) & 0xffff0000) | list);

  rotate(values, p.columns, centre_at);
  f64 bias = square + 2 * f64(factor) * sum_over(p.columns, along_code);
  if (p.origin) {
    bias -= sum_over(p.dim, [&](u32 column) {
      const f64 value = decode(kFp16, row, column);
      return value * (value + 2 * p.scale * p.origin[column]);
    });
  }
  if (lane_id() == 0) reinterpret_cast<CodeTerms*>(p.terms)[position] = {f32(bias), factor};

  const u32 words = p.columns / 4 / planes;
  for (u32 at = lane_id(); at < words; at += kWarp) {
    u32 word = 0;
    for (u32 plane = 0; plane < planes; plane++) word |= reinterpret_cast<u32*>(levels)[(at / 4 * planes + plane) * 4 + at % 4] << plane * p.bits;
    p.codes[position * words + at] = word;
  }
}
