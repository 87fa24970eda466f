#include "harness/rig.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Process.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "harness/gpu.h"
#include "harness/matrix_market.h"
#include "harness/runtime.h"
#include "harness/settings.h"

namespace floe::harness {
namespace {

constexpr int kCheckSeconds = 30;
constexpr int kBenchSeconds = 600;
constexpr int kCompilerSeconds = 600;
/// A timed process repeats the region for this long, or this often.
constexpr int kTimedMilliseconds = 500;
constexpr int kMostTimedRuns = 10000;
constexpr std::size_t kMostQuotedLines = 6;
constexpr const char* kCCompiler = "the C compiler";

std::string region_name(const SourceFile& source, const Region& region) {
  const auto siblings = std::ranges::count(source.regions, region.function.name,
                                           [](const Region& other) { return other.function.name; });
  if (siblings == 1) return region.function.name;
  return fmt::format("{} (line {})", region.function.name, region.location.line());
}

DriverPlan make_plan(const Program& program, const std::vector<RegionText>& code,
                     const HarnessOptions& options) {
  DriverPlan plan{.source = &program.source};
  const std::vector<RegionText> original = original_regions(program.source);
  for (std::size_t k = 0; k < code.size(); k++) {
    if (code[k].code == original[k].code) continue;
    const std::string name = region_name(program.source, program.source.regions[k]);
    plan.subjects.push_back(make_subject(k, name, program.original[k], program.transformed[k]));
  }
  if (plan.subjects.empty()) return plan;
  plan.settings = given_settings(plan.subjects, options.sizes);
  if (options.init_file.empty()) return plan;
  plan.initialiser = read_source_text(options.init_file);
  if (std::ranges::none_of(plan.subjects,
                           [&](const Subject& subject) { return has_initialiser(plan, subject); })) {
    Refusal refusal(fmt::format("{} does not define {}_init", options.init_file,
                                plan.subjects.front().region().function.name));
    refusal.help = "it takes the function's parameters, and fills the arrays that need more than random data";
    throw refusal;
  }
  return plan;
}

std::optional<Matrix> read_matrix(const std::string& path, const std::vector<Subject>& subjects) {
  if (path.empty() || subjects.empty()) return {};
  if (std::ranges::any_of(subjects, [](const Subject& subject) { return !subject.matrices.empty(); }))
    return read_matrix_market(path);
  Refusal refusal(fmt::format("--matrix finds no matrix in compressed rows in {}", subjects.front().name),
                  subjects.front().region().function.location);
  refusal.help =
      "it looks for a loop such as `for (j = ptr[i]; j < ptr[i + 1]; j++)`; --init fills other formats";
  throw refusal;
}

std::optional<Device> choose_device(const std::vector<RegionText>& code, const HarnessOptions& options) {
  if (cuda_file(code).empty()) return {};
  const auto gpu = options.forces_emulator ? std::nullopt : find_gpu();
  return gpu ? Device{.is_emulated = false, .name = *gpu} : Device();
}

/// How the process ended, with the lines of a sanitizer or a compiler that say why, or else its last lines.
std::string describe_failure(const Outcome& outcome) {
  if (outcome.failure.empty()) return "";
  llvm::SmallVector<llvm::StringRef> lines;
  llvm::SplitString(outcome.errors, lines, "\n");
  llvm::erase_if(lines, [](llvm::StringRef line) { return line.starts_with("floe: "); });
  llvm::SmallVector<llvm::StringRef> telling = lines;
  llvm::erase_if(telling, [](llvm::StringRef line) {
    return !line.contains("error") && !line.contains("undefined reference") && !line.starts_with("SUMMARY");
  });
  std::string text = outcome.failure;
  const auto quoted_lines = telling.empty() ? llvm::ArrayRef(lines).take_back(kMostQuotedLines)
                                            : llvm::ArrayRef(telling).take_front(kMostQuotedLines);
  for (const llvm::StringRef line : quoted_lines) text += "\n    " + line.str();
  return text;
}

std::string complaint_of(const std::string& compiler, const Outcome& outcome) {
  return outcome.failure.empty() ? "" : compiler + " " + describe_failure(outcome);
}

/// Sorts the lines of standard error into Floe's trace and the program's own.
void read_errors(const std::string& errors, const Function& function, Run& run) {
  const std::string prefix = fmt::format("floe: {}: ", function.name);
  for (const llvm::StringRef line : llvm::split(errors, '\n')) {
    if (line.empty()) continue;
    // The program may have left a line unfinished.
    const std::size_t start = line.find("floe: ");
    run.printed += start == llvm::StringRef::npos ? line.str() + "\n" : line.take_front(start).str();
    llvm::StringRef trace = line.substr(start);
    if (!trace.consume_front(prefix)) continue;
    if (trace == "transformed") run.is_transformed = true;
    // The original loops give the right results, which would hide the fault.
    if (trace.consume_front("running on the CPU: ") || trace.consume_front("results are lost: "))
      run.failure = "met a CUDA error: " + trace.str();
    if (trace.consume_front("original (") && trace.consume_back(")")) run.fallback = trace.str();
  }
}

/// The runtime draws integers from `choices` consecutive values.
struct IntegerData {
  std::int64_t least = 0;
  std::int64_t choices = 0;
  std::int64_t byte_choices = 0;
};

IntegerData integer_data(const Layout& layout, Data data) {
  if (layout.index_limit > 0) {
    // Without 0 where possible, for subscripts such as `column[k] - 1`.
    const std::int64_t least = data == Data::Positive && layout.index_limit > 1 ? 1 : 0;
    return {least, layout.index_limit - least, layout.index_limit - least};
  }
  // Small enough to be shifted by, and for long sums of products not to overflow.
  return data == Data::Positive ? IntegerData{1, 15, 255} : IntegerData{-3, 7, 7};
}

void refuse_if_too_large(const Subject& subject, const Layout& layout) {
  // The driver holds the cells, their first values and their last.
  const double needed = 3 * layout.bytes(subject);
  const double memory =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (needed <= memory) return;
  throw Refusal(
      fmt::format("at these sizes, running {} needs {:.3g} GB of memory, and the machine has {:.3g}",
                  subject.name, needed / 1e9, memory / 1e9));
}

std::unique_ptr<llvm::MemoryBuffer> map_file(const std::string& path) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file) throw Refusal(fmt::format("cannot read {}: {}", path, file.getError().message()));
  return std::move(*file);
}

}  // namespace

Sizes Trial::sizes() const {
  Sizes sizes;
  for (const Size& size : subject->sizes) sizes.emplace_back(size.name, values.at(size.name));
  return sizes;
}

TrialReport Trial::blank_report(std::string purpose) const {
  return {subject->name, std::move(purpose), sizes(), sparse ? sparse->sizes : std::vector<MatrixSize>()};
}

Rig::Rig(const Program& program, std::vector<RegionText> code, HarnessOptions options)
    : code_(std::move(code)),
      options_(std::move(options)),
      plan_(make_plan(program, code_, options_)),
      matrix_(read_matrix(options_.matrix_file, plan_.subjects)),
      device_(choose_device(code_, options_)),
      workspace_(options_.keep_folder) {
  if (!plan_.subjects.empty()) build_runtime();
}

Values Rig::given_sizes(const Subject& subject) const {
  return harness::given_sizes(subject, options_.sizes);
}

bool Rig::may_round_differently(const Subject& subject) const {
  return subject.transformed->may_round_differently() ||
         (uses_cuda(subject) && !is_emulated(subject) && calls_inexact_function(subject));
}

bool Rig::has_initialiser(const Subject& subject) const { return harness::has_initialiser(plan_, subject); }

const Matrix* Rig::given_matrix(const Subject& subject) const {
  return matrix_ && !subject.matrices.empty() ? &*matrix_ : nullptr;
}

Command Rig::compiler_command(const std::vector<std::string>& arguments) const {
  const std::string compiler =
      options_.compiler.empty() ? llvm::sys::Process::GetEnv("CC").value_or("") : options_.compiler;
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(compiler, words);
  if (words.empty()) words.emplace_back("cc");
  Command command{.arguments = {words.begin(), words.end()}, .time_limit = kCompilerSeconds};
  command.arguments.append_range(arguments);
  return command;
}

std::vector<std::string> Rig::source_flags() const {
  const std::string folder = std::filesystem::absolute(plan_.source->text->path).parent_path();
  std::vector<std::string> flags = {"-w", "-fopenmp", "-iquote", folder};
  if (plan_.source->text->bytes.contains("#embed")) flags.push_back("--embed-dir=" + folder);
  flags.append_range(plan_.source->compiler_flags);
  return flags;
}

void Rig::build_runtime() const {
  const std::string source =
      workspace_.write("runtime.c", fmt::format("{}{}", kRuntimeDeclarations, kRuntimeDefinitions));
  const Outcome outcome =
      workspace_.run(compiler_command({"-O1", "-c", source, "-o", workspace_.path("runtime.o")}));
  if (!outcome.failure.empty())
    throw Refusal("the C compiler does not work: it " + describe_failure(outcome));
}

Command Rig::build_command(const Version& version, const std::vector<std::string>& cuda_inputs) const {
  std::vector<std::string> arguments = source_flags();
  arguments.append_range(version.flags);
  arguments.insert(arguments.end(),
                   {"-DFLOE_TRACE", "-o", workspace_.path(version.name), workspace_.path("runtime.o"),
                    workspace_.write(version.name + ".c", driver_text(plan_, version.code, version.calls))});
  arguments.append_range(cuda_inputs);
  arguments.append_range(version.link_inputs);
  arguments.append_range(options_.link_inputs);
  // The linker drops what only the file's own `main` needs, so that need not be supplied.
  arguments.insert(arguments.end(), {"-lm", "-ffunction-sections", "-Wl,--gc-sections"});
  return compiler_command(arguments);
}

std::optional<CudaBuild> Rig::cuda_build(const Version& version) const {
  const std::string cuda = cuda_file(version.code);
  if (cuda.empty()) return {};
  // Messages then give the name and the lines of the file that `floe compile` writes.
  const std::string folder = version.name + "_cuda";
  std::filesystem::create_directory(workspace_.path(folder));
  const std::string path = workspace_.write(folder + "/out.cu", cuda);
  const std::vector<std::string> flags = {"-w", "-include",
                                          workspace_.write("prelude.h", std::string(kCudaPrelude))};
  const bool fuses = !std::ranges::contains(version.flags, "-ffp-contract=off");
  CudaBuild build = device_->is_emulated ? emulated_build(workspace_, path, flags) : gpu_build(path, flags);
  if (!device_->is_emulated && !fuses) build.compile.arguments.emplace_back("--fmad=false");
  build.compile.time_limit = kCompilerSeconds;
  return build;
}

std::vector<std::string> Rig::build(const std::vector<Version>& versions) const {
  std::vector<std::optional<CudaBuild>> cuda;
  std::vector<Command> commands;
  for (const Version& version : versions) {
    cuda.push_back(cuda_build(version));
    commands.push_back(cuda.back() ? cuda.back()->compile : build_command(version, {}));
  }
  std::vector<std::string> complaints;
  for (const Outcome& outcome : workspace_.run_together(commands)) {
    const std::size_t k = complaints.size();
    std::string complaint = complaint_of(cuda[k] ? commands[k].arguments.front() : kCCompiler, outcome);
    if (cuda[k] && complaint.empty())
      complaint = complaint_of(kCCompiler, workspace_.run(build_command(versions[k], cuda[k]->link_inputs)));
    complaints.push_back(complaint);
  }
  if (complaints.front().empty()) return complaints;
  Refusal refusal("cannot build the original with its driver: " + complaints.front());
  refusal.help = "--link adds sources and libraries, and --keep leaves the driver to be read";
  throw refusal;
}

std::string Rig::compile_output() const {
  std::vector<std::string> arguments = source_flags();
  arguments.insert(arguments.end(),
                   {"-fsyntax-only", workspace_.write("output.c", splice_regions(*plan_.source, code_))});
  return complaint_of(kCCompiler, workspace_.run(compiler_command(arguments)));
}

Layout Rig::layout_of(const Trial& trial) const {
  const bool runs_more = trial.calls_function || has_initialiser(*trial.subject);
  return make_layout(*trial.subject, trial.values, runs_more ? Fit::Roomy : Fit::Exact,
                     trial.sparse ? trial.sparse->reaches : std::map<std::string, Interval>());
}

std::vector<std::string> Rig::supply(const std::shared_ptr<const SparseData>& data) const {
  std::vector<std::string> arguments;
  int number = 0;
  for (const auto& [path, supply] : data->supplies) {
    const std::string name = fmt::format("supply{}", number++);
    if (data != supplied_) {
      std::ignore = workspace_.write(
          name, {reinterpret_cast<const char*>(supply.values.data()), supply.values.size() * sizeof(double)});
    }
    arguments.insert(arguments.end(), {path + ":supply", workspace_.path(name), path + ":supply-first",
                                       std::to_string(supply.first)});
  }
  supplied_ = data;
  return arguments;
}

Command Rig::run_command(const Version& version, const Trial& trial, const RunOptions& options) const {
  Command command{.arguments = {workspace_.path(version.name)}, .time_limit = options_.time_limit};
  if (command.time_limit == 0) command.time_limit = options.is_timed ? kBenchSeconds : kCheckSeconds;
  command.environment["FLOE_SEEMS_LARGE"] = options.seems_large ? "1" : "0";
  if (options.threads > 0) command.environment["OMP_NUM_THREADS"] = std::to_string(options.threads);
  if (!options.is_timed) command.environment["OMP_WAIT_POLICY"] = "passive";
  // CUDA's driver maps memory into the gap.
  command.environment["ASAN_OPTIONS"] = "detect_leaks=0:detect_stack_use_after_return=0:protect_shadow_gap=0";
  command.environment["FLOE_EMULATOR_SEED"] = std::to_string(options.order);
  if (options.is_counted) command.environment["FLOE_EMULATOR_COUNTS"] = workspace_.path("counts");

  const auto pass = [&](const std::string& name, const auto& value) {
    command.arguments.insert(command.arguments.end(), {name, fmt::format("{}", value)});
  };
  const Layout layout = layout_of(trial);
  refuse_if_too_large(*trial.subject, layout);
  for (const auto& [name, value] : trial.sizes()) pass(name, value);
  for (const auto& [path, interval] : layout.intervals) {
    pass(path + ":first", interval.first);
    pass(path + ":end", interval.end);
  }
  if (trial.sparse) command.arguments.append_range(supply(trial.sparse));
  const IntegerData integers = integer_data(layout, trial.data);
  pass(":least-integer", integers.least);
  pass(":integer-choices", integers.choices);
  pass(":byte-choices", integers.byte_choices);
  // Terms of both signs cancel, and then no tolerance tells a reordered sum from a wrong one.
  pass(":negative-reals", int{trial.data == Data::Signed && !may_round_differently(*trial.subject)});
  pass(":region", trial.subject->index);
  pass(":whole-function", int{trial.calls_function});
  pass(":most-runs", options.is_timed ? kMostTimedRuns : 1);
  pass(":milliseconds", kTimedMilliseconds);
  pass(":timing", workspace_.path("timing"));
  pass(":before", options.keep == Keep::AsExpected ? workspace_.path("before") : "");
  const std::string after = workspace_.path(options.keep == Keep::AsExpected ? "expected" : "actual");
  pass(":after", options.keep == Keep::Nothing ? "" : after);
  return command;
}

Run Rig::run(const Version& version, const Trial& trial, const RunOptions& options) const {
  const std::string timing = workspace_.path("timing");
  std::filesystem::remove(timing);
  const Outcome outcome = workspace_.run(run_command(version, trial, options));
  Run run{.failure = describe_failure(outcome), .timed_out = outcome.timed_out, .printed = outcome.output};
  read_errors(outcome.errors, trial.subject->region().function, run);
  if (!run.failure.empty()) return run;
  if (std::filesystem::exists(timing)) {
    std::istringstream(read_source_text(timing)->bytes) >> run.seconds >> run.threads >>
        run.inspection.inspector_seconds >> run.inspection.executor_seconds >> run.device_seconds;
    if (options.is_counted) run.counts = read_counts(workspace_.path("counts"));
  } else {
    run.failure = "ended the program";
  }
  return run;
}

Comparison Rig::compare(const Trial& trial, double tolerance) const {
  const auto before = map_file(workspace_.path("before"));
  const auto expected = map_file(workspace_.path("expected"));
  const auto actual = map_file(workspace_.path("actual"));
  return compare_states(*trial.subject, layout_of(trial),
                        {before->getBuffer(), expected->getBuffer(), actual->getBuffer()}, tolerance);
}

}  // namespace floe::harness
