// A C entry to cuVS's sparse pairwise distance, which has no Python binding. cuvs_distances.py loads it.
#include <cuvs/distance/distance.hpp>
#include <raft/core/device_csr_matrix.hpp>
#include <raft/core/resource/cuda_stream.hpp>

// All the distances between the rows of one matrix. Every pointer is to device memory.
extern "C" void pairwise(int* offsets, int* columns, float* values, float* out, int rows, int width, int entries,
                         int metric) {
  static raft::resources resources;
  auto structure = raft::make_device_compressed_structure_view<int, int, int>(offsets, columns, rows, width, entries);
  auto matrix = raft::make_device_csr_matrix_view<const float>(values, structure);
  cuvs::distance::pairwise_distance(resources, matrix, matrix,
                                    raft::make_device_matrix_view<float, int>(out, rows, rows),
                                    static_cast<cuvs::distance::DistanceType>(metric));
  raft::resource::sync_stream(resources);
}
