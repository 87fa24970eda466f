// The processor that a recipe plans for.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace floe {

struct VectorUnit {
  int bytes = 0;
  int registers = 0;
};

struct Machine {
  VectorUnit vectors;
  std::int64_t l1_bytes = 0;  ///< Of data.
  std::int64_t l2_bytes = 0;
  std::int64_t l3_bytes = 0;
  int cores = 0;
};

[[nodiscard]] std::vector<std::string> cpu_names();

/// Both refuse an unknown name. For `native`, the first is instant and the second asks the system, once.
[[nodiscard]] VectorUnit vector_unit(const std::string& cpu);
[[nodiscard]] Machine machine_named(const std::string& cpu);

}  // namespace floe
