#include "test/property/random_stencil.h"

#include <fmt/format.h>

namespace floe::property {
namespace {

enum class Border : std::uint8_t { Skipped, Clamped, Mirrored, Periodic, Constant };

/// No expression throws the dice twice in an unspecified order: a seed means the same with every compiler.
class StencilWriter {
 public:
  StencilWriter(Dice& dice, std::string type)
      : dice_(dice),
        type_(std::move(type)),
        border_(dice.percent(60) ? Border::Skipped
                                 : dice.pick<Border>({Border::Clamped, Border::Mirrored, Border::Periodic,
                                                      Border::Constant})) {}

  std::string region() {
    if (dice_.percent(25)) return dice_.percent(50) ? sweep("B", "A") : through_scratch("A", "B");
    // Six sweeps that each grow values less than a hundredfold stay exact in a double.
    const std::string loop = dice_.pick(
        {"for (int step = 0; step < 3; step++)", "for (int step = 1; step <= m % 4; step++)",
         "for (int step = 3; step > 0; step--)", "for (int step = 0; step < n && step < 3; step++)"});
    if (dice_.percent(15))
      return fmt::format(
          "{0} *now = &A[0][0], *next = B;\n{1} {{\n{2}{0} *old = now;\nnow = next;\nnext = old;\n}}\n",
          type_, loop, sweep("next", "now"));
    const std::string extra = dice_.percent(30) ? beside_the_sweeps() : "";
    return loop + " {\n" + extra + sweeps() + "}\n";
  }

  /// Values then grow along a sweep, beyond what a double holds exactly.
  [[nodiscard]] bool works_in_place() const { return works_in_place_; }

 private:
  std::string sweeps() {
    const int kind = dice_.between(1, 7);
    works_in_place_ = kind <= 2;
    if (kind == 1) return sweep("A", "A");
    if (kind == 2) return sweep("A", "A", "(i + j + step) % 2 == 0");
    if (kind == 3) return through_scratch("A", "A");
    const std::string first = sweep("B", "A");
    return first + (kind == 4 ? nest(1, "", cell("A", "i", "j") + " = " + cell("B", "i", "j") + ";")
                              : sweep("A", "B"));
  }

  std::string beside_the_sweeps() {
    return dice_.pick({"for (int j = 0; j < m; j++) A[0][j] = step;\n",
                       "for (int i = 0; i < n; i++) A[i][0] = A[i][1];\n", "A[2][3] += y[step];\n",
                       "x[step] = A[3][1];\n", "t = y[step];\n"});
  }

  std::string through_scratch(const std::string& from, const std::string& to) {
    const std::string fill = nest(0, "",
                                  fmt::format("scratch[i][j] = {} - {};", cell(from, "i", "j"),
                                              cell(from, dice_.pick({"i", "i + 1"}), "j + 1")));
    return type_ + " scratch[w][w];\n" + fill + sweep(to, "scratch");
  }

  static std::string cell(const std::string& array, const std::string& row, const std::string& column) {
    const bool is_flat = array == "B" || array == "now" || array == "next";
    return is_flat ? fmt::format("{}[({}) * w + ({})]", array, row, column)
                   : fmt::format("{}[{}][{}]", array, row, column);
  }

  [[nodiscard]] std::string subscript(const std::string& counter, const std::string& offset,
                                      const std::string& size) const {
    const std::string moved = fmt::format("{} + {}", counter, offset);
    if (offset == "0") return counter;
    if (border_ == Border::Clamped)
      return fmt::format("{0} < 0 ? 0 : {0} >= {1} ? {1} - 1 : {0}", moved, size);
    if (border_ == Border::Mirrored)
      return fmt::format("{0} < 0 ? -({0}) - 1 : {0} >= {1} ? 2 * {1} - 1 - ({0}) : {0}", moved, size);
    return border_ == Border::Periodic ? fmt::format("({0} + {1}) % {1}", moved, size) : moved;
  }

  [[nodiscard]] std::string tap(const std::string& array, const std::string& down,
                                const std::string& across) const {
    const std::string value = cell(array, subscript("i", down, "n"), subscript("j", across, "m"));
    if (border_ != Border::Constant) return value;
    return fmt::format("(i + {0} >= 0 && i + {0} < n && j + {1} >= 0 && j + {1} < m ? {2} : 0)", down, across,
                       value);
  }

  /// Taps come in pairs that mirror each other across the column, with equal or opposite weights.
  std::string written_out(const std::string& array, int radius) {
    std::string sum = tap(array, "0", "0");
    for (int pairs = dice_.between(1, 3); pairs > 0; --pairs) {
      const int down = dice_.between(-radius, radius);
      const int across = dice_.between(0, radius);
      const std::string weight = dice_.pick({"", "", "2 * ", "y[1] * ", "C[i][j] * ", "t * "});
      const std::string sign = dice_.pick({" + ", " + ", " - "});
      const std::string partner =
          dice_.percent(75) ? sign + tap(array, std::to_string(down), std::to_string(-across)) : "";
      sum += fmt::format(" + {}({}{})", weight, tap(array, std::to_string(down), std::to_string(across)),
                         partner);
    }
    return sum;
  }

  std::string sweep(const std::string& to, const std::string& from, const std::string& guard = "") {
    const int radius = border_ == Border::Mirrored ? 1 : dice_.pick<int>({1, 1, 2});
    const int margin = border_ == Border::Skipped ? radius : 0;
    const std::string store = cell(to, "i", "j") + dice_.pick({" = ", " = ", " += "});
    if (dice_.percent(75)) return nest(margin, guard, store + written_out(from, radius) + ";");
    const std::string weight = dice_.pick({"", "C[u + 1][v + 1] * ", "y[u * u + v * v] * "});
    return nest(margin, guard,
                fmt::format("{{\n{} sum = 0;\nfor (int u = -1; u <= 1; u++)\nfor (int v = -1; v <= 1; v++) "
                            "sum += {}{};\n{}sum;\n}}",
                            type_, weight, tap(from, "u", "v"), store));
  }

  std::string nest(int margin, const std::string& guard, const std::string& body) {
    const char* rows = dice_.percent(10) ? "for (int i = n - 1 - {0}; i >= {0}; i--)"
                                         : "for (int i = {0}; i < n - {0}; i++)";
    return fmt::format("{}\nfor (int j = {}; j < m - {}; j++)\n{}{}\n",
                       fmt::format(fmt::runtime(rows), margin), margin, margin,
                       guard.empty() ? "" : "if (" + guard + ") ", body);
  }

  Dice& dice_;
  std::string type_;
  Border border_;
  bool works_in_place_ = false;
};

}  // namespace

Nest random_stencil(Dice& dice) {
  Nest nest = {.region = "", .is_exact = true};
  nest.types.fill(dice.pick({"double", "double", "double", "int"}));
  StencilWriter writer(dice, nest.types.front());
  nest.region = writer.region();
  nest.is_exact = !writer.works_in_place();
  return nest;
}

}  // namespace floe::property
