// A tile is as many adjacent cells of one row of the product as a warp can sum in its shared memory.
#pragma once
#include "common/types.cuh"

// A tile's number in its row takes the low bits of a word, and the row the rest.
constexpr u32 kTileBits = 24;
