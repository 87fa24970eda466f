// The text of the macros that stand for vector operations.
#pragma once
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ast/tree.h"

namespace floe::lower {

using HelperPointer = std::shared_ptr<const Helper>;

[[nodiscard]] int lanes_of(const Type& vector);
/// `f64`, `u8`.
[[nodiscard]] std::string tag(const Type& element);
[[nodiscard]] Type mask_type(const Type& vector);

/// A macro's body for the targets where a preprocessor condition holds.
struct Variant {
  std::string condition;
  std::string body;
};

/// The macro `floe_<operation>_<vector>`. In a body, {V} is the vector type, {M} its mask type, {E} its
/// element type and {N} the number of lanes. The last variant serves every target.
[[nodiscard]] HelperPointer macro(const std::string& operation, const Type& type,
                                  const std::string& parameters, const std::vector<Variant>& variants,
                                  std::vector<HelperPointer> needs = {});

/// A statement expression, one line for each statement.
[[nodiscard]] std::string statements(const std::vector<std::string>& lines);
[[nodiscard]] std::string each_lane(const std::string& statement);

/// A cast to a vector of that size: the x86 builtins want their own types.
[[nodiscard]] std::string native(const std::string& element, const Type& type);

[[nodiscard]] std::string native_integers(const Type& type);

/// `item(0), item(1), ...`
template <typename Item>
[[nodiscard]] std::string list_of(int count, const Item& item) {
  std::vector<std::string> items;
  for (int k = 0; k < count; ++k) items.push_back(fmt::format("{}", item(k)));
  return fmt::format("{}", fmt::join(items, ", "));
}

}  // namespace floe::lower
