#pragma once
#include <variant>

#include "harness/harness.h"
#include "recipes/program.h"

namespace floe {

inline constexpr int kExitDone = 0;
inline constexpr int kExitRefused = 1;
inline constexpr int kExitUsage = 2;

/// What the command line asks for.
struct Request {
  std::string command;
  std::string source_path;
  std::string recipe_path;  ///< Empty for none.
  std::string output_path;  ///< Empty for standard output.
  bool wants_json = false;
  LoadOptions load;  ///< Without the files' texts.
  HarnessOptions harness;
};

/// A request, or the exit status once help, the version or a usage error has been printed.
[[nodiscard]] std::variant<Request, int> parse_arguments(std::vector<std::string> words);

}  // namespace floe
