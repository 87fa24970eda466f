#include "transforms/affine/recount.h"

#include <fmt/format.h>

#include <algorithm>

#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"

namespace floe {
namespace {

constexpr std::string_view kCounts = " counts ";

/// The loop's value in the source's terms, such as `j + i`.
std::string formula_of(const Loop& loop) {
  const std::size_t at = loop.meaning.find(kCounts);
  return at == std::string::npos ? loop.name : loop.meaning.substr(at + kCounts.size());
}

void set_formula(Loop& loop, const std::string& formula) {
  loop.meaning = formula == loop.name ? "" : fmt::format("{}{}{}", loop.name, kCounts, formula);
}

/// ` + 2 * i`, ` - i`, or for no name ` + 2`.
std::string term(std::int64_t factor, const std::string& name = "") {
  if (factor == 0) return "";
  const char sign = factor < 0 ? '-' : '+';
  if (name.empty()) return fmt::format(" {} {}", sign, std::abs(factor));
  return std::abs(factor) == 1 ? fmt::format(" {} {}", sign, name)
                               : fmt::format(" {} {} * {}", sign, std::abs(factor), name);
}

/// Calls `change` with each piece and its depth.
Transformed recount(Kernel kernel, const Selection& loop, const std::function<void(Loop&, int)>& change) {
  require_changeable(kernel, loop);
  for (const int piece : loop) change(find_loop(kernel, piece), depth_of(kernel, piece));
  refresh_strides(kernel);
  return {std::move(kernel)};
}

int depth_around(const LoopPath& path, const Selection& outer, const Kernel& kernel) {
  const auto found = std::find_if(path.begin(), path.end() - 1,
                                  [&](const Loop* around) { return includes(outer, around->id); });
  if (found == path.end() - 1)
    throw Refusal(fmt::format("loop {} can only be skewed by a loop around it, which {} is not",
                              path.back()->name, name_of(kernel, outer)));
  return static_cast<int>(found - path.begin());
}

}  // namespace

Transformed shift(Kernel kernel, const Selection& loop, std::int64_t amount) {
  require_in_range("a shift", amount);
  return recount(std::move(kernel), loop, [&](Loop& piece, int depth) {
    const std::int64_t offset = piece.is_descending ? -amount : amount;
    for_each_statement(piece.body, [&](Statement& statement) {
      statement.transform[depth] = statement.transform[depth].add_constant(offset);
    });
    set_formula(piece, formula_of(piece) + term(offset));
  });
}

Transformed skew(Kernel kernel, const Selection& loop,
                 const std::vector<std::pair<Selection, std::int64_t>>& factors, const std::string& name) {
  for (const auto& [outer, factor] : factors) require_in_range("a skewing factor", factor);
  if (!name.empty()) require_loop_names({name}, 1);
  return recount(kernel, loop, [&](Loop& piece, int depth) {
    const LoopPath path = path_to(kernel, piece.id);
    std::string formula = formula_of(piece);
    for (const auto& by : factors) {
      const int outer = depth_around(path, by.first, kernel);
      for_each_statement(piece.body, [&](Statement& statement) {
        statement.transform[depth] =
            statement.transform[depth].add(statement.transform[outer].scale(by.second));
      });
      formula += term(by.second, path[outer]->name);
    }
    if (!name.empty()) piece.name = name;
    set_formula(piece, formula);
  });
}

Transformed scale(Kernel kernel, const Selection& loop, std::int64_t factor) {
  require_in_range("a scaling factor", factor, 1);
  return recount(std::move(kernel), loop, [&](Loop& piece, int depth) {
    if (factor == 1) return;
    require_in_range("the step of loop " + piece.name, factor * loop_stride(piece, depth), 1);
    for_each_statement(piece.body, [&](Statement& statement) {
      statement.transform[depth] = statement.transform[depth].scale(factor);
    });
    const std::string formula = formula_of(piece);
    const bool is_sum = formula.contains(' ');
    set_formula(piece, fmt::format("{} * {}", factor, is_sum ? "(" + formula + ")" : formula));
  });
}

Transformed reverse(Kernel kernel, const Selection& loop) {
  return recount(std::move(kernel), loop,
                 [](Loop& piece, int) { piece.is_descending = !piece.is_descending; });
}

}  // namespace floe
