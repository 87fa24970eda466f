// A flat counter p as a number in a mixed radix, whose digits `/` and `%` pick out.
#pragma once
#include <map>
#include <optional>

#include "ast/tree.h"

namespace floe {

/// constant * the factors, each an integer expression of the source.
struct Product {
  std::int64_t constant = 1;
  std::vector<Expr> factors = {};

  [[nodiscard]] Product times(const Product& other) const;
  /// If the other's constant and factors are all among its own.
  [[nodiscard]] std::optional<Product> over(const Product& other) const;
  [[nodiscard]] bool operator==(const Product& other) const;
  [[nodiscard]] Expr as(const Type& type) const;
};
[[nodiscard]] Product product_of(const Expr& expr);

/// p % high / low * scale, where `low` divides `high`: the digits of p whose strides are from `low` up to
/// `high`. Without `high`, all from `low` up.
struct Digits {
  Product low = {};
  std::optional<Product> high = {};
  Product scale = {};
};

/// The digits that an integer expression holds, given those of some variables and the values of others.
[[nodiscard]] std::optional<Digits> digits_of(const Expr& expr, const std::map<Variable, Digits>& known,
                                              const std::map<Variable, Expr>& invariants);

}  // namespace floe
