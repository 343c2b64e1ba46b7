// The codes that a list's positions stand for. `Params` has the fields that `ListScan` in Rust describes.
#pragma once
#include "common/types.cuh"

template <typename Params>
struct Members {
  const Params& p;

  __device__ u32 id_at(u32 position) const { return p.members ? p.members[position] : position; }
  __device__ bool is_later(u32 id) const { return id >= p.first_later; }

  __device__ const u8* bytes_of(u32 id) const {
    return (is_later(id) ? p.later_codes : p.codes) + u64(is_later(id) ? id - p.first_later : id) * p.code_bytes;
  }

  __device__ const u32* bias_of(u32 id) const { return is_later(id) ? p.later_biases + (id - p.first_later) : p.biases + id; }
};
