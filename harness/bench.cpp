#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/check.h"
#include "harness/runtime.h"
#include "harness/sparse_trials.h"
#include "harness/work.h"

namespace floe::harness {
namespace {

/// Sizes that the user leaves open grow until the original takes about this long, or memory sets a limit.
constexpr double kWantedSeconds = 0.3;
constexpr Budget kFirstBudget = {.instances = 3e6, .bytes = 400e6};
constexpr std::int64_t kLongestLength = 1 << 27;
constexpr int kMostCalibrations = 4;
/// Its 5 million entries overflow most caches, yet are quick to make.
constexpr MatrixWish kTimedMatrix = {.rows = 3 * 44 * 44 * 44, .look = {Pattern::Mesh}};
constexpr Budget kSparseBudget = {.instances = 3e8, .bytes = kFirstBudget.bytes};
/// A version that takes longer is timed once: noise is small beside that, and repeats are dear.
constexpr double kLongRunSeconds = 2;
/// So is a rival of Floe's that takes this much longer than another: it will not be the one to beat.
constexpr double kOutOfContention = 1.3;

constexpr std::size_t kOriginal = 0;
constexpr std::size_t kTransformed = 1;

std::vector<Version> make_versions(const Rig& rig, const std::string& prefix,
                                   const std::vector<std::string>& flags) {
  return {{prefix + "_original", rig.original_code(), Calls::Regions, flags},
          {prefix + "_transformed", rig.code(), Calls::Regions, flags}};
}

std::vector<Version> timed_versions(const Rig& rig) {
  const std::vector<std::string> flags = {"-O3", "-march=native"};
  std::vector<Version> versions = make_versions(rig, "bench", flags);
  for (const Peer& peer : rig.options().peers) {
    Version version{fmt::format("bench_peer{}", versions.size() - 1), rig.original_code(), Calls::Peer, flags,
                    peer.inputs};
    // A peer made from the same file has its globals and helpers too. The first definition is the driver's.
    version.link_inputs.emplace_back("-Wl,--allow-multiple-definition");
    versions.push_back(version);
  }
  return versions;
}

std::string describe(const Difference& difference) {
  return fmt::format("gives {} for {}, where the original gives {}", difference.transformed,
                     difference.element, difference.original);
}

RunOptions timed(int threads, Keep keep) { return {.threads = threads, .keep = keep, .is_timed = true}; }

bool deserves_another_turn(const std::vector<Timing>& timings, std::size_t version) {
  const Timing& own = timings[version];
  if (!own.failure.empty() || own.seconds > kLongRunSeconds) return false;
  for (std::size_t k = 0; k < timings.size() && version != kTransformed; k++) {
    const bool is_rival = k != kTransformed && timings[k].failure.empty();
    if (is_rival && own.seconds > kOutOfContention * timings[k].seconds) return false;
  }
  return true;
}

void note_parts(const Run& run, Measurement& measurement) {
  double& device = measurement.device_seconds;
  if (run.device_seconds > 0 && (device == 0 || run.device_seconds < device)) device = run.device_seconds;
  if (run.inspection.executor_seconds == 0) return;
  const Inspection best = measurement.inspection.value_or(run.inspection);
  measurement.inspection = {std::min(best.inspector_seconds, run.inspection.inspector_seconds),
                            std::min(best.executor_seconds, run.inspection.executor_seconds)};
}

class Bencher {
 public:
  Bencher(const Rig& rig, CheckReport check)
      : rig_(rig), versions_(timed_versions(rig)), report_{std::move(check)} {}

  BenchReport run() {
    complaints_ = rig_.build(versions_);
    if (!complaints_[kTransformed].empty()) report_failed_build(complaints_[kTransformed], report_.check);
    for (const Subject& subject : rig_.subjects()) {
      if (report_.passed()) bench_subject(subject);
    }
    return report_;
  }

 private:
  void bench_subject(const Subject& subject) {
    const Trial trial = subject.matrices.empty() ? choose_trial(subject) : choose_sparse_trial(subject);
    const std::vector<int>& counts = rig_.options().threads;
    for (const int threads : counts.empty() ? std::vector{0} : counts) {
      if (report_.passed()) measure(trial, threads);
    }
  }

  [[nodiscard]] Trial choose_trial(const Subject& subject) const {
    const Values given = rig_.given_sizes(subject);
    const SizeChooser chooser(subject, {});
    Budget budget = kFirstBudget;
    Trial trial{&subject, chooser.largest(kLongestLength, budget, {}, given)};
    const auto is_given = [&](const std::string& length) { return given.contains(length); };
    if (std::ranges::all_of(chooser.lengths(), is_given)) return trial;
    for (int attempt = 0; attempt < kMostCalibrations; attempt++) {
      const Run run = rig_.run(versions_[kOriginal], trial, {.threads = 1});
      if (!run.failure.empty() || run.seconds > kWantedSeconds / 2) break;
      // Larger data leave the caches, so a long way is best gone in several steps.
      budget.instances =
          count_instances(subject, trial.values) * std::min(kWantedSeconds / run.seconds, 30.0);
      const Values larger = chooser.largest(kLongestLength, budget, {}, given);
      if (larger == trial.values) break;
      trial.values = larger;
    }
    return trial;
  }

  [[nodiscard]] Trial choose_sparse_trial(const Subject& subject) const {
    const Values given = rig_.given_sizes(subject);
    const SizeChooser chooser(subject, with_few_iterations(subject, given));
    const SparseTrials trials(rig_, subject, chooser, given);
    const Matrix* matrix = rig_.given_matrix(subject);
    return matrix ? trials.from_file(*matrix) : trials.made_up(kTimedMatrix, kSparseBudget, given);
  }

  [[nodiscard]] Measurement blank_measurement(const Trial& trial) const {
    // An initialiser may have put other matrices in their place.
    const SparseData unknown;
    const SparseData& sparse =
        trial.sparse && !rig_.has_initialiser(*trial.subject) ? *trial.sparse : unknown;
    Measurement measurement{.region = trial.subject->name,
                            .sizes = trial.sizes(),
                            .matrices = sparse.sizes,
                            .operations = count_operations(*trial.subject, trial.values, sparse),
                            .bytes = count_bytes(*trial.subject, trial.values, sparse),
                            .timings = {{"original"}, {"floe"}}};
    for (const Peer& peer : rig_.options().peers) {
      const std::string& complaint = complaints_[measurement.timings.size()];
      measurement.timings.push_back({peer.name, 0, complaint.empty() ? "" : "does not build: " + complaint});
    }
    return measurement;
  }

  /// The versions take turns, each in a process of its own, so that drift and idle threads favour none.
  void measure(const Trial& trial, int threads) {
    Measurement measurement = blank_measurement(trial);
    report_.check.trials.push_back(trial.blank_report("timed"));
    first_round(trial, threads, measurement);
    if (!report_.passed()) return;
    for (int round = 1; round < rig_.options().rounds; round++) {
      for (std::size_t k = 0; k < versions_.size(); k++) {
        Timing& timing = measurement.timings[k];
        if (!deserves_another_turn(measurement.timings, k)) continue;
        const Run run = rig_.run(versions_[k], trial, timed(threads, Keep::Nothing));
        if (run.failure.empty()) timing.seconds = std::min(timing.seconds, run.seconds);
        if (!run.failure.empty()) note_failure(k, run, timing);
        note_parts(run, measurement);
      }
    }
    if (report_.passed()) report_.measurements.push_back(measurement);
  }

  void note_failure(std::size_t version, const Run& run, Timing& timing) {
    timing = {timing.name, 0, run.failure};
    if (version == kOriginal) report_failed_original(run, report_.check);
    if (version == kTransformed) report_failed_transformed(run.failure, report_.check);
  }

  /// Times each version, and compares its results with the original's.
  void first_round(const Trial& trial, int threads, Measurement& measurement) {
    std::optional<Difference> difference;
    for (std::size_t k = 0; k < versions_.size() && report_.passed(); k++) {
      Timing& timing = measurement.timings[k];
      if (!timing.failure.empty()) continue;
      const bool is_trusted = k > kTransformed && rig_.options().trusts_peers;
      const Keep keep = k == kOriginal ? Keep::AsExpected : is_trusted ? Keep::Nothing : Keep::AsActual;
      const Run run = rig_.run(versions_[k], trial, timed(threads, keep));
      timing.seconds = run.seconds;
      if (!run.failure.empty()) {
        note_failure(k, run, timing);
      } else if (k == kOriginal) {
        measurement.threads = run.threads;
        report_.check.trials.back().threads = {run.threads};
      } else if (k == kTransformed) {
        difference = verify_transformed(trial, run);
        note_parts(run, measurement);
      } else if (const auto wrong = is_trusted ? std::nullopt : peer_difference(trial)) {
        timing = {timing.name, 0, describe(*wrong)};
      }
    }
    if (difference && report_.passed()) compare_without_contraction(trial, threads);
  }

  /// The C compiler fuses multiplications and additions differently in each version, hence the tolerance.
  std::optional<Difference> verify_transformed(const Trial& trial, const Run& run) {
    const Comparison comparison = rig_.compare(trial, tolerance_for(*trial.subject));
    TrialReport& entry = report_.check.trials.back();
    entry.fallback = run.fallback;
    entry.compared = comparison.compared;
    entry.changed = comparison.changed;
    entry.non_finite = comparison.non_finite;
    if (!run.is_transformed) {
      report_.check.verdict = Verdict::Inconclusive;
      report_.check.message = fmt::format(
          "at the sizes to be timed, the transformed code of {} did not run{}", trial.subject->name,
          run.fallback.empty() ? "" : fmt::format(": the original loops ran instead ({})", run.fallback));
    }
    return comparison.difference;
  }

  /// A peer is called as a whole function, so it leaves no locals to compare.
  [[nodiscard]] std::optional<Difference> peer_difference(Trial trial) const {
    Subject visible = *trial.subject;
    for (Input& input : visible.inputs) {
      for (Cells& cells : input.cells) {
        const auto is_pointer = [](const Step& step) { return step.base->kind == TypeKind::Pointer; };
        cells.is_compared &= input.scope == Scope::File || (input.scope == Scope::Parameter &&
                                                            std::ranges::any_of(cells.steps, is_pointer));
      }
    }
    trial.subject = &visible;
    return rig_.compare(trial, tolerance_for(visible)).difference;
  }

  /// An ill-conditioned problem magnifies different rounding beyond any tolerance. Equal rounding settles it.
  void compare_without_contraction(const Trial& trial, int threads) {
    const auto versions = make_versions(rig_, "exact", {"-O3", "-march=native", "-ffp-contract=off"});
    if (const std::string complaint = rig_.build(versions).back(); !complaint.empty()) {
      report_failed_build(complaint, report_.check);
    } else if (const Run expected = rig_.run(versions[kOriginal], trial, timed(threads, Keep::AsExpected));
               !expected.failure.empty()) {
      report_failed_original(expected, report_.check);
    } else if (const Run actual = rig_.run(versions[kTransformed], trial, timed(threads, Keep::AsActual));
               !actual.failure.empty()) {
      report_failed_transformed(actual.failure, report_.check);
    } else if (const auto difference = rig_.compare(trial, report_.check.tolerance).difference) {
      report_difference(*difference, report_.check);
    }
  }

  const Rig& rig_;
  std::vector<Version> versions_;
  std::vector<std::string> complaints_;
  BenchReport report_;
};

}  // namespace
}  // namespace floe::harness

namespace floe {

std::optional<std::int64_t> Measurement::break_even_calls() const {
  const double gain = inspection ? timings.front().seconds - inspection->executor_seconds : 0;
  if (gain <= 0) return {};
  return static_cast<std::int64_t>(std::ceil(inspection->inspector_seconds / gain));
}

BenchReport bench(const Program& program, const std::vector<RegionText>& code,
                  const HarnessOptions& options) {
  if (!options.peers.empty() && program.source.regions.size() != 1) {
    throw Refusal("a peer stands for a whole function, so the file must have just one region");
  }
  const harness::Rig rig(program, code, options);
  CheckReport report = harness::run_checks(rig, harness::GivenSizes::Skip);
  if (!report.passed() || (report.device && report.device->is_emulated)) return {report};
  return harness::Bencher(rig, std::move(report)).run();
}

BenchReport bench(const Program& program, const HarnessOptions& options) {
  return bench(program, generate_regions(program, std::string(harness::kExecutorTimer)), options);
}

}  // namespace floe
