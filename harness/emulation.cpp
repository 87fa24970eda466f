#include "harness/emulation.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <sstream>

#include "ast/diagnostic.h"

namespace floe::harness {
namespace {

constexpr const char* kEmulatorCompiler = "g++";

/// The emulator knows barriers and accesses by their addresses, so the compiler must not split, copy or
/// reorder them. The hooks of ThreadSanitizer and of the coverage are the emulator's own: no sanitizer's
/// library is linked.
constexpr const char* kEmulatorFlags = R"(-x c++ -std=c++17 -Og -g1 -fno-reorder-blocks -fno-thread-jumps
-fno-strict-aliasing -ffp-contract=off
-fsanitize=thread --param=tsan-instrument-func-entry-exit=0
-fsanitize=bounds -fsanitize-trap=bounds
-fsanitize-coverage=trace-pc
)";

constexpr const char* kEmulatorUsage = R"(g++ @{0}emulator.flags -I{0} -c out.cu -o out_cu.o
gcc -fopenmp -ffp-contract=off main.c out.c {0}emulator.o out_cu.o -lstdc++ -lm -o program
FLOE_EMULATOR_COUNTS=- ./program
)";

/// The C compiler may come with an older one.
std::filesystem::path cxx_library(const Workspace& folder) {
  const Outcome outcome = folder.run({{kEmulatorCompiler, "-print-file-name=libstdc++.so"}});
  return llvm::StringRef(outcome.output).trim().str();
}

}  // namespace

void write_emulator(const Workspace& folder) {
  for (const auto& [name, bytes] : emulator_files()) std::ignore = folder.write(name, std::string(bytes));
  std::ignore = folder.write("emulator.flags", kEmulatorFlags);
}

std::string emulator_usage(const Workspace& folder) { return fmt::format(kEmulatorUsage, folder.path("")); }

CudaBuild emulated_build(const Workspace& folder, const std::string& cuda_path,
                         const std::vector<std::string>& flags) {
  write_emulator(folder);
  const std::string object = cuda_path + ".o";
  Command compile{{kEmulatorCompiler, "@" + folder.path("emulator.flags"), "-I", folder.path(""), "-c",
                   cuda_path, "-o", object}};
  compile.arguments.append_range(flags);
  const std::filesystem::path library = cxx_library(folder);
  // The emulator goes first, so that it keeps its own copies of inline functions, which have no hooks.
  return {
      compile,
      {folder.path("emulator.o"), object, library, "-Wl,-rpath," + library.parent_path().string(), "-lm"}};
}

std::vector<std::string> compile_for_emulator(const Workspace& folder, const std::string& cuda_path,
                                              const std::vector<std::string>& flags) {
  const CudaBuild build = emulated_build(folder, cuda_path, flags);
  const Outcome outcome = folder.run(build.compile);
  if (!outcome.failure.empty())
    throw Refusal(fmt::format("{} does not compile for the emulator:\n{}", cuda_path, outcome.errors));
  return build.link_inputs;
}

emulator::Counts read_counts(const std::string& path) {
  std::istringstream lines(read_source_text(path)->bytes);
  emulator::Counts counts;
  std::string name;
  for (const auto& entry : emulator::kCountNames) lines >> name >> counts.*entry.second;
  return counts;
}

}  // namespace floe::harness
