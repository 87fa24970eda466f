#include "codegen/cuda/runtime.h"

#include <fmt/format.h>

#include <map>

#include "ast/build.h"
#include "ast/print.h"
#include "codegen/cuda/dialect.h"
#include "polyhedral/spans.h"

namespace floe::cuda {

const char* const kPreamble = R"(#include <cuda_pipeline.h>
#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <initializer_list>
#include <type_traits>
#include <vector>

template <typename A, typename B> __host__ __device__ inline auto floe_min(A a, B b) { return a < b ? a : b; }
template <typename A, typename B> __host__ __device__ inline auto floe_max(A a, B b) { return a > b ? a : b; }
template <typename A, typename B> __host__ __device__ inline auto floe_floor_div(A a, B b) { return a / b - (a % b < 0); }
inline void floe_check(cudaError_t status) {
  if (status != cudaSuccess) throw status;
}
)";

namespace {

struct RuntimePart {
  std::vector<const char*> needs;
  const char* definition;
};

const std::map<std::string, RuntimePart> kDeviceParts{
    {"floe_pack", {{}, R"(// Neighbouring elements, which move in one access if their address allows it.
template <typename T, int N> struct alignas(sizeof(T) * N) floe_pack { T at[N]; };
template <int N, typename T> __device__ inline floe_pack<T, N> floe_load_aligned(const T *first) {
  return *(const floe_pack<T, N> *)first;
}
template <int N, typename T> __device__ inline void floe_store_aligned(T *first, floe_pack<T, N> pack) {
  *(floe_pack<T, N> *)first = pack;
}
template <int N, typename T> __device__ inline floe_pack<T, N> floe_load(const T *first) {
  if ((uintptr_t)first % (sizeof(T) * N) == 0) return floe_load_aligned<N>(first);
  floe_pack<T, N> pack;
  for (int k = 0; k < N; k++) pack.at[k] = first[k];
  return pack;
}
template <int N, typename T> __device__ inline void floe_store(T *first, floe_pack<T, N> pack) {
  if ((uintptr_t)first % (sizeof(T) * N) == 0) return floe_store_aligned<N>(first, pack);
  for (int k = 0; k < N; k++) first[k] = pack.at[k];
})"}},
    {"floe_load", {{"floe_pack"}, ""}},
    {"floe_store", {{"floe_pack"}, ""}},
    {"floe_load_aligned", {{"floe_pack"}, ""}},
    {"floe_store_aligned", {{"floe_pack"}, ""}},
    {"floe_copy_ahead", {{}, R"(// Starts a copy to shared memory, where N elements must be aligned as one.
template <int N, typename T> __device__ inline void floe_copy_ahead(T *to, const T *from) {
  if constexpr (N > 1)
    if ((uintptr_t)from % (sizeof(T) * N) == 0) return __pipeline_memcpy_async(to, from, sizeof(T) * N);
  for (int k = 0; k < N; k++) __pipeline_memcpy_async(to + k, from + k, sizeof(T));
})"}},
    {"floe_await_copies", {{}, R"(__device__ inline void floe_await_copies() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
})"}},
    {"floe_lane", {{}, R"(__device__ inline unsigned floe_lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
})"}},
    {"floe_across_lanes", {{"floe_lane"}, R"(// Folds the values of each group of `width` lanes.
template <auto fold, typename T> __device__ inline T floe_across_lanes(T value, int width) {
  const unsigned group = ~0u >> (32 - width) << (floe_lane() & -width);
  for (int step = width / 2; step > 0; step /= 2) value = fold(value, __shfl_xor_sync(group, value, step));
  return value;
})"}},
    {"floe_add_atomically",
     {{},
      R"(template <typename T> __device__ inline void floe_add_atomically(T *cell, std::common_type_t<T> term) {
  using Word = std::conditional_t<std::is_integral_v<T> && sizeof(T) == 8, unsigned long long, T>;
  atomicAdd((Word *)cell, (Word)term);
})"}},
    {"floe_fold_atomically",
     {{},
      R"(template <auto fold, typename T> __device__ inline void floe_fold_atomically(T *cell, std::common_type_t<T> term) {
  std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned> seen = 0, expected, wanted;
  do {
    T value;
    memcpy(&value, &seen, sizeof value);
    value = fold(value, term);
    memcpy(&wanted, &value, sizeof value);
    expected = seen;
    seen = atomicCAS((decltype(seen) *)cell, expected, wanted);
  } while (seen != expected);
})"}},
    {"floe_add_by_runs",
     {{"floe_lane", "floe_add_atomically"},
      R"(// Neighbouring lanes with one target sum their terms, and the first of them adds the sum.
template <auto sum, typename T> __device__ inline void floe_add_by_runs(T *cell, std::common_type_t<T> term) {
  const unsigned active = __activemask(), lane = floe_lane();
  const bool follows = __shfl_up_sync(active, (long long)cell, 1) == (long long)cell && (active << 1 >> lane & 1);
  const int followers = __ffs(~(__ballot_sync(active, follows) >> lane >> 1)) - 1;
  for (int step = 1; step < 32; step *= 2) {
    const T later = __shfl_down_sync(active, term, step);
    if (step <= followers) term = sum(term, later);
  }
  if (!follows) floe_add_atomically(cell, term);
})"}},
};

const std::map<std::string, RuntimePart> kHostParts{
    {"floe_launch", {{}, R"(// The values of a loop over blocks, and those at which one grid starts.
struct floe_axis { long first = 0, last = 0, step = 1; };
struct floe_origin { long x, y, z; };
// Covers the three axes with as many grids as CUDA's limits ask for.
template <typename... Parameters>
void floe_launch(void (*kernel)(floe_origin, Parameters...), floe_axis x, floe_axis y, floe_axis z, dim3 threads,
                 cudaStream_t stream, std::common_type_t<Parameters>... arguments) {
  const auto blocks = [](floe_axis axis, long first, long most) {
    return (unsigned)std::min((axis.last - first) / axis.step + 1, most);
  };
  floe_origin origin;
  void *addresses[] = {&origin, &arguments...};
  for (origin.z = z.first; origin.z <= z.last; origin.z += 65535 * z.step)
    for (origin.y = y.first; origin.y <= y.last; origin.y += 65535 * y.step)
      for (origin.x = x.first; origin.x <= x.last; origin.x += INT32_MAX * x.step) {
        const dim3 grid(blocks(x, origin.x, INT32_MAX), blocks(y, origin.y, 65535), blocks(z, origin.z, 65535));
        floe_check(cudaLaunchKernel(kernel, grid, threads, addresses, 0, stream));
      }
})"}},
    {"floe_are_within",
     {{}, R"(// Whether a kernel can count in 32 bits. -DFLOE_WIDE_INDICES says that none can.
#ifndef FLOE_WIDE_INDICES
#define FLOE_WIDE_INDICES 0
#endif
template <typename... Sizes> bool floe_are_within([[maybe_unused]] long limit, Sizes... sizes) {
  return !(FLOE_WIDE_INDICES) && (((long)sizes <= limit && (long)sizes >= -limit) && ...);
})"}},
    {"floe_scratch", {{}, R"(// Device memory for the work that is queued while this lives.
template <typename T> struct floe_scratch {
  floe_scratch(long count, cudaStream_t queue) : stream(queue) {
    floe_check(cudaMallocAsync((void **)&data, count * sizeof(T), stream));
  }
  floe_scratch(const floe_scratch &) = delete;
  ~floe_scratch() { (void)cudaFreeAsync(data, stream); }
  T *data = nullptr;
  cudaStream_t stream;
};)"}},
    {"floe_fill_constant", {{}, R"(#include <mutex>
// All callers share the constant memory, so each waits for its kernel before the next may fill it.
struct floe_constant_turn {
  explicit floe_constant_turn(cudaStream_t queue) : stream(queue) {}
  ~floe_constant_turn() { (void)cudaStreamSynchronize(stream); }
  static inline std::mutex mutex;
  std::lock_guard<std::mutex> lock{mutex};
  cudaStream_t stream;
};
template <typename T, size_t N> void floe_fill_constant(T (&symbol)[N], const T *cells, cudaStream_t stream) {
  floe_check(cudaMemcpyToSymbolAsync(symbol, cells, sizeof symbol, 0, cudaMemcpyDeviceToDevice, stream));
})"}},
    {"floe_fetch", {{}, R"(// For the tests of the host's loops, which wait for the device.
template <typename T> T floe_fetch(const T *cell, cudaStream_t stream) {
  T value;
  floe_check(cudaMemcpyAsync(&value, cell, sizeof value, cudaMemcpyDeviceToHost, stream));
  floe_check(cudaStreamSynchronize(stream));
  return value;
}
template <typename T> T floe_put(T *cell, std::common_type_t<T> value, cudaStream_t stream) {
  floe_check(cudaMemcpyAsync(cell, &value, sizeof value, cudaMemcpyHostToDevice, stream));
  floe_check(cudaStreamSynchronize(stream));
  return value;
}
template <typename T> T floe_exchange(T *cell, std::common_type_t<T> value, cudaStream_t stream) {
  const T old = floe_fetch(cell, stream);
  floe_put(cell, value, stream);
  return old;
})"}},
    {"floe_put", {{"floe_fetch"}, ""}},
    {"floe_exchange", {{"floe_fetch"}, ""}},
    {"floe_offload",
     {{"floe_cells"}, R"(// The host's arrays on the device. Those that overlap share their memory there too.
class floe_mirror {
 public:
  floe_mirror(const floe_cells *all, int count) : cells(all, all + count) {
    for (int k = 0; k < count; k++) {
      if (!all[k].is_table_ || all[k].all_.begin_ >= all[k].all_.end_) continue;
      if (!all[k].each_) throw cudaErrorMemoryAllocation;
      cells[k].rows_ = (all[k].all_.end_ - all[k].all_.begin_) / sizeof(void *);
      cells.insert(cells.end(), all[k].each_, all[k].each_ + cells[k].rows_);
    }
    shifts.resize(cells.size());
  }
  floe_mirror(const floe_mirror &) = delete;
  ~floe_mirror() { for (void *block : blocks) (void)cudaFree(block); }
  template <typename T> T *at(int k) const { return (T *)((long)cells[k].origin_ + shifts[k]); }

  void upload() {
    std::vector<int> order;
    for (int k = 0; k < (int)shifts.size(); k++) if (cells[k].all_.begin_ < cells[k].all_.end_) order.push_back(k);
    std::sort(order.begin(), order.end(), [&](int a, int b) { return cells[a].all_.begin_ < cells[b].all_.begin_; });
    for (size_t first = 0, next = 0; first < order.size(); first = next) {
      const floe_cells &leader = cells[order[first]];
      long end = leader.all_.end_;
      for (; next < order.size() && cells[order[next]].all_.begin_ < end; next++)
        end = std::max(end, cells[order[next]].all_.end_);
      // Element 0 starts a line of the device's memory, even if it is not copied; but members keep their alignment.
      const long start = (long)leader.origin_ & (next > first + 1 ? -16 : -1);
      const long begin = leader.all_.begin_ - ((leader.all_.begin_ - start) & 255);
      floe_check(cudaMalloc(&blocks.emplace_back(), end - begin));
      for (size_t k = first; k < next; k++) shifts[order[k]] = (long)blocks.back() - begin;
    }
    for (const int k : order) {
      const floe_span in = cells[k].in_;
      if (in.begin_ < in.end_)
        floe_check(cudaMemcpy((void *)(in.begin_ + shifts[k]), (void *)in.begin_, in.end_ - in.begin_, cudaMemcpyHostToDevice));
    }
    for (long k = (long)cells.size() - 1, end = k + 1; k >= 0; k--) {
      if (!cells[k].is_table_ || cells[k].rows_ == 0) continue;
      std::vector<void *> table(cells[k].rows_);
      end -= cells[k].rows_;
      for (size_t row = 0; row < table.size(); row++) table[row] = at<void>(end + row);
      floe_check(cudaMemcpy((void *)(cells[k].all_.begin_ + shifts[k]), table.data(), table.size() * sizeof(void *),
                            cudaMemcpyHostToDevice));
    }
  }

  void download(bool &has_written) const {
    for (size_t k = 0; k < shifts.size(); k++) {
      const floe_cells &own = cells[k];
      for (long plane = own.out_.begin_; plane < own.out_.end_; plane += own.plane_) {
        void *const host = (void *)plane, *const device = (void *)(plane + shifts[k]);
        const bool is_whole = own.width_ == 0 || (own.width_ == own.pitch_ && own.rows_ * own.pitch_ == own.plane_);
        floe_check(is_whole ? cudaMemcpy(host, device, own.out_.end_ - plane, cudaMemcpyDeviceToHost)
                   : own.rows_ == 1 ? cudaMemcpy(host, device, own.width_, cudaMemcpyDeviceToHost)
                   : cudaMemcpy2D(host, own.pitch_, device, own.pitch_, own.width_, own.rows_, cudaMemcpyDeviceToHost));
        has_written = true;
        if (is_whole || own.plane_ == 0) break;
      }
    }
  }

 private:
  std::vector<floe_cells> cells;  // Those given, then the rows of each table.
  std::vector<long> shifts;       // From the host's addresses to the device's.
  std::vector<void *> blocks;
};

// A benchmark can define this to time the device's work alone.
#ifndef floe_timed
#define floe_timed(call) (call)
#endif

// Returns why the original loops must run instead, or null.
template <typename Work> const char *floe_offload(const char *function, const floe_cells *cells, int count, Work work) {
  bool has_written = false;
  try {
    floe_mirror device(cells, count);
    device.upload();
    floe_check(floe_timed(work(device)));
    floe_check(cudaStreamSynchronize(nullptr));
    device.download(has_written);
    return nullptr;
  } catch (cudaError_t status) {
    (void)cudaGetLastError();
    fprintf(stderr, "floe: %s: %s: %s\n", function, has_written ? "results are lost" : "running on the CPU",
            cudaGetErrorString(status));
    if (has_written) abort();
    return cudaGetErrorString(status);
  }
})"}},
};

}  // namespace

std::vector<std::string> helpers_in_preamble() { return {"floe_min", "floe_max", "floe_floor_div"}; }

std::shared_ptr<const Helper> builtin(const std::string& name) {
  return std::make_shared<const Helper>(Helper{name, ""});
}

std::shared_ptr<const Helper> runtime(const std::string& name) {
  if (const std::size_t arguments = name.find('<'); arguments != std::string::npos)
    return std::make_shared<const Helper>(Helper{name, "", {runtime(name.substr(0, arguments))}});
  if (name == cells_type()->name) return cells_type()->helper;
  const RuntimePart& part = kDeviceParts.contains(name) ? kDeviceParts.at(name) : kHostParts.at(name);
  Helper helper{name, part.definition};
  for (const char* needed : part.needs) helper.needs.push_back(runtime(needed));
  return std::make_shared<const Helper>(std::move(helper));
}

Expr call_runtime(const std::string& name, const Type& result, std::vector<Expr> arguments, Effects effects) {
  return call_helper(runtime(name), result, std::move(arguments), effects);
}

Expr call_with_fold(const std::string& name, Fold fold, const Type& type, std::vector<Expr> arguments) {
  constexpr std::array kNames{"sum", "product", "and", "or", "xor", "least", "greatest", "fmin", "fmax"};
  const Type plain = cuda_type(with_const(type, false));
  const std::string function =
      fmt::format("floe_{}_{}", kNames.at(std::to_underlying(fold)), identifier_from(plain->name));
  const Expr update =
      fold_into({fold, reference(make_variable("a", plain)), reference(make_variable("b", plain))});
  Helper call = *runtime(fmt::format("{}<{}>", name, function));
  call.needs.push_back(std::make_shared<const Helper>(
      Helper{function, fmt::format("__device__ inline {0} {1}({0} a, {0} b) {{ return {2}; }}", plain->name,
                                   function, to_c(update))}));
  return call_helper(std::make_shared<const Helper>(std::move(call)), type, std::move(arguments),
                     Effects::Unknown);
}

Type cells_type() {
  static const auto kCells = std::make_shared<const Helper>(Helper{
      "floe_cells",
      R"(// What the loops touch of an array, what must go to the device, and what must come back. With a width, that
// is only so many bytes of `rows_` rows that lie `pitch_` apart, in planes that lie `plane_` apart.
typedef struct floe_cells {
  const void *origin_;
  floe_span all_, in_, out_;
  long width_, rows_, pitch_, plane_;
  int is_table_;  // Of pointers to rows, which `each_` describes.
  const struct floe_cells *each_;
} floe_cells;)",
      {span_type()->helper}});
  static const auto kType = std::make_shared<const TypeNode>(
      TypeNode{.kind = TypeKind::Record, .name = kCells->name, .helper = kCells});
  return kType;
}

}  // namespace floe::cuda
