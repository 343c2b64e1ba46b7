// Blocks that wait on one another take their tiles from a ticket, so that each waits only on blocks already started.
#pragma once
#include "common/types.cuh"

// Every thread must call this, once. `ticket` starts at zero.
__device__ inline u64 claim_tile(u64* ticket, u64& shared_tile) {
  if (threadIdx.x == 0) shared_tile = atomicAdd(ticket, u64(1));
  __syncthreads();
  return shared_tile;
}
