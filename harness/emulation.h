// Building CUDA for the emulator, which is in harness/emulator/.
#pragma once
#include <string_view>

#include "harness/emulator/counts.h"
#include "harness/process.h"

namespace floe::harness {

struct EmulatorFile {
  std::string name;
  std::string_view bytes;
};

/// The headers that stand in for CUDA's, and the emulator as an object file. CMake writes the definition.
[[nodiscard]] std::vector<EmulatorFile> emulator_files();

/// Writes those files, and `emulator.flags`, the options with which g++ compiles a .cu file for them.
void write_emulator(const Workspace& folder);
/// The commands that build and run a program with what `write_emulator` wrote.
[[nodiscard]] std::string emulator_usage(const Workspace& folder);

/// One .cu file's way into a program.
struct CudaBuild {
  Command compile;
  std::vector<std::string> link_inputs;  ///< For the C compiler, after the program's own files.
};

/// The file's object goes beside it.
[[nodiscard]] CudaBuild emulated_build(const Workspace& folder, const std::string& cuda_path,
                                       const std::vector<std::string>& flags = {});

/// Does all the above, and gives the link inputs. Throws a Refusal if the file does not compile.
[[nodiscard]] std::vector<std::string> compile_for_emulator(const Workspace& folder,
                                                            const std::string& cuda_path,
                                                            const std::vector<std::string>& flags = {});

/// From the file that FLOE_EMULATOR_COUNTS named.
[[nodiscard]] emulator::Counts read_counts(const std::string& path);

}  // namespace floe::harness
