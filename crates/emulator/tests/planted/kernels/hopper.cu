// Faults in a pipeline of bulk copies and warpgroup products. Each kernel has 128 threads, and a map of 128 x 128 bytes.
#include "common/hopper.cuh"

constexpr u32 kTileBytes = 128 * 128;
extern __shared__ __align__(1024) u8 memory[];

struct Stage {
  u32 tile = shared_address(memory), full = tile + kTileBytes, empty = full + 8;
  i32 sums[64] = {};

  __device__ Stage(bool fences = true) {
    if (threadIdx.x == 0) init_barrier(full, 1), init_barrier(empty, 128);
    if (fences) fence_async_proxy();
    __syncthreads();
  }

  __device__ void fill(const TensorMap* map, u32 bytes = kTileBytes) {
    if (threadIdx.x == 0) arrive_expecting(full, bytes), copy_tile(tile, *map, 0, 0, full);
  }

  __device__ void issue() { multiply_tiles(sums, tile_descriptor(tile), tile_descriptor(tile)); }
  __device__ void multiply() { begin_products(), issue(), commit_products(), wait_for_products(); }
};

extern "C" __global__ void bulk_copy_not_waited_for(const TensorMap* map, u32* out) {
  Stage stage;
  stage.fill(map);
  __syncthreads();
  if (!BUG) wait_for_phase(stage.full, 0);
  out[threadIdx.x] = memory[threadIdx.x];  // <- bulk_copy_not_waited_for
}

extern "C" __global__ void too_many_bytes_expected(const TensorMap* map, u32*) {
  Stage stage;
  stage.fill(map, kTileBytes + 16 * BUG);
  wait_for_phase(stage.full, 0);
}

extern "C" __global__ void too_few_bytes_expected(const TensorMap* map, u32*) {
  Stage stage;
  stage.fill(map, kTileBytes - 16 * BUG);
  wait_for_phase(stage.full, 0);
}

extern "C" __global__ void barrier_not_fenced(const TensorMap* map, u32*) {
  Stage stage(!BUG);
  stage.fill(map);
  wait_for_phase(stage.full, 0);
}

extern "C" __global__ void tile_not_fenced(const TensorMap*, u32*) {
  Stage stage;
  for (u32 i = 0; i < 8; i++) reinterpret_cast<uint4*>(memory)[8 * threadIdx.x + i] = make_uint4(1, 2, 3, 4);  // <- tile_not_fenced
  if (!BUG) fence_async_proxy();
  __syncthreads();
  stage.multiply();
}

extern "C" __global__ void stage_released_before_its_product(const TensorMap* map, u32*) {
  Stage stage;
  stage.fill(map);
  wait_for_phase(stage.full, 0);
  begin_products(), stage.issue(), commit_products();
  if (BUG) arrive(stage.empty);
  wait_for_products();
  if (!BUG) arrive(stage.empty);
  wait_for_phase(stage.empty, 0);
  stage.fill(map);
  wait_for_phase(stage.full, 1);
}

extern "C" __global__ void product_not_begun(const TensorMap* map, u32*) {
  Stage stage;
  stage.fill(map), wait_for_phase(stage.full, 0);
  if (!BUG) begin_products();
  stage.issue(), commit_products(), wait_for_products();
}

extern "C" __global__ void product_not_committed(const TensorMap* map, u32*) {
  Stage stage;
  stage.fill(map), wait_for_phase(stage.full, 0);
  begin_products(), stage.issue();
  if (!BUG) commit_products();
  wait_for_products();
}

extern "C" __global__ void product_not_waited_for(const TensorMap* map, u32*) {
  Stage stage;
  stage.fill(map), wait_for_phase(stage.full, 0);
  begin_products(), stage.issue(), commit_products();
  if (!BUG) wait_for_products();
}

extern "C" __global__ void sums_changed_in_flight(const TensorMap* map, u32*) {
  Stage stage;
  stage.fill(map), wait_for_phase(stage.full, 0);
  begin_products(), stage.issue(), commit_products();
  if (BUG) stage.sums[5] = 0;
  wait_for_products();
}

extern "C" __global__ void part_of_a_warpgroup(const TensorMap* map, u32*) {
  Stage stage;
  stage.fill(map), wait_for_phase(stage.full, 0);
  if (!BUG || threadIdx.x < 96) stage.multiply();
}
