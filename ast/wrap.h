#pragma once
#include <string>
#include <vector>

namespace floe {

/// Cuts a line of C after its loosest operators, so that with `margin` columns before it no part is much over
/// 110 columns. Parts after the first are indented.
[[nodiscard]] std::vector<std::string> wrapped(const std::string& line, std::size_t margin);

}  // namespace floe
