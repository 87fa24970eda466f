// Builds a program's original and transformed regions, runs both on the same data, compares and times them.
#pragma once
#include <map>
#include <nlohmann/json_fwd.hpp>

#include "codegen/emit.h"
#include "harness/emulator/counts.h"

namespace floe {

/// Another implementation of the function, for `bench` to time.
struct Peer {
  std::string name;
  std::vector<std::string> inputs;  ///< For the C compiler: sources, objects, libraries and flags.
};

struct HarnessOptions {
  std::map<std::string, std::string> sizes = {};  ///< Values of integer and floating inputs, by name.
  std::string init_file = {};     ///< C that defines `FUNCTION_init`, which runs after the random fill.
  std::string matrix_file = {};   ///< In Matrix Market format, for the regions' sparse matrices.
  std::vector<int> threads = {};  ///< Empty: several counts for `check`, OpenMP's own choice for `bench`.
  std::string compiler = {};      ///< Empty: $CC, else cc.
  std::vector<std::string> link_inputs = {};  ///< More sources, objects, libraries and flags.
  std::string keep_folder = {};               ///< Where to leave the generated files, if anywhere.
  int time_limit = 0;                         ///< Seconds for one run. 0: 30 for `check`, 600 for `bench`.
  int rounds = 3;                             ///< How often `bench` gives each version a turn.
  std::vector<Peer> peers = {};               ///< For `bench`.
  bool trusts_peers = false;                  ///< They are timed, but their results are not compared.
  bool forces_emulator = false;               ///< CUDA does not run on a GPU, even if there is one.
};

/// Where CUDA runs.
struct Device {
  bool is_emulated = true;
  std::string name = "emulator";
};

/// Integer inputs by name, in the order of their declarations.
using Sizes = std::vector<std::pair<std::string, std::int64_t>>;

struct MatrixSize {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;
};

enum class Verdict : std::uint8_t {
  Same,
  Different,          ///< The versions disagree.
  TransformedFailed,  ///< It does not compile, crashes, trips a sanitizer or hangs, and the original does
                      ///< not.
  OriginalFailed,     ///< The original cannot run on the harness's data, which says nothing of the recipe.
  Inconclusive,       ///< Nothing differed, but nothing much was tested.
};

struct Difference {
  std::string element;  ///< As in `C[3][17]`.
  std::string original;
  std::string transformed;
};

/// One set of sizes and data on which both versions ran.
struct TrialReport {
  std::string region;   ///< The function's name, with the line if it has several regions.
  std::string purpose;  ///< `empty`, `tiny`, `uneven`, `large` and so on.
  Sizes sizes = {};
  std::vector<MatrixSize> matrices = {};
  std::vector<int> threads = {};  ///< The counts tried; a failure happened with the last.
  std::string fallback = {};      ///< Why the transformed code chose the original loops, if it did.
  std::string skipped = {};       ///< Why the trial was dropped, if it was.
  std::int64_t compared = 0;      ///< Values.
  std::int64_t changed = 0;       ///< Those of them that the original changed, and the lines that it printed.
  std::int64_t non_finite = 0;    ///< Those of the changed that are Inf or NaN.
  std::optional<emulator::Counts> counts = {};  ///< For a region's largest trial in the emulator.
};

struct CheckReport {
  Verdict verdict = Verdict::Same;
  std::string message = {};  ///< What went wrong, unless the verdict is Same.
  std::string help = {};
  std::optional<Difference> difference = {};
  double tolerance = 0;                  ///< Relative; 0 means bit for bit.
  std::vector<TrialReport> trials = {};  ///< A failed trial is the last.
  std::optional<Device> device = {};     ///< Nothing if there is no CUDA.

  [[nodiscard]] bool passed() const { return verdict == Verdict::Same; }
};

struct Timing {
  std::string name;          ///< `original`, `floe` or a peer's.
  double seconds = 0;        ///< The best of all runs.
  std::string failure = {};  ///< Why a peer has no time.
};

/// The two parts of Floe's time, each the best of all runs.
struct Inspection {
  double inspector_seconds = 0;  ///< With the tests on entry, and the freeing of its memory.
  double executor_seconds = 0;
};

/// The times of one region with one count of threads.
struct Measurement {
  std::string region;
  Sizes sizes = {};
  std::vector<MatrixSize> matrices = {};
  int threads = 0;
  double operations = 0;             ///< Floating-point, in the source; 0 where data decide the count.
  double bytes = 0;                  ///< Of the cells that the source touches; 0 where data decide them.
  std::vector<Timing> timings = {};  ///< The original, Floe's, then the peers.
  std::optional<Inspection> inspection = {};
  double device_seconds = 0;  ///< The best time of a GPU's work, without allocations and transfers.

  /// After how many runs of the executor its gain has paid for the inspector; nothing if it never does.
  [[nodiscard]] std::optional<std::int64_t> break_even_calls() const;
};

struct BenchReport {
  CheckReport check;  ///< It includes the comparisons at the timed sizes.
  std::vector<Measurement> measurements = {};

  [[nodiscard]] bool passed() const { return check.passed(); }
};

/// Both throw a Refusal where they cannot start: an unknown size, no C compiler, an original that does not
/// link.
[[nodiscard]] CheckReport check(const Program& program, const HarnessOptions& options);
[[nodiscard]] BenchReport bench(const Program& program, const HarnessOptions& options);

/// The same for given code in place of the regions, one text for each.
[[nodiscard]] CheckReport check(const Program& program, const std::vector<RegionText>& code,
                                const HarnessOptions& options);
[[nodiscard]] BenchReport bench(const Program& program, const std::vector<RegionText>& code,
                                const HarnessOptions& options);

/// Whole lines.
[[nodiscard]] std::string to_text(const CheckReport& report);
[[nodiscard]] std::string to_text(const BenchReport& report);
[[nodiscard]] nlohmann::ordered_json to_json(const CheckReport& report);
[[nodiscard]] nlohmann::ordered_json to_json(const BenchReport& report);

}  // namespace floe
