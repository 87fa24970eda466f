#include "harness/gpu.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/DynamicLibrary.h>
#include <llvm/Support/Program.h>

#include <array>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "codegen/cuda/dialect.h"

namespace floe::harness {
namespace {

/// False if the driver lacks the function, or reports an error.
template <typename... Arguments>
bool call_driver(llvm::sys::DynamicLibrary& driver, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(driver.getAddressOfSymbol(name));
  return function && function(arguments...) == 0;
}

bool has_inexact_call(const Stmt& code) {
  bool is_found = false;
  visit_exprs(code, [&](const Expr& expr) {
    if (expr->kind != ExprKind::Call) return;
    const Callee& callee = *expr->callee;
    is_found |= callee.is_library
                    ? expr->type->kind == TypeKind::Floating && !cuda::is_exact_function(callee.name)
                    : callee.body && has_inexact_call(evaluate(callee.body));
  });
  return is_found;
}

}  // namespace

std::optional<std::string> find_gpu() {
  if (!llvm::sys::findProgramByName("nvcc")) return {};
  auto driver = llvm::sys::DynamicLibrary::getPermanentLibrary("libcuda.so.1");
  int device = 0;
  std::array<char, 256> name = {};
  if (!driver.isValid() || !call_driver(driver, "cuInit", 0U) ||
      !call_driver(driver, "cuDeviceGet", &device, 0) ||
      !call_driver(driver, "cuDeviceGetName", name.data(), int{name.size()}, device))
    return {};
  return name.data();
}

CudaBuild gpu_build(const std::string& cuda_path, const std::vector<std::string>& flags) {
  const std::string library = cuda_path + ".so";
  Command compile{{"nvcc", "-arch=native", "-O2", "-shared", "-Xcompiler=-fPIC", cuda_path, "-o", library}};
  compile.arguments.append_range(flags);
  return {compile, {library}};
}

bool calls_inexact_function(const Subject& subject) { return has_inexact_call(subject.region().body); }

}  // namespace floe::harness
