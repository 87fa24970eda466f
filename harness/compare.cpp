#include "harness/compare.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ast/build.h"
#include "ast/rewrite.h"

namespace floe::harness {
namespace {

/// Each is about the square root of the type's rounding error, which allows for sums of millions of terms.
constexpr double kFloatTolerance = 1e-3;
constexpr double kDoubleTolerance = 1e-8;

template <typename T>
T load(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

long double load_real(std::string_view bytes) {
  if (bytes.size() == sizeof(float)) return load<float>(bytes);
  return bytes.size() == sizeof(double) ? load<double>(bytes) : load<long double>(bytes);
}

template <typename Signed>
long double load_as(std::string_view bytes, bool is_signed) {
  if (is_signed) return load<Signed>(bytes);
  return load<std::make_unsigned_t<Signed>>(bytes);
}

/// On the 64-bit targets, a `long double` holds every such integer.
long double load_integer(CellKind kind, std::string_view bytes) {
  const bool is_signed = kind == CellKind::Signed;
  if (bytes.size() == 1) return load_as<std::int8_t>(bytes, is_signed);
  if (bytes.size() == 2) return load_as<std::int16_t>(bytes, is_signed);
  return bytes.size() == 4 ? load_as<std::int32_t>(bytes, is_signed)
                           : load_as<std::int64_t>(bytes, is_signed);
}

std::string value_text(CellKind kind, std::string_view bytes) {
  switch (kind) {
    case CellKind::Floating:
    case CellKind::Complex:
      if (bytes.size() == sizeof(float)) return fmt::format("{}", load<float>(bytes));
      if (bytes.size() == sizeof(double)) return fmt::format("{}", load<double>(bytes));
      return fmt::format("{}", load<long double>(bytes));
    case CellKind::Pointer:
    case CellKind::Stream:
      return load<std::intptr_t>(bytes) == 0 ? "the pointer that it was" : "a pointer to somewhere else";
    case CellKind::Opaque:
      return "the bytes " + llvm::toHex(llvm::StringRef(bytes));
    default:
      return fmt::format("{:.0f}", load_integer(kind, bytes));
  }
}

bool is_close(long double a, long double b, double tolerance, long double typical) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
  if (tolerance == 0 || std::isinf(a) || std::isinf(b)) return a == b && std::signbit(a) == std::signbit(b);
  return std::abs(a - b) <= tolerance * std::max({std::abs(a), std::abs(b), typical});
}

/// The mean magnitude. A sum that cancels is only as accurate as its terms, for which this stands.
long double typical_magnitude(std::string_view values, std::size_t bytes) {
  long double sum = 0;
  long double count = 0;
  for (std::size_t offset = 0; offset < values.size(); offset += bytes) {
    const long double value = load_real(values.substr(offset, bytes));
    if (!std::isfinite(value)) continue;
    sum += std::abs(value);
    count++;
  }
  return count > 0 ? sum / count : 0;
}

/// The C text of the cell with the given rank in the order of subscripts.
std::string element_name(const Cells& cells, const Layout& layout, std::int64_t rank) {
  std::string text;
  for (auto step = cells.steps.rbegin(); step != cells.steps.rend(); ++step) {
    if (!step->field.empty()) {
      text.insert(0, "." + step->field);
      continue;
    }
    const Interval& interval = layout.intervals.at(step->path);
    if (step->base->kind == TypeKind::Pointer && interval.first == 0 && interval.end == 1 &&
        text.starts_with('.')) {
      text.replace(0, 1, "->");
    } else {
      text.insert(0, fmt::format("[{}]", interval.first + (rank % interval.length())));
    }
    rank /= interval.length();
  }
  return cells.root + text;
}

struct Tolerance {
  double relative = 0;
  bool allows_one_off = false;  ///< For integers: a floating value near a whole number may round either way.
};

bool rounds_to_integers(const Subject& subject) {
  bool is_found = false;
  visit_exprs(subject.region().body, [&](const Expr& expr) {
    const bool converts =
        is_conversion(expr) || expr->kind == ExprKind::Call || expr->kind == ExprKind::Assign;
    is_found |= converts && is_integer(expr->type) && !expr->operands.empty() &&
                expr->operands.back()->type->kind == TypeKind::Floating;
  });
  return is_found;
}

/// Adds to the counts, and gives the offset of the first value that differs.
std::optional<std::size_t> compare_values(const States& states, std::size_t bytes, CellKind kind,
                                          Tolerance tolerance, Comparison& counts) {
  const bool is_real = kind == CellKind::Floating || kind == CellKind::Complex;
  const bool is_rounded =
      tolerance.allows_one_off && (kind == CellKind::Signed || kind == CellKind::Unsigned);
  counts.compared += static_cast<std::int64_t>(states.expected.size() / bytes);
  if (states.before == states.expected && states.expected == states.actual) return {};
  const long double typical =
      is_real && tolerance.relative > 0 ? typical_magnitude(states.expected, bytes) : 0;
  for (std::size_t offset = 0; offset < states.expected.size(); offset += bytes) {
    const std::string_view expected = states.expected.substr(offset, bytes);
    const std::string_view actual = states.actual.substr(offset, bytes);
    if (expected != states.before.substr(offset, bytes)) {
      counts.changed++;
      if (is_real && !std::isfinite(load_real(expected))) counts.non_finite++;
    }
    if (expected == actual) continue;
    if (is_rounded && std::abs(load_integer(kind, expected) - load_integer(kind, actual)) <= 1) continue;
    if (!is_real || !is_close(load_real(expected), load_real(actual), tolerance.relative, typical))
      return offset;
  }
  return {};
}

void compare_cells(const Input& input, const Cells& cells, const Layout& layout, const States& states,
                   Tolerance tolerance, Comparison& comparison) {
  const bool is_complex = cells.kind == CellKind::Complex;
  const std::size_t bytes = cell_bytes(cells) / (is_complex ? 2 : 1);
  const auto offset = compare_values(states, bytes, cells.kind, tolerance, comparison);
  if (!offset) return;
  std::string element = element_name(cells, layout, static_cast<std::int64_t>(*offset) / cell_bytes(cells));
  if (input.scope == Scope::Result) element.replace(0, cells.root.size(), "the returned value");
  if (is_complex) element = fmt::format("{}({})", *offset / bytes % 2 == 0 ? "creal" : "cimag", element);
  comparison.difference = {element, value_text(cells.kind, states.expected.substr(*offset, bytes)),
                           value_text(cells.kind, states.actual.substr(*offset, bytes))};
}

bool is_same_word(llvm::StringRef a, llvm::StringRef b, double tolerance) {
  double x = 0;
  double y = 0;
  // The last of the six digits that printf shows by default may round the other way.
  const double printed_tolerance = std::max(tolerance, 1e-5);
  return a == b || (llvm::to_float(a, x) && llvm::to_float(b, y) && is_close(x, y, printed_tolerance, 1));
}

bool is_same_line(llvm::StringRef a, llvm::StringRef b, double tolerance) {
  if (a == b || tolerance == 0) return a == b;
  llvm::SmallVector<llvm::StringRef> a_words;
  llvm::SmallVector<llvm::StringRef> b_words;
  llvm::SplitString(a, a_words, " \t,;:=()[]");
  llvm::SplitString(b, b_words, " \t,;:=()[]");
  return std::ranges::equal(a_words, b_words, [&](auto x, auto y) { return is_same_word(x, y, tolerance); });
}

}  // namespace

double tolerance_for(const Subject& subject) {
  bool has_float_arithmetic = false;
  visit_exprs(subject.region().body, [&](const Expr& expr) {
    const bool computes = expr->kind == ExprKind::Binary || expr->kind == ExprKind::Assign;
    has_float_arithmetic |= computes && expr->type->kind == TypeKind::Floating && expr->type->bytes <= 4;
  });
  return has_float_arithmetic ? kFloatTolerance : kDoubleTolerance;
}

Comparison compare_states(const Subject& subject, const Layout& layout, const States& states,
                          double tolerance) {
  const auto total = static_cast<std::size_t>(layout.bytes(subject));
  if (states.before.size() != total || states.expected.size() != total || states.actual.size() != total) {
    throw Refusal("the driver's results are incomplete", subject.region().location);
  }
  const Tolerance allowed{tolerance, tolerance > 0 && rounds_to_integers(subject)};
  Comparison comparison;
  std::size_t offset = 0;
  for (const Input& input : subject.inputs) {
    for (const Cells& cells : input.cells) {
      const auto bytes = static_cast<std::size_t>(layout.count(cells)) * cell_bytes(cells);
      const States part{states.before.substr(offset, bytes), states.expected.substr(offset, bytes),
                        states.actual.substr(offset, bytes)};
      offset += bytes;
      if (cells.is_compared) compare_cells(input, cells, layout, part, allowed, comparison);
      if (comparison.difference) return comparison;
    }
  }
  return comparison;
}

std::optional<Difference> compare_printed(const std::string& expected, const std::string& actual,
                                          double tolerance) {
  llvm::SmallVector<llvm::StringRef> expected_lines;
  llvm::SmallVector<llvm::StringRef> actual_lines;
  llvm::StringRef(expected).split(expected_lines, '\n');
  llvm::StringRef(actual).split(actual_lines, '\n');
  const auto [a, b] = std::ranges::mismatch(expected_lines, actual_lines,
                                            [&](auto x, auto y) { return is_same_line(x, y, tolerance); });
  if (a == expected_lines.end() && b == actual_lines.end()) return {};
  const auto text = [](auto line, const auto& lines) {
    return line == lines.end() ? "missing" : fmt::format("\"{}\"", line->str());
  };
  return Difference{fmt::format("printed line {}", a - expected_lines.begin() + 1), text(a, expected_lines),
                    text(b, actual_lines)};
}

}  // namespace floe::harness
