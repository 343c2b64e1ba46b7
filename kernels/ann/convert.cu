// convert: copies the selected rows as another element type, a thread for each value.
// If `misfit` is given it must be zeroed, and gets the inverted position of the first row that the type cannot hold.
#include "ann/rows.cuh"
#include "common/warp.cuh"

// Returns whether the value fits. A half may round it, but not to infinity.
__device__ inline bool store_value(u32 kind, u8* out, u64 at, f32 value) {
  if (kind == kF32) {
    reinterpret_cast<f32*>(out)[at] = value;
    return true;
  }
  if (kind == kF16) {
    const u16 half = u16(pack_halves(value, 0.0f));
    reinterpret_cast<u16*>(out)[at] = half;
    return isfinite(half_to_float(half)) || !isfinite(value);
  }
  const f32 least = kind == kU8 ? 0.0f : -128.0f, whole = fminf(fmaxf(rintf(value), least), least + 255.0f);
  out[at] = u8(i32(whole));
  return whole == value;
}

// Whether every value is below the least normal half, and some would be rounded. Such a row loses its direction.
template <typename T>
__device__ inline bool is_too_small_for_halves(const T* row, u64 dim) {
  bool is_rounded = false;
  for (u64 column = 0; column < dim; column++) {
    const f32 value = to_float(row[column]);
    if (!(fabsf(value) < 6.103515625e-5f)) return false;
    is_rounded |= half_to_float(u16(pack_halves(value, 0.0f))) != value;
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
    if (p.misfit && p.out_kind == kF16 && at % p.dim == 0) fits &= !is_too_small_for_halves(row, p.dim);
  });
  if (!fits && p.misfit) atomicMax(p.misfit, ~position);
}
