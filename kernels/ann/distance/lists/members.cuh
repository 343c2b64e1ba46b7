// The codes that a list's positions stand for. `Params` has the fields that `ListScan` in Rust describes.
#pragma once
#include "ann/quantize/rabitq.cuh"

template <typename Params>
struct Members {
  const Params& p;

  __device__ u32 id_at(u32 position) const { return p.members ? p.members[position] : position; }
  __device__ bool is_later(u32 id) const { return id >= p.first_later; }

  __device__ const u8* bytes_of(u32 id) const {
    return (is_later(id) ? p.later_codes : p.codes) + u64(is_later(id) ? id - p.first_later : id) * p.code_bytes;
  }

  __device__ const u32* bias_of(u32 id) const {
    constexpr u64 kWords = Rabitq<ENCODING>::kIs ? 2 : 1;
    return is_later(id) ? p.later_biases + (id - p.first_later) * kWords : p.biases + id * kWords;
  }

  // Of RaBitQ codes.
  __device__ CodeTerms terms_of(u32 id) const { return *reinterpret_cast<const CodeTerms*>(bias_of(id)); }
  __device__ QueryTerms query_terms(u64 query) const { return reinterpret_cast<const QueryTerms*>(p.query_biases)[query]; }
  __device__ f32 to_centre(u64 query, CodeTerms code) const { return p.to_centres[query * p.padded_lists + code.list(p.padded_lists)]; }
};
