#pragma once
#include <string_view>
#include <vector>

namespace floe {

struct LibraryFile {
  const char* name;
  std::string_view text;
};

/// The files of recipes/lua, which the build embeds, by name. Each returns a table of globals to define.
[[nodiscard]] std::vector<LibraryFile> library_files();

}  // namespace floe
