// Building drivers and running them: what `check` and `bench` share.
#pragma once
#include "harness/compare.h"
#include "harness/driver.h"
#include "harness/emulation.h"
#include "harness/sparse_data.h"

namespace floe::harness {

enum class Data : std::uint8_t {
  Positive,  ///< Safe for roots, logarithms and divisions.
  Signed,    ///< Takes both sides of tests on the sign, and of tests for zero.
};

/// Everything that two runs must share to be comparable.
struct Trial {
  const Subject* subject = nullptr;
  Values values = {};
  Data data = Data::Positive;
  bool calls_function = false;                    ///< Rather than the copy of the region.
  std::shared_ptr<const SparseData> sparse = {};  ///< Null if the subject has no matrices.

  bool operator==(const Trial&) const = default;
  [[nodiscard]] Sizes sizes() const;
  [[nodiscard]] TrialReport blank_report(std::string purpose) const;
};

/// One program to build.
struct Version {
  std::string name;  ///< Of its files.
  std::vector<RegionText> code;
  Calls calls = Calls::Regions;
  std::vector<std::string> flags = {};
  std::vector<std::string> link_inputs = {};
};

/// What becomes of the cells after a run.
enum class Keep : std::uint8_t { Nothing, AsExpected, AsActual };

/// A flag that lets each run choose whether its grids count as larger than the cache.
inline constexpr auto kSizeFromEnvironment =
    R"(-Dfloe_exceeds(...)=({ char *getenv(const char *); getenv("FLOE_SEEMS_LARGE")[0] == '1'; }))";

struct RunOptions {
  int threads = 0;  ///< 0 leaves the choice to OpenMP.
  Keep keep = Keep::Nothing;
  bool seems_large =
      false;              ///< For a version built with `kSizeFromEnvironment`. CUDA then has 64-bit indices.
  bool is_timed = false;  ///< It repeats for a moment, so the best time is a warm one.
  int order = 0;          ///< The emulator's seed for the order of blocks and threads.
  bool is_counted = false;  ///< The emulator counts its traffic, which takes longer.
};

struct Run {
  std::string failure = {};  ///< Empty if it ran to the end.
  bool timed_out = false;
  std::string printed = {};     ///< On both streams, without Floe's trace.
  bool is_transformed = false;  ///< The trace says that transformed code ran.
  std::string fallback = {};    ///< The trace's reason, if the original loops ran.
  double seconds = 0;
  int threads = 0;
  Inspection inspection = {};  ///< For code with `kExecutorTimer`.
  double device_seconds = 0;
  std::optional<emulator::Counts> counts = {};
};

class Rig {
 public:
  /// Throws a Refusal if the options do not fit the program.
  Rig(const Program& program, std::vector<RegionText> code, HarnessOptions options);

  /// The regions whose code is not the source's.
  [[nodiscard]] const std::vector<Subject>& subjects() const { return plan_.subjects; }
  [[nodiscard]] const HarnessOptions& options() const { return options_; }
  [[nodiscard]] const std::vector<RegionText>& code() const { return code_; }
  [[nodiscard]] std::vector<RegionText> original_code() const { return original_regions(*plan_.source); }
  /// Nothing if the code has no CUDA.
  [[nodiscard]] const std::optional<Device>& device() const { return device_; }
  [[nodiscard]] bool uses_cuda(const Subject& subject) const { return !code_[subject.index].cuda.empty(); }
  [[nodiscard]] bool is_emulated(const Subject& subject) const {
    return uses_cuda(subject) && device_->is_emulated;
  }
  /// Whether the recipe or a real GPU's libm lets results differ within a tolerance.
  [[nodiscard]] bool may_round_differently(const Subject& subject) const;
  /// The sizes that the user gave.
  [[nodiscard]] Values given_sizes(const Subject& subject) const;
  [[nodiscard]] bool has_initialiser(const Subject& subject) const;
  /// The matrix that the user gave; null if there is none, or the subject has no use for it.
  [[nodiscard]] const Matrix* given_matrix(const Subject& subject) const;
  [[nodiscard]] Layout layout_of(const Trial& trial) const;

  /// A compiler's name and complaint about each version, empty if it was built. Throws a Refusal if there is
  /// one about the first, which is the original.
  [[nodiscard]] std::vector<std::string> build(const std::vector<Version>& versions) const;
  /// The C compiler's complaint about the file that `floe compile` would write, if it has one.
  [[nodiscard]] std::string compile_output() const;

  [[nodiscard]] Run run(const Version& version, const Trial& trial, const RunOptions& options) const;
  /// Compares the cells that were last kept as actual with those last kept as expected.
  [[nodiscard]] Comparison compare(const Trial& trial, double tolerance) const;

 private:
  [[nodiscard]] Command compiler_command(const std::vector<std::string>& arguments) const;
  [[nodiscard]] std::vector<std::string> source_flags() const;
  [[nodiscard]] Command run_command(const Version& version, const Trial& trial,
                                    const RunOptions& options) const;
  [[nodiscard]] Command build_command(const Version& version,
                                      const std::vector<std::string>& cuda_inputs) const;
  [[nodiscard]] std::optional<CudaBuild> cuda_build(const Version& version) const;
  void build_runtime() const;
  /// Writes the files, unless they are there, and gives the driver's arguments for them.
  [[nodiscard]] std::vector<std::string> supply(const std::shared_ptr<const SparseData>& data) const;

  std::vector<RegionText> code_;
  HarnessOptions options_;
  DriverPlan plan_;
  std::optional<Matrix> matrix_;
  std::optional<Device> device_;
  Workspace workspace_;
  mutable std::shared_ptr<const SparseData> supplied_;  ///< What the workspace has the files of.
};

}  // namespace floe::harness
