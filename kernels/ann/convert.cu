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

extern "C" __global__ void __launch_bounds__(256) convert(const ConvertParams p) {
  const u64 at = thread_in_grid(), position = at / p.dim;
  if (position >= p.rows) return;
  f32 value = 0;
  with_elements(p.kind, p.values, [&](auto* values) { value = to_float(values[selected(p.ids, position) * p.dim + at % p.dim]); });
  if (!store_value(p.out_kind, p.out, at, value) && p.misfit) atomicMax(p.misfit, ~position);
}
