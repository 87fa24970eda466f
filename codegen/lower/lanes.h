// What differs from lane to lane in a vectorised loop's body, and how one lane sees it.
#pragma once
#include "codegen/lower/strip.h"

namespace floe::lower {

class Lanes {
 public:
  /// Lane numbers rise with the counter, so a loop that counts down runs its last lane first.
  /// `contested` holds the variables through which other threads may be storing.
  Lanes(const Stmt& body, Strip strip, Variables contested);

  [[nodiscard]] const Strip& strip() const { return strip_; }
  [[nodiscard]] int count() const { return strip_.width; }

  [[nodiscard]] bool varies(const Expr& expr) const;
  [[nodiscard]] bool varies(const Variable& variable) const { return varying_.contains(variable); }
  /// Whether the expression varies with something besides the counter.
  [[nodiscard]] bool holds_varying_data(const Expr& expr) const;
  /// Whether the expression loads from an address that varies with something besides the counter.
  [[nodiscard]] bool holds_gather(const Expr& expr) const;
  /// Whether the lvalue is, or is part of, a variable that the body declares.
  [[nodiscard]] bool is_private(const Expr& lvalue) const;
  /// Whether all lanes take the same way through this Block, If or Range, and can take it together.
  [[nodiscard]] bool is_shared(const Stmt& stmt) const;
  /// Whether one lane's store inside an If may decide which way the next lane takes through it.
  [[nodiscard]] bool feeds_own_condition(const Stmt& choice) const;
  /// The constant by which an integer expression grows from one lane to the next, if there is one.
  [[nodiscard]] std::optional<std::int64_t> stride(const Expr& expr) const;
  /// The same for the address of an lvalue, in elements.
  [[nodiscard]] std::optional<std::int64_t> address_stride(const Expr& lvalue) const;

  /// Whether all of the lvalue's array can be read without a race.
  [[nodiscard]] bool may_read_around(const Expr& lvalue) const;
  /// Whether the cells between the lanes of an lvalue with stride 2 can be read without a race.
  [[nodiscard]] bool may_read_between(const Expr& lvalue) const;

  /// Gives a varying variable room for every lane: it becomes a vector, an array of vectors, or else an
  /// array with an element for each lane. Returns the variable to declare.
  Variable widen(const Variable& variable);
  /// A new scalar whose lanes are those of a vector variable.
  Expr scalar_view(const Variable& vector, const Type& type);
  /// The vector that holds all lanes of a private lvalue, or null if no one vector does.
  [[nodiscard]] Expr whole(const Expr& lvalue) const;

  /// The scalar expression that a lane computes. `lane` is an index expression.
  [[nodiscard]] Expr in_lane(const Expr& expr, const Expr& lane) const;
  /// Runs scalar code lane after lane in the order of the iterations; with a mask, in the active lanes.
  [[nodiscard]] Stmt each_lane(const Stmt& stmt, const Expr& mask = {}) const;

 private:
  void find_varying(const Stmt& stmt);
  [[nodiscard]] bool can_widen(const Stmt& declaration) const;
  [[nodiscard]] Expr in_vector(const Expr& lvalue) const;
  [[nodiscard]] Expr pick_lane(const Expr& expr, const Expr& lane) const;

  Stmt body_;
  Strip strip_;
  Variables contested_;
  Writes writes_;
  Variables private_;
  Variables addressed_;
  Variables varying_;  ///< Not the counter.
  Substitution vectors_;
  Substitution lane_arrays_;
};

}  // namespace floe::lower
