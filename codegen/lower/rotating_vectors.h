// Consecutive vectors of one row, which move from register to register as a loop goes along it.
#pragma once
#include <map>

#include "ast/tree.h"

namespace floe::lower {

/// Vector k starts k * lanes cells after vector 0. A trip defines those from 0 on, and inherits the earlier.
class RotatingVectors {
 public:
  RotatingVectors(std::string stem, Type type) : stem_(std::move(stem)), type_(std::move(type)) {}

  [[nodiscard]] Expr at(std::int64_t number);
  /// The vector that starts this many cells after vector 0.
  [[nodiscard]] Expr read(std::int64_t offset);
  /// How many cells before vector 0 have been read.
  [[nodiscard]] std::int64_t reach() const { return reach_; }
  /// How many vectors a trip inherits.
  [[nodiscard]] std::int64_t carried() const;
  /// Ends a trip that has defined `count` vectors.
  [[nodiscard]] Stmt advance(std::int64_t count);

 private:
  std::string stem_;
  Type type_;
  std::map<std::int64_t, Variable> vectors_;
  std::int64_t reach_ = 0;
};

/// Whether each trip of a vector loop runs to its end, right after the one before.
[[nodiscard]] bool may_rotate(const Stmt& loop);

}  // namespace floe::lower
