#include "recipes/machine.h"

#include <hwloc.h>

#include <array>

#include "ast/diagnostic.h"

namespace floe {
namespace {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;

/// The first widespread core of each kind: Haswell, Skylake-SP and Neoverse N1.
constexpr std::array<std::pair<const char*, Machine>, 3> kPresets = {{
    {"avx2", {{32, 16}, 32 * kKiB, 256 * kKiB, 8 * kMiB, 4}},
    {"avx512", {{64, 32}, 32 * kKiB, kMiB, 22 * kMiB, 16}},
    {"neon", {{16, 32}, 64 * kKiB, kMiB, 32 * kMiB, 16}},
}};

Machine preset(const std::string& cpu) {
  for (const auto& [name, machine] : kPresets)
    if (cpu == name) return machine;
  Refusal refusal("there is no CPU called " + cpu);
  refusal.help = suggest_names(cpu, cpu_names());
  throw Refusal(refusal);
}

Machine preset_like_host() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return preset("avx512");
  Machine machine = preset("avx2");
  if (!__builtin_cpu_supports("avx")) machine.vectors.bytes = 16;
  return machine;
#else
  return preset("neon");
#endif
}

/// What the system does not report, as in some virtual machines, keeps the preset's value.
Machine measure_host() {
  Machine machine = preset_like_host();
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return machine;
  const auto read_cache = [&](hwloc_obj_type_t level, std::int64_t& bytes) {
    const hwloc_obj* cache = hwloc_get_obj_by_type(topology, level, 0);
    if (cache && cache->attr->cache.size > 0) bytes = static_cast<std::int64_t>(cache->attr->cache.size);
  };
  if (hwloc_topology_load(topology) == 0) {
    read_cache(HWLOC_OBJ_L1CACHE, machine.l1_bytes);
    read_cache(HWLOC_OBJ_L2CACHE, machine.l2_bytes);
    read_cache(HWLOC_OBJ_L3CACHE, machine.l3_bytes);
    machine.cores = static_cast<int>(
        hwloc_get_nbobjs_by_depth(topology, hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE)));
  }
  hwloc_topology_destroy(topology);
  return machine;
}

}  // namespace

std::vector<std::string> cpu_names() {
  std::vector<std::string> names = {"native"};
  for (const auto& [name, machine] : kPresets) names.emplace_back(name);
  return names;
}

VectorUnit vector_unit(const std::string& cpu) {
  return (cpu == "native" ? preset_like_host() : preset(cpu)).vectors;
}

Machine machine_named(const std::string& cpu) {
  if (cpu != "native") return preset(cpu);
  static const Machine kHost = measure_host();
  return kHost;
}

}  // namespace floe
