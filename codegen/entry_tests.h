// What the generated code finds out before it dares to run the transformed loops.
#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// Declares the parameters that stand for expressions of the source.
[[nodiscard]] Stmt define_parameters(const Kernel& kernel);

/// Sets `obstacle`, a null `const char *`, to the reason why the model does not hold for this call, if there
/// is one. An empty block if there is nothing to test.
[[nodiscard]] Stmt entry_tests(const Kernel& kernel, const Variable& obstacle);

/// Their two halves. An inspector runs between them: it needs the parameters, and measures what arrays span.
[[nodiscard]] Stmt after_parameter_tests(const Kernel& kernel, const Variable& obstacle, const Stmt& code);
[[nodiscard]] Stmt overlap_tests(const Kernel& kernel, const Variable& obstacle);

/// `obstacle = "reason";`
[[nodiscard]] Stmt give_up(const Variable& obstacle, const std::string& reason);

}  // namespace floe
