// Reading the caller's vectors, whose element type is a run-time value.
#pragma once
#include "common/ptx.cuh"

enum ElementKind : u32 { kF32, kF16, kU8, kI8, kBF16 };
enum Metric : u32 { kL2, kCosine, kDot, kHamming };

// The high half of an f32.
struct BFloat {
  u16 bits;
};

// Calls `body` with the values as a typed pointer.
template <typename Body>
__device__ inline void with_elements(u32 kind, const u8* values, Body body) {
  if (kind == kF32) body(reinterpret_cast<const f32*>(values));
  if (kind == kF16) body(reinterpret_cast<const f16*>(values));
  if (kind == kU8) body(values);
  if (kind == kI8) body(reinterpret_cast<const i8*>(values));
  if (kind == kBF16) body(reinterpret_cast<const BFloat*>(values));
}

template <typename T>
__device__ inline f32 to_float(T value) { return f32(value); }
__device__ inline f32 to_float(f16 value) { return half_to_float(value.bits); }
__device__ inline f32 to_float(BFloat value) { return __uint_as_float(u32(value.bits) << 16); }

template <typename T>
struct alignas(4 * sizeof(T)) Quad {
  T at[4];
};

template <typename T>
__device__ inline bool holds_quads(const T* row) { return reinterpret_cast<u64>(row) % sizeof(Quad<T>) == 0; }

// Four values from `column`, a multiple of 4, with zeros past the row's end.
template <typename T>
__device__ inline Quad<f32> load_quad(const T* row, u32 dim, u32 column) {
  Quad<f32> quad;
  if (column + 4 <= dim && holds_quads(row)) {
    const Quad<T> stored = *reinterpret_cast<const Quad<T>*>(row + column);
#pragma unroll
    for (u32 i = 0; i < 4; i++) quad.at[i] = to_float(stored.at[i]);
  } else {
#pragma unroll
    for (u32 i = 0; i < 4; i++) quad.at[i] = column + i < dim ? to_float(row[column + i]) : 0.0f;
  }
  return quad;
}

// The row at `position` of a selection; null `ids` select every row.
__device__ inline u64 selected(const u32* ids, u64 position) { return ids ? ids[position] : position; }
