// What nvcc gives to device code without any header.
#pragma once
#include <stddef.h>
#include <stdint.h>

#define __host__
#define __device__
#define __forceinline__ inline
// With its helpers inlined, each access of a kernel has an address of its own, in the order of the source.
#define __global__ __attribute__((flatten))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time, so a static variable can stand for its memory. The tag finds the variable in the
// symbol table. The alignment exceeds any legal size, which leaves a gap for overruns to fall into.
#define __shared__ static __attribute__((abi_tag("floe_shared"), aligned(1 << 17)))
#define __constant__ __attribute__((abi_tag("floe_constant"), aligned(1 << 17)))

struct uint3 {
  unsigned x, y, z;
};
struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
struct alignas(16) double2 {
  double x, y;
};

namespace floe::emulator {

struct Coordinates {
  uint3 thread, block, block_shape, grid_shape;
};

/// The emulator changes them only between threads. As constants, they are read without a hook.
extern const Coordinates kCoordinates __asm__("floe_emulator_coordinates");

enum class Collective : uint8_t { Sync, Shuffle, Ballot, ActiveMask };

/// Waits for the lanes of the mask. A shuffle gives the value of the lane `source`.
uint64_t join_warp(Collective operation, unsigned mask, uint64_t value = 0, int source = 0);
int own_lane();
void note_atomic(const void* cell, size_t bytes);

/// `source` counts within the caller's group of `width` lanes. Outside it, the caller keeps its own value.
template <typename T>
T shuffle(unsigned mask, T value, int source, int width) {
  const int lane = own_lane();
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = join_warp(Collective::Shuffle, mask, bits,
                   source < 0 || source >= width ? lane : (lane & -width) + source);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <typename T>
__attribute__((no_sanitize("thread"), noinline)) T unseen_load(const T* cell) {
  return *cell;
}

template <typename T>
__attribute__((no_sanitize("thread"), noinline)) void unseen_store(T* cell, T value) {
  *cell = value;
}

/// No other thread runs meanwhile.
template <typename T, typename Update>
T update_atomically(T* cell, Update update) {
  note_atomic(cell, sizeof(T));
  const T old = unseen_load(cell);
  unseen_store<T>(cell, update(old));
  return old;
}

template <typename T>
struct Same {
  using Type = T;
};

}  // namespace floe::emulator

#define threadIdx (::floe::emulator::kCoordinates.thread)
#define blockIdx (::floe::emulator::kCoordinates.block)
#define blockDim (::floe::emulator::kCoordinates.block_shape)
#define gridDim (::floe::emulator::kCoordinates.grid_shape)
constexpr int warpSize = 32;

void __syncthreads();
inline void __syncwarp(unsigned mask = ~0u) { join_warp(floe::emulator::Collective::Sync, mask); }
inline unsigned __activemask() { return join_warp(floe::emulator::Collective::ActiveMask, 0); }
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return join_warp(floe::emulator::Collective::Ballot, mask, vote != 0);
}

template <typename T>
T __shfl_sync(unsigned mask, T value, int lane, int width = warpSize) {
  return floe::emulator::shuffle(mask, value, lane & (width - 1), width);
}
template <typename T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return floe::emulator::shuffle(mask, value, floe::emulator::own_lane() % width - (int)delta, width);
}
template <typename T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return floe::emulator::shuffle(mask, value, floe::emulator::own_lane() % width + (int)delta, width);
}
/// It may read from an earlier group, but not from a later one.
template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = warpSize) {
  const int lane = floe::emulator::own_lane();
  return __shfl_sync(mask, value, (lane ^ flipped) > (lane | (width - 1)) ? lane : lane ^ flipped);
}

template <typename T>
T atomicAdd(T* cell, typename floe::emulator::Same<T>::Type term) {
  return floe::emulator::update_atomically(cell, [term](T old) { return old + term; });
}
template <typename T>
T atomicCAS(T* cell, typename floe::emulator::Same<T>::Type expected,
            typename floe::emulator::Same<T>::Type wanted) {
  return floe::emulator::update_atomically(cell, [=](T old) { return old == expected ? wanted : old; });
}

template <typename T>
T __ldg(const T* cell) {
  return *cell;
}

inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
