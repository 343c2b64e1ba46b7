// evaluate: the value of the formula `RULE` at each row, and its validity if there are `out_bits`.
// One block for each tile. Tiles are whole words of bits, and share nothing.
#include "sort/compact/rules.cuh"

extern "C" __global__ void __launch_bounds__(kThreads) evaluate(const __grid_constant__ TileParams p) {
  extern __shared__ uint4 shared[];

  const Tile tile(p, shared, blockIdx.x, Arrangement::kStriped);
  tile.stage();
  using Value = decltype(RULE::at(tile, 0).value);
  Value* out = reinterpret_cast<Value*>(p.out_values) + tile.first;
  const u32 valid = tile.flags<RULE::kBatch>([&](i32 row) {
    const auto result = RULE::at(tile, row);
    out[row] = result.value;
    return result.valid;
  });
  if (p.out_bits) tile.store_flags(p.out_bits, valid);
}
