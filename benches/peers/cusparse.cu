// Times cuSPARSE: cusparse add A B, or cusparse transpose|times-vector|times-dense|square A
// Outputs and scratch come from a warm pool. The fastest of cuSPARSE's algorithms counts.
#include <cusparse.h>

#include <cmath>
#include <cstdint>
#include <fstream>
#include <string>

#include "timing.cuh"

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) fail(std::string("cuSPARSE: ") + cusparseGetErrorString(status));
}

cusparseHandle_t handle;
const float one = 1, zero = 0;
constexpr auto kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;
constexpr auto kIndex = CUSPARSE_INDEX_32I;
constexpr auto kBase = CUSPARSE_INDEX_BASE_ZERO;

template <class T> struct Array {
  T* data;
  explicit Array(size_t len) { check(cudaMallocAsync(&data, std::max<size_t>(len, 1) * sizeof(T), 0)); }
  Array(const std::vector<T>& host) : Array(host.size()) {
    check(cudaMemcpy(data, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  }
  Array(const Array&) = delete;
  ~Array() { check(cudaFreeAsync(data, 0)); }
  operator T*() const { return data; }
};

template <class T> std::vector<T> read(std::ifstream& file, size_t len) {
  std::vector<T> values(len);
  if (!file.read(reinterpret_cast<char*>(values.data()), len * sizeof(T))) fail("the matrix's file is missing or short");
  return values;
}

// A square one, as the sparse benchmarks write it.
struct Matrix {
  std::ifstream file;
  int rows = read<int>(file, 2)[0], entries = read<int>(file, 1)[0];
  Array<int> offsets = read<int>(file, rows + 1), columns = read<int>(file, entries);
  Array<float> values = read<float>(file, entries);

  explicit Matrix(const std::string& path) : file(path, std::ios::binary) {}

  cusparseSpMatDescr_t describe() const {
    cusparseSpMatDescr_t matrix;
    check(cusparseCreateCsr(&matrix, rows, rows, entries, offsets, columns, values, kIndex, kIndex, kBase, CUDA_R_32F));
    return matrix;
  }
};

template <class Run> float timed(int runs, Run run) { return median_milliseconds(runs, [] {}, run); }

void report(float ms) { answer("cuSPARSE", dotted(CUSPARSE_VER_MAJOR, CUSPARSE_VER_MINOR), ms / 1e3); }

// The preprocessing is untimed, as a solver does it once.
float times_vector(const Matrix& a, cusparseSpMVAlg_t algorithm) {
  const Array<float> x = std::vector<float>(a.rows, 1), y = std::vector<float>(a.rows, 0);
  const auto matrix = a.describe();
  cusparseDnVecDescr_t in, out;
  check(cusparseCreateDnVec(&in, a.rows, x, CUDA_R_32F)), check(cusparseCreateDnVec(&out, a.rows, y, CUDA_R_32F));
  const auto call = [&](auto function, auto last) {
    check(function(handle, kPlain, &one, matrix, in, &zero, out, CUDA_R_32F, algorithm, last));
  };
  size_t bytes;
  call(cusparseSpMV_bufferSize, &bytes);
  const Array<char> scratch(bytes);
  call(cusparseSpMV_preprocess, scratch.data);
  return timed(15, [&] { call(cusparseSpMV, scratch.data); });
}

float times_dense(const Matrix& a, cusparseSpMMAlg_t algorithm) {
  const size_t width = 32;
  const Array<float> x = std::vector<float>(a.rows * width, 1), y(a.rows * width);
  const auto matrix = a.describe();
  cusparseDnMatDescr_t in, out;
  check(cusparseCreateDnMat(&in, a.rows, width, width, x, CUDA_R_32F, CUSPARSE_ORDER_ROW));
  check(cusparseCreateDnMat(&out, a.rows, width, width, y, CUDA_R_32F, CUSPARSE_ORDER_ROW));
  const auto call = [&](auto function, auto last) {
    check(function(handle, kPlain, kPlain, &one, matrix, in, &zero, out, CUDA_R_32F, algorithm, last));
  };
  size_t bytes;
  call(cusparseSpMM_bufferSize, &bytes);
  const Array<char> scratch(bytes);
  call(cusparseSpMM_preprocess, scratch.data);
  return timed(7, [&] { call(cusparseSpMM, scratch.data); });
}

float add(const Matrix& a, const Matrix& b) {
  cusparseMatDescr_t plain;
  check(cusparseCreateMatDescr(&plain));
  return timed(5, [&] {
    const Array<int> offsets(a.rows + 1);
    const auto call = [&](auto function, float* values, int* columns, auto last) {
      check(function(handle, a.rows, a.rows, &one, plain, a.entries, a.values, a.offsets, a.columns, &one, plain,
                     b.entries, b.values, b.offsets, b.columns, plain, values, offsets, columns, last));
    };
    size_t bytes;
    call(cusparseScsrgeam2_bufferSizeExt, nullptr, nullptr, &bytes);
    const Array<char> scratch(bytes);
    int entries;
    check(cusparseXcsrgeam2Nnz(handle, a.rows, a.rows, plain, a.entries, a.offsets, a.columns, plain, b.entries,
                               b.offsets, b.columns, plain, offsets, &entries, scratch));
    call(cusparseScsrgeam2, Array<float>(entries), Array<int>(entries), scratch.data);
  });
}

float transpose(const Matrix& a) {
  const Array<int> offsets(a.rows + 1), columns(a.entries);
  const Array<float> values(a.entries);
  const auto call = [&](auto function, auto last) {
    check(function(handle, a.rows, a.rows, a.entries, a.values, a.offsets, a.columns, values, offsets, columns,
                   CUDA_R_32F, CUSPARSE_ACTION_NUMERIC, kBase, CUSPARSE_CSR2CSC_ALG1, last));
  };
  size_t bytes;
  call(cusparseCsr2cscEx2_bufferSize, &bytes);
  const Array<char> scratch(bytes);
  return timed(7, [&] { call(cusparseCsr2cscEx2, scratch.data); });
}

// The other algorithms trade speed for memory.
float square(const Matrix& a) {
  const auto matrix = a.describe();
  return timed(3, [&] {
    const Array<int> offsets(a.rows + 1);
    cusparseSpMatDescr_t product;
    cusparseSpGEMMDescr_t plan;
    check(cusparseCreateCsr(&product, a.rows, a.rows, 0, offsets, nullptr, nullptr, kIndex, kIndex, kBase, CUDA_R_32F));
    check(cusparseSpGEMM_createDescr(&plan));
    const auto call = [&](auto function, auto... last) {
      check(function(handle, kPlain, kPlain, &one, matrix, matrix, &zero, product, CUDA_R_32F, CUSPARSE_SPGEMM_DEFAULT,
                     plan, last...));
    };
    size_t bytes = 0, more_bytes = 0;
    call(cusparseSpGEMM_workEstimation, &bytes, nullptr);
    const Array<char> scratch(bytes);
    call(cusparseSpGEMM_workEstimation, &bytes, scratch.data);
    call(cusparseSpGEMM_compute, &more_bytes, nullptr);
    const Array<char> more_scratch(more_bytes);
    call(cusparseSpGEMM_compute, &more_bytes, more_scratch.data);
    int64_t rows, width, entries;
    check(cusparseSpMatGetSize(product, &rows, &width, &entries));
    const Array<int> columns(entries);
    const Array<float> values(entries);
    check(cusparseCsrSetPointers(product, offsets, columns, values));
    call(cusparseSpGEMM_copy);
    check(cusparseSpGEMM_destroyDescr(plan)), check(cusparseDestroySpMat(product));
  });
}

int main(int count, char** arguments) {
  if (count < 3) fail("usage: cusparse KIND MATRIX...");
  cudaMemPool_t pool;
  uint64_t keep_all = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  check(cusparseCreate(&handle));
  const std::string kind = arguments[1];
  const Matrix a(arguments[2]);
  if (kind == "add") report(add(a, Matrix(arguments[count - 1])));
  else if (kind == "transpose") report(transpose(a));
  else if (kind == "square") report(square(a));
  else if (kind == "times-vector")
    for (auto algorithm : {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2}) report(times_vector(a, algorithm));
  else if (kind == "times-dense")
    for (auto algorithm : {CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3}) report(times_dense(a, algorithm));
  else fail("there is no job " + kind);
}
