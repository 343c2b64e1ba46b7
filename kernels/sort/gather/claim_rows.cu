// claim_rows: winners[r] becomes the last i with indices[i] == r, by an atomic maximum, so order does not matter.
// Those winners must start at -1, which a launch with `resets` sees to. One thread for each index.
#include "common/ptx.cuh"
#include "common/warp.cuh"
#include "sort/offsets/offsets.cuh"

template <typename Signed, typename Word>
__device__ inline void claim(Word* winner, u64 source, bool resets) {
  if (resets) return store_relaxed(winner, ~Word(0));
  atomicMax(reinterpret_cast<Signed*>(winner), Signed(source));
}

extern "C" __global__ void claim_rows(const ClaimRowsParams p) {
  const u64 source = thread_in_grid();
  const u64 row = source < p.len ? Offsets{p.indices, p.width}[source] : p.limit;
  // Only a warp's last claim on a row can win, and the others would queue at its address.
  const bool is_last = __match_any_sync(kAllLanes, row) >> lane_id() == 1;
  if (row >= p.limit || !is_last) return;
  if (p.winner_width == 8) return claim<i64>(reinterpret_cast<u64*>(p.winners) + row, source, p.resets);
  claim<i32>(reinterpret_cast<u32*>(p.winners) + row, source, p.resets);
}
