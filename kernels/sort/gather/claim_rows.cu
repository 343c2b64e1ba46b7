// claim_rows: winners[r] becomes the last i with indices[i] == r, by an atomic maximum, so order does not matter.
// Those winners must start at -1, which a launch with `resets` sees to. One block for each tile.
// The last sources go first, so that the others, where they name the same rows, mostly see that they have lost and do
// not queue at those addresses.
#include "common/ptx.cuh"
#include "common/warp.cuh"
#include "sort/offsets/offsets.cuh"

template <typename Signed, typename Word>
__device__ inline void claim(const ClaimRowsParams& p) {
  const Offsets indices = {p.indices, p.width};
  Word* winners = reinterpret_cast<Word*>(p.winners);
  const u64 first = u64(gridDim.x - 1 - blockIdx.x) * (THREADS * ITEMS) + threadIdx.x;
  u64 rows[ITEMS];
  Signed seen[ITEMS];
#pragma unroll
  for (u32 i = 0; i < ITEMS; ++i) rows[i] = first + i * THREADS < p.len ? indices[first + i * THREADS] : p.limit;
#pragma unroll
  for (u32 i = 0; i < ITEMS; ++i) seen[i] = rows[i] < p.limit && !p.resets ? load_relaxed(winners + rows[i]) : 0;
#pragma unroll
  for (u32 i = 0; i < ITEMS; ++i) {
    if (rows[i] >= p.limit) continue;
    const Signed source = Signed(first + i * THREADS);
    if (p.resets) {
      store_relaxed(winners + rows[i], ~Word(0));
    } else if (source > seen[i]) {
      atomicMax(reinterpret_cast<Signed*>(winners) + rows[i], source);
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) claim_rows(const ClaimRowsParams p) {
  p.winner_width == 8 ? claim<i64, u64>(p) : claim<i32, u32>(p);
}
