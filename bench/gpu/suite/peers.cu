// The libraries' versions of the examples, and the probes of copy bandwidth.
#include <cublas_v2.h>
#include <cusparse.h>

#include <memory>
#include <stdexcept>

#include "timer.h"

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

std::shared_ptr<void> allocate(size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

class DeviceArrays {
 public:
  explicit DeviceArrays(const suite_call* call) : host_(call->arrays) {
    for (int k = 0; k < call->array_count; k++) {
      arrays_.push_back(allocate(host_[k].bytes));
      check(cudaMemcpy(at(k), host_[k].data, host_[k].bytes, cudaMemcpyHostToDevice));
    }
  }

  template <typename T = float>
  T* at(size_t k) const {
    return static_cast<T*>(arrays_[k].get());
  }

  /// Does the work, or times it, and fetches the results.
  void run(const std::function<void()>& work) const {
    check(suite::offload([&] {
      work();
      return cudaGetLastError();
    }));
    for (size_t k = 0; k < arrays_.size(); k++)
      if (host_[k].is_written)
        check(cudaMemcpy(host_[k].data, at(k), host_[k].bytes, cudaMemcpyDeviceToHost));
  }

 private:
  const suite_array* host_;
  std::vector<std::shared_ptr<void>> arrays_;
};

/// The default mode keeps every bit of FP32: it uses no TF32.
std::shared_ptr<cublasContext> open_cublas() {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  check(cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH));
  check(cublasSetAtomicsMode(handle, CUBLAS_ATOMICS_ALLOWED));
  return {handle, cublasDestroy};
}

const float kOne = 1;

/// cuBLAS stores by columns, so to it the examples' matrix is transposed.
void sgemv(const suite_call* call, cublasOperation_t operation, float beta) {
  const int m = call->scalars[0], n = call->scalars[1];
  const DeviceArrays arrays(call);
  const auto cublas = open_cublas();
  arrays.run([&] {
    check(cublasSgemv(cublas.get(), operation, n, m, &kOne, arrays.at(0), n, arrays.at(1), 1, &beta,
                      arrays.at(2), 1));
  });
}

void spmv(const suite_call* call, cusparseSpMVAlg_t algorithm) {
  const int n = call->scalars[0];
  const DeviceArrays arrays(call);
  cusparseHandle_t handle = nullptr;
  cusparseSpMatDescr_t matrix = nullptr;
  cusparseDnVecDescr_t x = nullptr, y = nullptr;
  check(cusparseCreate(&handle));
  check(cusparseCreateCsr(&matrix, n, n, call->entries, arrays.at(0), arrays.at(1), arrays.at(2),
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  check(cusparseCreateDnVec(&x, n, arrays.at(3), CUDA_R_64F));
  check(cusparseCreateDnVec(&y, n, arrays.at(4), CUDA_R_64F));
  const double alpha = 1, beta = 0;
  const auto step = [&](auto routine, auto last) {
    check(routine(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &alpha, matrix, x, &beta, y, CUDA_R_64F,
                  algorithm, last));
  };
  size_t bytes = 0;
  step(cusparseSpMV_bufferSize, &bytes);
  const auto buffer = allocate(bytes);
  step(cusparseSpMV_preprocess, buffer.get());
  arrays.run([&] { step(cusparseSpMV, buffer.get()); });
  check(cusparseDestroyDnVec(y));
  check(cusparseDestroyDnVec(x));
  check(cusparseDestroySpMat(matrix));
  check(cusparseDestroy(handle));
}

__global__ void copy_kernel(size_t count, const float4* __restrict__ from, float4* __restrict__ to) {
  const size_t k = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (k < count) to[k] = from[k];
}

}  // namespace

extern "C" {

void peer_cublas_sgemm(const suite_call* call) {
  const int m = call->scalars[0], n = call->scalars[1], p = call->scalars[2];
  const DeviceArrays arrays(call);
  const auto cublas = open_cublas();
  arrays.run([&] {
    check(cublasSgemm(cublas.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, p, &kOne, arrays.at(1), n, arrays.at(0),
                      p, &kOne, arrays.at(2), n));
  });
}

void peer_cublas_sgemv(const suite_call* call) { sgemv(call, CUBLAS_OP_T, 0); }
void peer_cublas_sgemv_transposed(const suite_call* call) { sgemv(call, CUBLAS_OP_N, 1); }
void peer_cusparse_alg1(const suite_call* call) { spmv(call, CUSPARSE_SPMV_CSR_ALG1); }
void peer_cusparse_alg2(const suite_call* call) { spmv(call, CUSPARSE_SPMV_CSR_ALG2); }

void peer_cudaMemcpy(const suite_call* call) {
  const DeviceArrays arrays(call);
  arrays.run([&] {
    check(cudaMemcpyAsync(arrays.at(1), arrays.at(0), call->arrays[0].bytes, cudaMemcpyDeviceToDevice));
  });
}

void peer_float4_copy(const suite_call* call) {
  constexpr unsigned kThreads = 256;
  const size_t count = call->arrays[0].bytes / sizeof(float4);
  const DeviceArrays arrays(call);
  arrays.run([&] {
    copy_kernel<<<(count + kThreads - 1) / kThreads, kThreads>>>(count, arrays.at<float4>(0),
                                                                 arrays.at<float4>(1));
  });
}
}
