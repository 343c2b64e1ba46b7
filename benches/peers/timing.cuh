// Timing for the C++ peers: the median time between device events, after two runs that warm up.
#pragma once
#include <cuda_runtime.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "peer.h"

inline void check(cudaError_t status) {
  if (status != cudaSuccess) fail(std::string("CUDA: ") + cudaGetErrorString(status));
}

// `reset` comes before each run, untimed. A slow method stops early: after half a second, and at least three runs.
template <class Reset, class Run>
float median_milliseconds(int runs, Reset reset, Run run) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start)), check(cudaEventCreate(&stop));
  std::vector<float> times;
  for (int at = -2; at < runs && (at < 3 || std::accumulate(times.begin(), times.end(), 0.f) < 500); at++) {
    float time;
    reset();
    check(cudaEventRecord(start)), run(), check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop)), check(cudaEventElapsedTime(&time, start, stop));
    if (at >= 0) times.push_back(time);
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}
