// CUDA's runtime library. What a device would refuse gives its error; what would be undefined ends the
// program.
#include <cstring>
#include <ctime>

#include "harness/emulator/fault.h"
#include "harness/emulator/memory.h"
#include "harness/emulator/settings.h"

struct CUstream_st {};
struct CUevent_st {
  timespec time;
};

namespace floe::emulator {
namespace {

constexpr dim3 kLargestGrid(0x7fff'ffff, 65535, 65535);
constexpr dim3 kLargestBlock(1024, 1024, 64);

cudaError_t last_error = cudaSuccess;

cudaError_t remembered(cudaError_t error) { return last_error = error; }

bool fits_in(dim3 shape, dim3 largest) {
  return shape.x - 1 < largest.x && shape.y - 1 < largest.y && shape.z - 1 < largest.z;
}

void note_written(void* to, std::size_t bytes) {
  Region& region = region_of(address_of(to), bytes, [] { return "a transfer writes"; });
  for (History& history : region.histories_of(address_of(to), bytes)) history.write = {.time = active.now};
}

void require_written(const void* from, std::size_t bytes) {
  Region& region = region_of(address_of(from), bytes, [] { return "a transfer reads"; });
  const auto histories = region.histories_of(address_of(from), bytes);
  for (std::size_t k = 0; k < histories.size(); k++)
    if (histories[k].write.time == 0)
      fail("uninitialised read: a transfer reads " +
           region.byte_text(address_of(from) + (k << region.grain_bits)) + ", which nothing has written");
}

void require_on_host(const void* pointer) {
  if (is_in_device_heap(address_of(pointer)))
    fail("a transfer takes a pointer to device memory for the host's");
}

void transfer(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  if (bytes == 0) return;
  const bool is_from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  const bool is_to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  is_from_device ? require_written(from, bytes) : require_on_host(from);
  is_to_device ? note_written(to, bytes) : require_on_host(to);
  std::memcpy(to, from, bytes);
  if (is_from_device != is_to_device)
    (is_to_device ? counts.bytes_to_device : counts.bytes_to_host) += static_cast<std::int64_t>(bytes);
}

/// After the destructors of static objects, which may free device memory.
[[gnu::destructor]] void conclude_run() {
  if (settings().counts_path) write_counts(settings().counts_path);
  fail_on_leaks();
}

}  // namespace

cudaError_t launch(const KernelCall& call, dim3 grid, dim3 block) {
  if (!fits_in(grid, kLargestGrid) || !fits_in(block, kLargestBlock) ||
      block.x * block.y * block.z > kMostThreads)
    return remembered(cudaErrorInvalidConfiguration);
  const OpenHeap heap;
  counts.launches++;
  run_grid(call, grid, block);
  return cudaSuccess;
}

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  *pointer = bytes == 0 ? nullptr : allocate(bytes);
  return *pointer || bytes == 0 ? cudaSuccess : remembered(cudaErrorMemoryAllocation);
}

cudaError_t cudaFree(void* pointer) {
  if (pointer) release(pointer);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                         size_t rows, cudaMemcpyKind kind) {
  if (width > to_pitch || width > from_pitch) return remembered(cudaErrorInvalidPitchValue);
  const OpenHeap heap;
  for (size_t row = 0; row < rows; row++)
    transfer(static_cast<char*>(to) + row * to_pitch, static_cast<const char*>(from) + row * from_pitch,
             width, kind);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  if (bytes == 0) return cudaSuccess;
  const OpenHeap heap;
  note_written(to, bytes);
  std::memset(to, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t) { return cudaMalloc(pointer, bytes); }
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t) { return cudaFree(pointer); }
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpy(to, from, bytes, kind);
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t) {
  return cudaMemset(to, value, bytes);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st{};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  clock_gettime(CLOCK_MONOTONIC, &event->time);
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  *milliseconds = 1e3F * static_cast<float>(end->time.tv_sec - start->time.tv_sec) +
                  1e-6F * static_cast<float>(end->time.tv_nsec - start->time.tv_nsec);
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t status) {
  switch (status) {
    case cudaSuccess:
      return "no error";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorInvalidPitchValue:
      return "invalid pitch argument";
  }
  return "unrecognized error code";
}
}

}  // namespace floe::emulator
