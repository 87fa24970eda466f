// What the environment asks of the emulator.
#pragma once
#include <cstdint>
#include <cstdlib>

namespace floe::emulator {

struct Settings {
  static std::uint64_t number(const char* variable, std::uint64_t otherwise) {
    const char* value = std::getenv(variable);
    return value ? std::strtoull(value, nullptr, 10) : otherwise;
  }

  std::uint64_t seed = number("FLOE_EMULATOR_SEED", 2);  ///< For the order of blocks, warps and lanes.
  std::uint64_t memory_bytes = number("FLOE_EMULATOR_MEMORY", std::uint64_t{1} << 31);
  const char* counts_path = std::getenv("FLOE_EMULATOR_COUNTS");  ///< Null: traffic is not counted.
};

[[nodiscard]] inline const Settings& settings() {
  static const Settings kSettings;
  return kSettings;
}

}  // namespace floe::emulator
