#pragma once
#include "ast/source_file.h"

namespace floe {

struct ReadOptions {
  std::string function = {};  ///< Empty: those with `#pragma scop`, else the only one with loops.
  std::vector<std::string> compiler_flags = {};
  std::string build_folder = {};  ///< Holds `compile_commands.json`, if not empty.
};

/// Parses C with Clang and gives its regions as Floe's tree. Throws a Refusal for invalid C,
/// and for a region whose control flow the tree cannot hold.
[[nodiscard]] SourceFile read_c(const std::shared_ptr<const SourceText>& text, const ReadOptions& options);

}  // namespace floe
