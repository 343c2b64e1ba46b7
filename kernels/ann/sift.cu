// sift: turns each query's beam into `depth` allowed rows, padded, and marks the queries that fell short, which get none.
// A warp serves one query.
#include "ann/sift.cuh"

extern "C" __global__ void __launch_bounds__(128) sift(const SiftParams p) {
  const u64 query = warp_in_grid();
  if (query >= p.query_count) return;
  const Sieve sieve{p.node_rows, p.mask, p.k, p.reach, p.depth};
  u64* out = p.out + query * p.depth;
  const u32 taken = sieve.take([&](u32 at) { return key_id(p.beams[query * p.beam + at]); }, p.beam, out);
  __syncwarp();
  for (u32 at = taken + lane_id(); at < p.depth; at += kWarp) out[at] = kNoKey;
  if (lane_id() == 0) p.fell_short[query] = taken == 0;
}
