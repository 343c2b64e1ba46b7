// Timing for the C++ peers: the median time between device events, after two runs that warm up.
#pragma once
#include <cuda_runtime.h>

#include <algorithm>
#include <vector>

#include "peer.h"

inline void check(cudaError_t status) {
  if (status != cudaSuccess) fail(std::string("CUDA: ") + cudaGetErrorString(status));
}

// `reset` comes before each run, untimed.
template <class Reset, class Run>
float median_milliseconds(int runs, Reset reset, Run run) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start)), check(cudaEventCreate(&stop));
  std::vector<float> times(runs + 2);
  for (float& time : times) {
    reset();
    check(cudaEventRecord(start)), run(), check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop)), check(cudaEventElapsedTime(&time, start, stop));
  }
  std::sort(times.begin() + 2, times.end());
  return times[2 + runs / 2];
}
