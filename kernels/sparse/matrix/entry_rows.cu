// entry_rows: the row of each entry of a valid pattern. One warp for each run of entries, with its own shared memory.
#include "sparse/matrix/entry_rows.cuh"

using Index = INDEX;
constexpr u32 kWarps = 8;
constexpr u32 kItems = 16;

extern "C" __global__ void __launch_bounds__(kWarps * kWarp) entry_rows(const EntryRowsParams p) {
  __shared__ Index heads[kWarps][kItems * kWarp];
  const u64 run = warp_in_grid(), first = run * kItems * kWarp;
  if (first >= p.entries) return;
  Index rows[kItems];
  const auto indices = [](const u8* bytes) { return reinterpret_cast<const Index*>(bytes); };
  find_entry_rows(indices(p.offsets), indices(p.run_rows), run, heads[warp_in_block()], rows);
#pragma unroll
  for (u32 i = 0; i < kItems; ++i) {
    const u64 entry = first + i * kWarp + lane_id();
    if (entry < p.entries) reinterpret_cast<Index*>(p.out)[entry] = rows[i];
  }
}
