// Compiles a kernel with a recipe in this process, and matches the result.
#pragma once
#include <gmock/gmock.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace floe {
struct Program;
}

namespace floe::test {

struct Settings {
  std::string function = {};
  std::map<std::string, std::string> params = {};
  std::string cpu = "avx2";
};

struct Compiled {
  std::shared_ptr<const Program> program;  ///< Null after a refusal.
  std::string code;                        ///< The C, then any CUDA.
  std::string printed;                     ///< By the recipe.
  std::string refusal;                     ///< As the user sees it.
};

std::ostream& operator<<(std::ostream& out, const Compiled& compiled);

/// The two texts go by the names kernel.c and recipe.lua.
[[nodiscard]] Compiled compile(const std::string& source, const std::string& recipe,
                               const Settings& settings = {});

/// How often the code matches a regular expression.
[[nodiscard]] std::ptrdiff_t count_of(const Compiled& compiled, const std::string& pattern);

using Claim = testing::Matcher<const Compiled&>;

[[nodiscard]] Claim IsAccepted();
/// The recipe changes the code, and `floe check` finds the same results.
[[nodiscard]] Claim RunsLikeSource();
/// It is accepted, and the code contains the text.
[[nodiscard]] Claim Emits(const std::string& text);
/// It is accepted, and this is all that the recipe prints, but for the last line end.
[[nodiscard]] Claim Prints(const std::string& text);

/// Texts that a refusal must contain.
using Evidence = std::vector<std::string>;
[[nodiscard]] Claim IsRefusedWith(const Evidence& evidence);
[[nodiscard]] std::string recipe_line(int line);
[[nodiscard]] std::string source_line(int line);

/// The recipe, then a line that prints the names of all loops.
inline std::string listing_loops(const std::string& recipe) {
  return recipe + R"(
    local names = {}
    for k, loop in ipairs(loops()) do names[k] = loop.name end
    print(table.concat(names, " ")))";
}

}  // namespace floe::test
