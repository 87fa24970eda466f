#pragma once
#include <iosfwd>
#include <map>

#include "ast/clang/read_c.h"
#include "codegen/emit.h"

namespace floe {

struct LoadOptions {
  std::shared_ptr<const SourceText> source;
  std::shared_ptr<const SourceText> recipe = {};  ///< Null for none.
  ReadOptions read = {};
  std::map<std::string, std::string> settings = {};  ///< Values of the recipe's `param`s.
  std::string cpu = "native";
  std::ostream* recipe_output = nullptr;  ///< Where `print` and `show` write; null for standard output.
};

/// Reads the source, models each region and runs the recipe on it. Throws a Refusal.
[[nodiscard]] Program load_program(const LoadOptions& options);

}  // namespace floe
