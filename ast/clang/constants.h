// The numbers that a region's tree takes from tables and macros.
#pragma once
#include "ast/clang/facts.h"

namespace floe::front {

/// The numbers in a small constant array whose initialiser is known, in the order of memory; else none.
[[nodiscard]] std::vector<double> table_entries(const clang::VarDecl* variable);

/// The user's integer macros whose values are built into the trees of `code`: directly, or through the
/// types, enumerators and constants that it names. Those that `place` cannot name are left out.
[[nodiscard]] std::vector<MacroConstant> macros_behind(const Unit& unit, Statements code,
                                                       clang::SourceLocation place);

}  // namespace floe::front
