#include "test/property/random_nest.h"

#include <fmt/format.h>

namespace floe::property {
namespace {

enum Slot : std::uint8_t { kA, kB, kC, kX, kY, kScalars };

bool is_floating(const std::string& type) { return type == "double" || type == "float"; }

/// No expression throws the dice twice in an unspecified order: a seed means the same with every compiler.
class NestWriter {
 public:
  NestWriter(Dice& dice, const Nest& nest)
      : dice_(dice), nest_(nest), is_tame_(dice.percent(50)), declares_counters_(dice.percent(60)) {}

  std::string region() {
    const int depth = dice_.pick<int>({1, 2, 2, 2, 3, 3});
    loop(depth);
    if (dice_.percent(8)) assignment();
    if (dice_.percent(35)) loop(dice_.between(1, depth));
    return text_;
  }

 private:
  struct Reference {
    std::string text;
    Slot slot;
  };

  void line(const std::string& text) { text_ += std::string(2 * indent_, ' ') + text + "\n"; }

  template <typename Body>
  void block(const std::string& head, const Body& body) {
    line(head + " {");
    ++indent_;
    body();
    --indent_;
    line("}");
  }

  /// Whether to take one of the less regular choices, of which a tame nest has few.
  bool is_wild(int chance) { return dice_.percent(is_tame_ ? chance / 4 : chance); }
  std::string counter() { return counters_.empty() ? "0" : dice_.pick(counters_); }
  std::string size() { return dice_.pick({"n", "m"}); }

  std::string least_value() {
    if (counters_.empty() || !dice_.percent(22)) return dice_.pick({"0", "0", "0", "1", "2"});
    const std::string outer = counter();
    return dice_.pick(
        {outer, outer, outer + " + 1", outer + " / 2", fmt::format("({0} > 3 ? {0} - 3 : 0)", outer)});
  }

  std::string limit() {
    const std::string whole = size();
    if (!counters_.empty() && is_wild(5)) return "pick[" + counter() + "]";
    if (counters_.empty() || !dice_.percent(22))
      return dice_.pick({whole, whole, whole, whole, whole + " - 1", whole + " / 2", "5"});
    const std::string outer = counter();
    return dice_.pick({outer, outer + " + 1", whole + " - " + outer,
                       fmt::format("({0} + 4 < {1} ? {0} + 4 : {1})", outer, whole)});
  }

  std::string loop_header(const std::string& name) {
    const std::string least = least_value();
    const std::string end = limit();
    const std::string type = declares_counters_ ? dice_.pick({"int ", "int ", "long "}) : "";
    const int step = dice_.percent(15) ? dice_.between(2, 3) : 1;
    if (dice_.percent(15))
      return fmt::format("for ({0}{1} = {2} - 1; {1} >= {3}; {1} -= {4})", type, name, end, least, step);
    return fmt::format("for ({0}{1} = {2}; {1} < {3}; {1}{4})", type, name, least, end,
                       step == 1 ? "++" : fmt::format(" += {}", step));
  }

  /// A loop with at most `depth` levels, its own included.
  void loop(int depth) {
    const std::string name(1, "ijk"[counters_.size()]);
    block(loop_header(name), [&] {
      counters_.push_back(name);
      depth > 1 ? outer_body(depth - 1) : statements();
      counters_.pop_back();
    });
  }

  void outer_body(int depth) {
    if (dice_.percent(20)) statement();
    if (is_wild(10))
      block("if (" + condition() + ")", [&] { loop(depth); });
    else
      loop(depth);
    if (dice_.percent(15)) statement();
    if (dice_.percent(15)) loop(1);
  }

  void statements() {
    if (dice_.percent(20)) return through_temporary();
    for (int count = dice_.pick<int>({1, 1, 1, 2, 2, 3}); count > 0; --count) statement();
  }

  void through_temporary() {
    const std::string name = dice_.pick({"t", "t", "u"});
    const std::string declaration = name == "u" ? nest_.types[kScalars] + " " : "";
    line(declaration + name + " = " + value_for(kScalars, false) + ";");
    if (dice_.percent(30)) statement();
    const Reference target = array_target();
    const std::string assign = nest_.is_exact ? " = " : dice_.pick({" = ", " += "});
    line(target.text + assign + readable({name, kScalars}, target.slot) + ";");
  }

  void statement() {
    if (is_wild(4)) return line("if (" + data_condition() + ") break;");
    if (is_wild(3)) return line("if (" + condition() + ") continue;");
    if (dice_.percent(8)) return reduction();
    if (!is_wild(24)) return assignment();
    block("if (" + condition() + ")", [&] { assignment(); });
    if (dice_.percent(35)) block("else", [&] { assignment(); });
  }

  void assignment() {
    const Reference target = dice_.percent(15) ? local() : array_target();
    const std::string assign = dice_.pick({"=", "=", "+=", "+=", "-="});
    line(target.text + " " + assign + " " + value_for(target.slot, nest_.is_exact && assign != "=") + ";");
  }

  /// Updates of one place by values that the nest does not change.
  void reduction() {
    const Reference target =
        dice_.percent(60) ? local() : Reference{"x[" + subscript(counters_.front()) + "]", kX};
    const std::string value = readable(operand(true), target.slot);
    std::vector<std::string> forms = {"{0} += {1};", "{0} = {1} + {0};", "if ({1} + 1 > {0}) {0} = {1} + 1;",
                                      "{0} = {1} + 1 < {0} ? {1} + 1 : {0};"};
    if (!is_floating(nest_.types[target.slot]) && !nest_.is_exact)
      forms.insert(forms.end(), {"{0} ^= {1};", "{0} *= {1} + 2;", "{0}++;"});
    line(fmt::format(fmt::runtime(dice_.pick(forms)), target.text, value));
  }

  std::string condition() { return dice_.percent(45) ? data_condition() : affine_condition(); }

  std::string data_condition() {
    const std::string tested = operand(false).text;
    return tested + dice_.pick({" > 3", " < 5", " >= 2"});
  }

  std::string affine_condition() {
    const std::string& inner = counters_.back();
    const std::string other = counters_.size() > 1 ? counters_.front() : size();
    return dice_.pick({inner + " < " + other, inner + " != " + other, inner + " == " + other + " - 1",
                       inner + " % 2 == 0", inner + " + " + other + " >= 7", "n > m",
                       "(" + inner + " - 5) / 2 < " + other + " % 3",
                       "(" + inner + " - " + other + ") % 3 == -1", inner + " > 1 && " + other + " < 9",
                       inner + " < 2 || " + other + " % 3 == 1"});
  }

  /// Usually `preferred`, perhaps with an offset.
  std::string subscript(const std::string& preferred) {
    if (!is_wild(30))
      return preferred + (dice_.percent(is_tame_ ? 10 : 35) ? dice_.pick({" + 1", " + 2"}) : "");
    const std::string any = counter();
    return dice_.pick({any, any, any + " + 1", "1", "2 * " + any, any + " + " + preferred, any + " / 2",
                       any + " % 3", "w - 1 - " + any, "pick[" + any + "]"});
  }

  Reference element(Slot slot) {
    if (slot == kX || slot == kY) return {(slot == kX ? "x[" : "y[") + subscript(counter()) + "]", slot};
    const int count = static_cast<int>(counters_.size());
    const int column_level = count > 1 ? dice_.between(1, count - 1) : 0;
    std::string row = subscript(count > 1 ? counters_[dice_.between(0, column_level - 1)] : "0");
    std::string column = subscript(count > 0 ? counters_[column_level] : "0");
    if (dice_.percent(slot == kC ? 30 : 8)) std::swap(row, column);
    if (slot == kB) return {fmt::format("B[({}) * w + {}]", row, column), slot};
    return {fmt::format("{}[{}][{}]", slot == kA ? 'A' : 'C', row, column), slot};
  }

  Reference array_target() { return element(dice_.pick<Slot>({kA, kA, kB, kB, kX})); }

  Reference local() {
    if (dice_.percent(25))
      return {"row[" + subscript(counters_.empty() ? "0" : counters_.back()) + "]", kScalars};
    return {dice_.pick({"s", "s", "t"}), kScalars};
  }

  Reference operand(bool is_read_only) {
    if (is_read_only || dice_.percent(is_tame_ ? 70 : 40)) return element(dice_.pick<Slot>({kC, kY}));
    return dice_.percent(15) ? local() : array_target();
  }

  /// A floating value that does not fit an integer would be undefined there, so it is only compared.
  [[nodiscard]] std::string readable(const Reference& reference, Slot target) const {
    const bool is_safe = is_floating(nest_.types[target]) || !is_floating(nest_.types[reference.slot]);
    return is_safe ? reference.text : "(" + reference.text + " > 2)";
  }

  /// Exact values grow no faster than the number of assignments: each takes in one changing value at most.
  std::string value_for(Slot target, bool is_read_only) {
    const std::string first = readable(operand(is_read_only), target);
    const std::string second = readable(operand(nest_.is_exact), target);
    const std::string fixed = readable(operand(true), target);
    const std::string index = counter();
    if (nest_.is_exact)
      return dice_.pick({first, first + " + " + second, second + " * " + fixed, first + " + " + index});
    const std::string choice = fmt::format("{0} - 1 > 2 ? {0} : {1}", fixed, second);
    if (!is_floating(nest_.types[target]))
      return dice_.pick({first, first + " + " + second, first + " * " + fixed, first + " / 3 - " + index,
                         first + " ^ " + fixed, "(" + first + " >> 1) + 1", choice,
                         first + " % (" + fixed + " + 1)", "(" + first + " % 2 && " + second + " != 1)"});
    return dice_.pick({first, "0.25f * (" + first + " + " + second + ")", "0.3 * " + first + " + " + fixed,
                       first + " * " + fixed + " / 16", first + " / 3 - " + index, choice, "-" + first,
                       "__builtin_fabs(" + first + " - 2.5)", "(float)" + first + " / (" + index + " + 1)"});
  }

  Dice& dice_;
  const Nest& nest_;
  bool is_tame_;
  bool declares_counters_;
  std::vector<std::string> counters_;
  std::string text_;
  int indent_ = 1;
};

}  // namespace

std::string Nest::source() const {
  std::string results;
  for (std::size_t k = 0; k < live.size(); ++k) results += fmt::format("  out[{}] = {};\n", k, live[k]);
  return fmt::format(
      "void kernel(int n, int m, int w, {0} A[w][w], {1} *B, {2} C[w][w], {3} *x, const {4} *y,\n"
      "            const int *pick, double *out) {{\n"
      "  {5} s = 1, t = 2, row[96] = {{3}};\n"
      "  int i = -1, j = -2, k = -3;\n"
      "  (void)n, (void)m, (void)A, (void)B, (void)C, (void)x, (void)y, (void)pick, (void)out;\n"
      "  (void)s, (void)t, (void)row[0], (void)i, (void)j, (void)k;\n"
      "#pragma scop\n{6}#pragma endscop\n{7}}}\n",
      types[kA], types[kB], types[kC], types[kX], types[kY], types[kScalars], region, results);
}

Nest random_nest(Dice& dice) {
  Nest nest = {.region = "", .is_exact = dice.percent(15)};
  const auto any_type = [&] {
    return nest.is_exact ? dice.pick({"double", "double", "int"})
                         : dice.pick({"double", "double", "float", "int", "unsigned char"});
  };
  nest.types.fill(any_type());
  if (dice.percent(40))
    for (std::string& type : nest.types) type = any_type();
  for (const char* name : {"s", "s", "t", "row[1]", "i", "j", "k"})
    if (dice.percent(40) && (nest.live.empty() || nest.live.back() != name)) nest.live.emplace_back(name);
  nest.region = NestWriter(dice, nest).region();
  return nest;
}

}  // namespace floe::property
