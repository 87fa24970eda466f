// Updates: assignments that fold a term into their target with an associative, commutative operator.
#pragma once
#include <optional>

#include "ast/tree.h"

namespace floe {

/// NumberMin and NumberMax are `fmin` and `fmax`, which prefer any number to a NaN.
enum class Fold : std::uint8_t { Sum, Product, And, Or, Xor, Min, Max, NumberMin, NumberMax };

/// `target = target FOLD term`, where the term does not mention the target.
struct Update {
  Fold fold;
  Expr target;
  Expr term;  ///< Of the target's type.
};

/// Recognises `s += e`, `s -= e`, `s++`, `s = s + e + f`, `m = e > m ? e : m`, `m = fmax(m, e)` and the like.
[[nodiscard]] std::optional<Update> as_update(const Expr& expr);

/// The value that folding leaves unchanged.
[[nodiscard]] Expr identity_of(Fold fold, const Type& type);

/// The update as an assignment. Signed sums and products wrap, since another order may overflow on the way.
[[nodiscard]] Expr fold_into(const Update& update);

}  // namespace floe
