// The kernels of the founding cases, cut down to their faults.
#include "common/types.cuh"

// A sparse row in shared memory: its columns, then its values.
extern "C" __global__ void doubles_after_ints(u64 length, u32* out) {
  extern __shared__ u32 columns[];
  f64* values = reinterpret_cast<f64*>(columns + (BUG ? length : (length + 1) / 2 * 2));
  if (threadIdx.x < length) columns[threadIdx.x] = threadIdx.x, values[threadIdx.x] = 0.5;  // <- doubles_after_ints
  __syncthreads();
  if (threadIdx.x == 0) *out = columns[length - 1] + u32(2 * values[length - 1]);
}

// The numeric phase of a sparse add: `slots` says where each entry goes, and duplicates share one.
extern "C" __global__ void sums_not_cleared(const u32* slots, const u32* values, u32* sums) {
  if (!BUG && threadIdx.x < 2) sums[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(sums + slots[threadIdx.x], values[threadIdx.x]);  // <- sums_not_cleared
}

// Sorts a short list of booleans in a padded tile, and gathers by the order. Padding has the largest key, as `true` does.
extern "C" __global__ void padding_sorts_in(const u32* keys, u64 length, u32* out) {
  __shared__ u32 padded[8], order[8];
  const u32 me = threadIdx.x;
  padded[me] = me < length ? keys[me] : 1;
  __syncthreads();
  u32 rank = 0;
  for (u32 other = 0; other < 8; other++) rank += padded[other] < padded[me] || (padded[other] == padded[me] && (BUG ? other > me : other < me));
  order[rank] = me;
  __syncthreads();
  if (me < length) out[me] = keys[order[me]];  // <- padding_sorts_in
}

// Removes zeroes in place. A tile's output may cover earlier tiles' input, so each announces its count only once it has
// loaded. `state` is a ticket, and then 1 more than the count up to the end of each tile.
extern "C" __global__ void announced_before_loading(u32* rows, u32* state) {
  __shared__ u32 tile, before;
  if (threadIdx.x == 0) tile = atomicAdd(state, 1);
  __syncthreads();
  const u32* row = rows + 2 * (tile * 32 + threadIdx.x);
  const u32 key = row[0], kept = __ballot_sync(~0u, key);
  u32 payload = BUG ? 0 : row[1];
  __syncthreads();
  if (threadIdx.x == 0) {
    u32 seen = 1;
    while (tile && !(seen = atomicOr(state + tile, 0))) {}
    __threadfence();
    atomicExch(state + tile + 1, seen + __popc(kept));
    before = seen - 1;
  }
  if (BUG) payload = row[1];  // <- announced_before_loading
  __syncthreads();
  u32* to = rows + 2 * (before + __popc(kept & ((1u << threadIdx.x) - 1)));
  if (key) to[0] = key, to[1] = payload;  // <- announced_before_loading
}
