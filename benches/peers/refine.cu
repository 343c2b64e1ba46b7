// refine: the k nearest of each query's `count` candidates, by their true distances. ivf_tuning.py compiles it, in
// place of cuVS's `refine`, which allocates a list for every query. A block serves a query, and a warp a candidate.
// Needs k <= count <= blockDim.x, whole warps, and `count` floats of shared memory. ROW is the type of the rows.
#include <cuda_fp16.h>

using Byte = unsigned char;

extern "C" __global__ void refine(const ROW* base, long long rows, long long dim, const float* queries,
                                  const long long* candidates, long long count, long long k, long long* ids,
                                  float* distances) {
  extern __shared__ float own_distances[];
  const float* query = queries + blockIdx.x * dim;
  candidates += blockIdx.x * count;
  for (int at = threadIdx.x / 32; at < count; at += blockDim.x / 32) {
    // A search that finds too few rows leaves the other ids unwritten.
    const long long row = candidates[at];
    const bool is_row = 0 <= row && row < rows;
    float sum = 0;
    for (int column = threadIdx.x % 32; is_row && column < dim; column += 32) {
      const float value = float(base[row * dim + column]), difference = value - query[column];
      sum += IS_DOT ? -value * query[column] : difference * difference;
    }
    for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) own_distances[at] = is_row ? sum : 3e38f;
  }
  __syncthreads();
  if (threadIdx.x >= count) return;
  const float own = own_distances[threadIdx.x];
  int rank = 0;
  for (int at = 0; at < count; at++) rank += own_distances[at] < own || (own_distances[at] == own && at < int(threadIdx.x));
  if (rank < k) ids[blockIdx.x * k + rank] = candidates[threadIdx.x], distances[blockIdx.x * k + rank] = own;
}
