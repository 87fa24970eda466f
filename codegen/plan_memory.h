// The memory that an inspector allocates in generated code, and how it gives up.
#pragma once
#include "ast/tree.h"

namespace floe {

[[nodiscard]] std::shared_ptr<const Helper> plan_memory_helper();
[[nodiscard]] Type plan_memory_type();
/// A call of one of the functions that `helper` defines, with the address of `memory` before its arguments.
[[nodiscard]] Expr call_with_memory(const std::shared_ptr<const Helper>& helper, const std::string& function,
                                    const Type& result, const Variable& memory, std::vector<Expr> arguments);
/// The same for a function of `plan_memory_helper`.
[[nodiscard]] Expr memory_call(const std::string& function, const Type& result, const Variable& memory,
                               std::vector<Expr> arguments = {});

[[nodiscard]] Type text_type();  ///< `const char *`.
/// The reason why the inspector has given up, or null.
[[nodiscard]] Expr obstacle_in(const Variable& memory);
[[nodiscard]] Stmt fail(const Variable& memory, const std::string& reason);

}  // namespace floe
