#pragma once
#include <string>
#include <vector>

namespace floe::front {

/// The flags that decide what `source` means, from its entry in the folder's `compile_commands.json`.
/// Their paths are made absolute. Throws a Refusal if there is no such entry.
[[nodiscard]] std::vector<std::string> flags_from_build_folder(const std::string& folder,
                                                               const std::string& source);

}  // namespace floe::front
