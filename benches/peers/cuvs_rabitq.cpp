// A C entry to cuVS's IVF-RaBitQ, which has no Python binding. cuvs_rabitq.py loads it.
// Arrays are in device memory. Each function returns null, or else its error.
#include <cuvs/neighbors/ivf_rabitq.hpp>
#include <raft/core/resource/cuda_stream.hpp>

#include <chrono>
#include <string>

namespace rabitq = cuvs::neighbors::ivf_rabitq;
using Index = rabitq::index<int64_t>;

// Never freed, like the indexes, as Python's memory pool may go first.
static raft::resources& resources() {
  static auto* resources = new raft::resources;
  return *resources;
}

template <class Call> static const char* error_of(Call call) try {
  call();
  return nullptr;
} catch (const std::exception& error) {
  static std::string text;
  return (text = error.what()).c_str();
}

// Some releases lay the codes out for search only as they load them, so the index goes through `file`, which is not timed.
extern "C" const char* rabitq_build(const float* base, int64_t rows, int64_t dim, int64_t lists, int64_t bits,
                                    const char* file, Index** index, double* seconds) {
  return error_of([&] {
    rabitq::index_params params;
    params.n_lists = lists, params.bits_per_dim = bits, params.kmeans_n_iters = 10;
    const auto start = std::chrono::steady_clock::now();
    Index built = rabitq::build(resources(), params, raft::make_device_matrix_view<const float, int64_t>(base, rows, dim));
    RAFT_CUDA_TRY(cudaDeviceSynchronize());
    *seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    rabitq::serialize(resources(), file, built);
    *index = new Index(resources());
    rabitq::deserialize(resources(), file, *index);
    RAFT_CUDA_TRY(cudaDeviceSynchronize());
  });
}

// It does not wait for the result. `mode` is the number of a `search_mode`.
extern "C" const char* rabitq_search(Index* index, const float* queries, int64_t rows, int64_t k, int64_t probes,
                                     int64_t mode, int64_t* ids, float* distances) {
  return error_of([&] {
    rabitq::search_params params;
    params.n_probes = probes, params.mode = rabitq::search_mode(mode);
    rabitq::search(resources(), params, *index,
                   raft::make_device_matrix_view<const float, int64_t>(queries, rows, index->dim()),
                   raft::make_device_matrix_view<int64_t, int64_t>(ids, rows, k),
                   raft::make_device_matrix_view<float, int64_t>(distances, rows, k));
  });
}
