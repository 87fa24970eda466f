// What calls, and constructs that Floe keeps as text, may do besides giving a value.
#pragma once
#include "ast/clang/facts.h"

namespace floe::front {

/// Clang's `tgmath.h` turns `sqrt(x)` into a call of `__tg_sqrt`, which other compilers do not have.
inline constexpr llvm::StringLiteral kTypeGenericPrefix = "__tg_";

[[nodiscard]] bool is_library_function(const clang::FunctionDecl* function);
/// The definition that a call surely reaches, or null.
[[nodiscard]] const clang::FunctionDecl* visible_definition(const clang::FunctionDecl* function);
[[nodiscard]] Effects effects_of_function(const clang::FunctionDecl* function);
/// What the construct does besides reading and writing whole variables, or their members, by name.
[[nodiscard]] Effects effects_of_construct(const clang::Stmt* construct);
/// Whether the call gives `printf` or its like a pointer that `%n` could write through.
[[nodiscard]] bool may_store_count(const clang::CallExpr* call);

}  // namespace floe::front
