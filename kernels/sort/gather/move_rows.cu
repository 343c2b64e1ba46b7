// move_rows: out[i] = values[indices[i]], or in a scatter out[indices[i]] = values[i], for rows of any size.
// A row moves in the widest units that its size and both addresses allow. Blocks stride over tiles of units.
// Each unit of `out` has one writer: a scatter's indices are distinct, or `winners` names one source for each row.
#include "common/warp.cuh"
#include "sort/offsets/offsets.cuh"

// What an index that is not below `limit` does. These are the values of `Move` in Rust.
constexpr u32 kGatherOrZero = 0;
constexpr u32 kScatter = 2;

constexpr u32 kTile = THREADS * ITEMS;

template <typename Unit, bool kWholeRows>
__device__ inline void move_units(const MoveRowsParams& p) {
  const Offsets indices = {p.indices, p.width}, winners = {p.winners, p.winner_width};
  const Unit* values = reinterpret_cast<const Unit*>(p.values);
  Unit* out = reinterpret_cast<Unit*>(p.out);
  const u64 row_units = kWholeRows ? 1 : p.row_bytes / sizeof(Unit), units = p.len * row_units;

  for (u64 first = u64(blockIdx.x) * kTile + threadIdx.x; first < units; first += u64(gridDim.x) * kTile) {
    u64 indexed[ITEMS];
    bool moves[ITEMS];
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      const u64 unit = min(first + i * THREADS, units - 1), row = unit / row_units, index = indices[row];
      indexed[i] = index * row_units + (unit - row * row_units);
      moves[i] = index < p.limit && (!p.winners || winners[index] == row);
    }
    Unit loaded[ITEMS];
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      const u64 unit = first + i * THREADS;
      loaded[i] = moves[i] && unit < units ? values[p.mode == kScatter ? unit : indexed[i]] : Unit{};
    }
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      const u64 unit = first + i * THREADS;
      if (unit < units && (moves[i] || p.mode == kGatherOrZero)) out[p.mode == kScatter ? indexed[i] : unit] = loaded[i];
    }
  }
}

template <typename Unit>
__device__ inline void move_in(const MoveRowsParams& p) {
  p.row_bytes == sizeof(Unit) ? move_units<Unit, true>(p) : move_units<Unit, false>(p);
}

extern "C" __global__ void __launch_bounds__(THREADS) move_rows(const MoveRowsParams p) {
  const u64 alignment = p.row_bytes | reinterpret_cast<u64>(p.values) | reinterpret_cast<u64>(p.out);
  if (alignment % 16 == 0) return move_in<uint4>(p);
  if (alignment % 8 == 0) return move_in<u64>(p);
  if (alignment % 4 == 0) return move_in<u32>(p);
  alignment % 2 == 0 ? move_in<u16>(p) : move_in<u8>(p);
}
