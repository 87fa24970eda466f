#pragma once
#include "test/property/random_nest.h"

namespace floe::property {

struct Case {
  Nest nest;
  std::string output = {};   ///< What Floe made of it.
  std::string cuda = {};     ///< Its kernels and launchers, without their helpers.
  std::string log = {};      ///< What the recipe printed.
  std::string failure = {};  ///< Empty if all is well.

  /// The failure, the source and the log.
  [[nodiscard]] std::string report() const;
};

/// Runs the recipe on the nest. A refusal that the recipe does not catch is a failure.
[[nodiscard]] Case transform(const Nest& nest, const std::string& recipe, const std::string& cpu = "avx2");

/// Builds the cases that have not failed into one program, with these flags on top of the strict ones. Notes
/// a failure for each whose output draws a warning, never takes the transformed path, or differs from its
/// source.
void run_cases(std::vector<Case>& cases, const std::vector<std::string>& flags);

}  // namespace floe::property
