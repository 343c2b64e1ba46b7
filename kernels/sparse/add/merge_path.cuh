// The merge path of two canonical patterns: each step takes an entry of A, an entry of B, or the end
// of a row. Equal cuts of that path are equal work, however the entries are spread over the rows.
#pragma once
#include "common/warp.cuh"

// As in `add/merge_path.rs`. An odd number of steps keeps the lanes in different banks, and leaves a tile's masks room
// to move up by 31 bits.
constexpr u32 kLaneSteps = 31;
constexpr u32 kTileSteps = kWarp * kLaneSteps;

// How many entries of each operand, and how many ends of rows, lie before a point of the path.
template <typename Count>
struct Cut {
  Count a, b, row;

  __device__ Count steps() const { return a + b + row; }
};

__device__ inline Cut<u64> cut_of_tile(const u64* cuts, u64 tile) {
  return {cuts[3 * tile], cuts[3 * tile + 1], cuts[3 * tile + 2]};
}

// The cut after `steps` steps, or one more where it would part two entries with the same place.
// `start_of(row)` is the cut at the start of a row, for rows 0 to `last_row + 1`. The cut must lie within those.
template <typename Count, typename StartOf, typename Index>
__device__ inline Cut<Count> find_cut(Count steps, Count last_row, StartOf start_of, const Index* a, const Index* b) {
  Count row = 0;
  for (Count high = last_row; row < high;) {
    const Count middle = high - (high - row) / 2;
    if (start_of(middle).steps() <= steps) {
      row = middle;
    } else {
      high = middle - 1;
    }
  }
  const Cut<Count> start = start_of(row), end = start_of(row + 1);
  const Count both = steps - row;
  Count i = max(start.a, both - min(both, end.b));
  for (Count high = min(end.a, both - start.b); i < high;) {
    const Count middle = i + (high - i) / 2;
    if (a[middle] <= b[both - 1 - middle]) {
      i = middle + 1;
    } else {
      high = middle;
    }
  }
  const Count j = both - i;
  return {i, j + (i > start.a && j < end.b && a[i - 1] == b[j]), row};
}
