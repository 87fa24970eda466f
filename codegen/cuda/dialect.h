// What must change in a tree of C for CUDA's C++ to give it the same meaning.
#pragma once
#include "ast/source_file.h"

namespace floe::cuda {

/// The type under a name that needs no typedef of the program's. Refuses one that a GPU does not have.
[[nodiscard]] Type cuda_type(const Type& type, const Location& location = {});

/// With the program's small functions written out, and the conversions spelt that C++ would not make when it
/// chooses among overloads. Refuses what cannot run on a device.
[[nodiscard]] Stmt with_calls_resolved(const Stmt& code);

/// Whether the library function has the same value on the host and on a GPU.
[[nodiscard]] bool is_exact_function(const std::string& name);

/// Whether the constant is spelt with a name that only the program's own file knows.
[[nodiscard]] bool is_named_constant(const Expr& expr, const Region& region);

/// With each type, and each variable that the code declares, as `cuda_type` has it.
[[nodiscard]] Stmt with_cuda_types(const Stmt& code);

/// With names that hide nothing of C++, of CUDA or of each other.
[[nodiscard]] Stmt with_cuda_names(const Stmt& code);

}  // namespace floe::cuda
