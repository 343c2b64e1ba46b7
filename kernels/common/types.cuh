// Rust's names for the scalar types, so that a parameter struct reads the same on both sides.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using f32 = float;
using f64 = double;

struct f16 {
  u16 bits;
};

// The driver's description of a matrix in global memory, for bulk copies.
struct alignas(64) TensorMap {
  u64 words[16];
};
