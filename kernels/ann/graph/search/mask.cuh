// A set of rows, a bit for each.
#pragma once
#include "common/types.cuh"

// A null mask holds every row.
__device__ inline bool in_mask(const u32* mask, u32 row) { return !mask || (mask[row / 32] >> row % 32 & 1); }
