// isl's functions and sets as index expressions.
#pragma once
#include <map>

#include "polyhedral/kernel.h"

namespace floe {

/// What isl's identifiers stand for.
using IslNames = std::map<std::string, Expr>;

[[nodiscard]] IslNames names_of(const std::vector<Parameter>& parameters);
[[nodiscard]] Expr from_isl(const isl::ast_expr& expr, const IslNames& names);

/// The function's value wherever it has one; `counters` stand for its arguments.
[[nodiscard]] Expr value_expr(const isl::pw_aff& function, IslNames names,
                              const std::vector<Variable>& counters = {});
/// A test for a set of parameter values, which need only be right within `context`.
[[nodiscard]] Expr test_expr(const isl::set& holds, const isl::set& context, const IslNames& names);
/// The same for a set of tuples, whose coordinates `counters` stand for.
[[nodiscard]] Expr test_expr(const isl::set& holds, const isl::set& context, IslNames names,
                             const std::vector<Variable>& counters);

}  // namespace floe
