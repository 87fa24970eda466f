// Times the device's work in the generated code and in the peers.
#pragma once
#include <cuda_runtime.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

#include "call.h"

namespace suite {

using Work = std::function<cudaError_t()>;

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw status;
}

/// The runs are queued without a wait, so the device does not idle between them.
inline double median_seconds(const Work& work, int warm_ups, int runs) {
  std::vector<cudaEvent_t> events(runs + 1);
  for (cudaEvent_t& event : events) check(cudaEventCreate(&event));
  for (int run = 0; run < warm_ups; run++) check(work());
  check(cudaEventRecord(events[0], nullptr));
  for (int run = 0; run < runs; run++) {
    check(work());
    check(cudaEventRecord(events[run + 1], nullptr));
  }
  check(cudaEventSynchronize(events.back()));
  std::vector<float> milliseconds(runs);
  for (int run = 0; run < runs; run++)
    check(cudaEventElapsedTime(&milliseconds[run], events[run], events[run + 1]));
  for (cudaEvent_t event : events) check(cudaEventDestroy(event));
  std::sort(milliseconds.begin(), milliseconds.end());
  return milliseconds[runs / 2] / 1e3;
}

inline double seconds_of(const Work& work) {
  constexpr double kBudgetSeconds = 0.1;
  const int runs = static_cast<int>(std::clamp(kBudgetSeconds / median_seconds(work, 1, 1), 3.0, 101.0));
  return median_seconds(work, runs / 3, runs);
}

inline void note_device() {
  if (suite_device_clock.device[0] != '\0') return;
#ifdef FLOE_EMULATOR
  std::strcpy(suite_device_clock.device, "emulator");
#else
  cudaDeviceProp properties;
  check(cudaGetDeviceProperties(&properties, 0));
  std::strcpy(suite_device_clock.device, properties.name);
#endif
}

inline cudaError_t offload(const Work& work) {
  note_device();
  suite_device_clock.offloads++;
  if (!suite_device_clock.is_timing) return work();
  suite_device_clock.seconds += seconds_of(work);
  return cudaSuccess;
}

/// New memory may still hold the right results of the version before.
inline cudaError_t allocate_with_nans(void** memory, size_t bytes) {
  const cudaError_t status = cudaMalloc(memory, bytes);
  return status == cudaSuccess ? cudaMemset(*memory, 0xff, bytes) : status;
}

}  // namespace suite

#define cudaMalloc suite::allocate_with_nans
#define floe_timed(call) suite::offload([&] { return (call); })
