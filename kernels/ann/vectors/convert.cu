// convert: copies the selected rows as another element type, a thread for each value.
// If `misfit` is given it must be zeroed, and gets the inverted position of the first row that the type cannot hold.
#include "ann/vectors/rows.cuh"
#include "common/warp.cuh"

// To the nearest, with ties to even. A NaN stays one.
__device__ inline BFloat to_bfloat(f32 value) {
  const u32 bits = __float_as_uint(value);
  return {u16(value == value ? (bits + 0x7fff + (bits >> 16 & 1)) >> 16 : bits >> 16 | 0x40)};
}

// The value as one of the two 16-bit types holds it.
__device__ inline f32 rounded(u32 kind, f32 value) {
  return kind == kF16 ? half_to_float(u16(pack_halves(value, 0.0f))) : to_float(to_bfloat(value));
}

// Returns whether the value fits. A 16-bit type may round it, but not to infinity.
__device__ inline bool store_value(u32 kind, u8* out, u64 at, f32 value) {
  if (kind == kF32) {
    reinterpret_cast<f32*>(out)[at] = value;
    return true;
  }
  if (kind == kF16 || kind == kBF16) {
    reinterpret_cast<u16*>(out)[at] = kind == kF16 ? u16(pack_halves(value, 0.0f)) : to_bfloat(value).bits;
    return isfinite(rounded(kind, value)) || !isfinite(value);
  }
  const f32 least = kind == kU8 ? 0.0f : -128.0f, whole = fminf(fmaxf(rintf(value), least), least + 255.0f);
  out[at] = u8(i32(whole));
  return whole == value;
}

// Whether every value is below the type's least normal one, and some would be rounded. Such a row loses its direction.
template <typename T>
__device__ inline bool is_too_small(u32 kind, const T* row, u64 dim) {
  const f32 least_normal = kind == kF16 ? 0x1p-14f : 0x1p-126f;
  bool is_rounded = false;
  for (u64 column = 0; column < dim; column++) {
    const f32 value = to_float(row[column]);
    if (!(fabsf(value) < least_normal)) return false;
    is_rounded |= rounded(kind, value) != value;
  }
  return is_rounded;
}

extern "C" __global__ void __launch_bounds__(256) convert(const ConvertParams p) {
  const u64 at = thread_in_grid(), position = at / p.dim;
  if (position >= p.rows) return;
  bool fits = true;
  with_elements(p.kind, p.values, [&](auto* values) {
    const auto* row = values + selected(p.ids, position) * p.dim;
    fits = store_value(p.out_kind, p.out, at, to_float(row[at % p.dim]));
    const bool rounds = p.out_kind == kF16 || p.out_kind == kBF16;
    if (p.misfit && rounds && at % p.dim == 0) fits &= !is_too_small(p.out_kind, row, p.dim);
  });
  if (!fits && p.misfit) atomicMax(p.misfit, ~position);
}
