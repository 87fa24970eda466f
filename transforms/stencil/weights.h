// Sums of weighted terms: reading one out of an expression in any bracketing, and writing one.
#pragma once
#include <functional>

#include "ast/tree.h"

namespace floe {

/// The literal that an lvalue holds, if it is a known entry of a constant table; else null.
[[nodiscard]] Expr table_entry(const Expr& lvalue);

/// A number times a product of atoms, which are expressions that `Sums` knows by number.
struct Weight {
  double number = 1;
  std::vector<int> atoms = {};  ///< In rising order.

  [[nodiscard]] Weight operator*(const Weight& other) const;
  [[nodiscard]] Weight operator-() const { return {-number, atoms}; }
  /// Numbers that are a few roundings apart count as equal.
  [[nodiscard]] bool operator==(const Weight& other) const;
  /// 1 or -1 if the other is this one times that, else 0.
  [[nodiscard]] int sign_against(const Weight& other) const {
    return *this == other ? 1 : -*this == other ? -1 : 0;
  }
  [[nodiscard]] bool is_sign() const { return sign_against({}) != 0; }
};

struct Term {
  Weight weight;
  Expr value;
};

struct LinearForm {
  std::vector<Term> reads;   ///< Each value is an Access node, and occurs once. No weight is the number 0.
  std::vector<Term> others;  ///< Whatever else is added.
};

/// Whether the node adds or subtracts numbers that are not subscripts.
[[nodiscard]] bool is_sum(const Expr& expr);

/// Arithmetic in the type of one sum. Integers are added as unsigned, in which every order gives the same.
class Sums {
 public:
  using Test = std::function<bool(const Expr&)>;

  /// If the sum is converted to a narrower integer, `kept`, only that many of its bytes must be right.
  explicit Sums(const Type& type, const Type& kept = {});

  [[nodiscard]] const Type& type() const { return computed_; }
  [[nodiscard]] const Expr& atom(int number) const { return atoms_[number]; }

  /// Multiplies out the factors that are `is_weight`, and collects the accesses that are `is_read`.
  [[nodiscard]] LinearForm linear_form(const Expr& expr, const Test& is_weight, const Test& is_read);

  /// The greatest factor that the weights share, with the first one's sign. They are divided by it.
  [[nodiscard]] Weight take_common_factor(std::vector<Weight>& weights) const;

  /// Terms of equal or opposite weight are added first. Sums are balanced, and products form short chains
  /// that become fused multiply-adds.
  [[nodiscard]] Expr sum(const std::vector<Term>& terms) const;

  [[nodiscard]] Expr value(const Weight& weight) const;

 private:
  class Reader;

  [[nodiscard]] Weight as_atom(const Expr& expr);
  [[nodiscard]] Weight added(const Weight& a, const Weight& b);
  /// Null for 1.
  [[nodiscard]] Expr magnitude(const Weight& weight) const;

  Type source_;
  Type computed_;
  std::int64_t kept_bytes_;
  std::vector<Expr> atoms_;
};

}  // namespace floe
