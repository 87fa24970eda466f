// An lvalue as a variable and the steps from it: `t->cell[i].value` is t, [0], .cell, [i], .value.
#pragma once
#include <optional>

#include "ast/tree.h"

namespace floe {

struct PathStep {
  Type base;  ///< The type of what it steps from: a pointer, an array or a record.
  Type type;
  Expr subscript = {};  ///< Null for a field.
  std::string field = {};

  [[nodiscard]] bool follows_pointer() const { return base->kind == TypeKind::Pointer; }
};

struct Path {
  Variable root;
  std::vector<PathStep> steps = {};

  [[nodiscard]] Path prefix(std::size_t length) const;
  /// The number of steps up to and including the last that follows a pointer.
  [[nodiscard]] std::size_t pointer_steps() const;
  [[nodiscard]] Expr lvalue() const;
  /// The text with its subscripts left out: `t[].cell[].value`.
  [[nodiscard]] std::string pattern() const;
  /// Whether anything but its name can lead to it.
  [[nodiscard]] bool is_in_memory() const;
};

[[nodiscard]] bool is_lvalue(const Expr& expr);
/// None if it does not start from a variable, or changes a pointer's type on the way.
[[nodiscard]] std::optional<Path> path_of(const Expr& lvalue);

/// Whether two paths reach the same elements through the same pointer, or lie in the same named object.
[[nodiscard]] bool same_storage(const Path& a, const Path& b);
/// Whether they are in the same storage, and not in different fields of a struct.
[[nodiscard]] bool may_overlap(const Path& a, const Path& b);

}  // namespace floe
