#include "harness/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "harness/sparse_trials.h"
#include "harness/work.h"

namespace floe::harness {
namespace {

/// Sanitized code does this in about a tenth of a second.
constexpr Budget kBudget = {.instances = 1e7, .bytes = 48e6};
/// The emulator is slower, and keeps 8 bytes of history for each byte.
constexpr Budget kEmulatorBudget = {.instances = 3e6, .bytes = 4e6};
constexpr std::int64_t kUnevenLength = 19;
/// Divided by the usual tiles, vectors and unrolled loops.
constexpr std::int64_t kEvenLength = 96;

struct PlannedTrial {
  std::string purpose;
  Trial trial;
  /// The original must cope with it, and it runs with every count of threads. The others try edges, where the
  /// original may well be undefined.
  bool is_main = false;
  bool is_counted = false;
};

class TrialPlanner {
 public:
  TrialPlanner(const Rig& rig, const Subject& subject)
      : rig_(rig),
        subject_(subject),
        budget_(rig.is_emulated(subject) ? kEmulatorBudget : kBudget),
        given_(rig.given_sizes(subject)),
        chooser_(subject, with_few_iterations(subject, given_)),
        sparse_(rig, subject, chooser_, given_) {}

  /// Small trials come first, since they show a fault best.
  std::vector<PlannedTrial> plan(GivenSizes given_sizes) {
    add_edges();
    const Values uneven = chooser_.largest(kUnevenLength, budget_);
    add("uneven", {.values = uneven}, true);
    add_fallback();
    if (subject_.is_worth_calling) add("whole function", {.values = uneven, .calls_function = true});
    add_if_affordable("even", chooser_.nearest(chooser_.equal(kEvenLength)));
    add_large();
    add_pieces();
    for (PlannedTrial& planned : trials_) planned.trial = sparse_.filled(planned.trial);
    for (const auto& [purpose, wish, is_main] : matrices_to_check(subject_))
      trials_.push_back({purpose, sparse_.made_up(wish, budget_), is_main});
    if (given_sizes == GivenSizes::Run) add_given();
    if (rig_.is_emulated(subject_)) count_largest();
    return trials_;
  }

 private:
  void add(const std::string& purpose, Trial trial, bool is_main = false) {
    trial.subject = &subject_;
    const auto same = std::ranges::find(trials_, trial, &PlannedTrial::trial);
    if (same == trials_.end()) {
      trials_.push_back({purpose, trial, is_main});
    } else if (is_main && !same->is_main) {
      *same = {purpose, trial, is_main};
    }
  }

  void add_if_affordable(const std::string& purpose, const Values& values) {
    if (chooser_.is_affordable(values, budget_)) add(purpose, {.values = values});
  }

  void add_edges() {
    add_if_affordable("empty", chooser_.nearest(chooser_.equal(0)));
    for (const std::string& length : chooser_.lengths()) {
      Values wanted = chooser_.uneven(3);
      wanted[length] = 0;
      add_if_affordable("empty", chooser_.nearest(wanted));
    }
    add_if_affordable("tiny", chooser_.nearest(chooser_.equal(1)));
    add_if_affordable("tiny", chooser_.nearest(chooser_.uneven(2)));
    add_if_affordable("tiny", chooser_.nearest(chooser_.uneven(5)));
  }

  void add_fallback() {
    const Values values = chooser_.nearest(chooser_.uneven(kUnevenLength), {}, Path::Fallback);
    if (!chooser_.takes_transformed_path(values)) add_if_affordable("fallback", values);
  }

  /// Where the budget does not let all lengths be thorough at once, each has a turn.
  void add_large() {
    const std::int64_t thorough = chooser_.thorough_length();
    const Values large = chooser_.largest(thorough, budget_);
    add("large", {.values = large}, true);
    // No solver reaches a negative tolerance.
    if (std::ranges::none_of(subject_.matrices,
                             [](const auto& one) { return one.feedback.awaits_convergence; }))
      add("large, signed data", {.values = large, .data = Data::Signed});
    for (const auto& [length, wanted] : chooser_.uneven(thorough)) {
      if (large.at(length) >= wanted) continue;
      const Values values = chooser_.largest(thorough, budget_, {{length, wanted}});
      if (values.at(length) > large.at(length)) add_if_affordable("long " + length, values);
    }
  }

  /// A recipe may keep a piece for sizes that no other trial has.
  void add_pieces() {
    for (const isl::set& piece : chooser_.pieces()) {
      const auto reaches = [&](const Values& values) { return !instantiate(piece, values).is_empty(); };
      if (std::ranges::any_of(trials_,
                              [&](const PlannedTrial& other) { return reaches(other.trial.values); }))
        continue;
      const Values values = chooser_.within(piece).largest(chooser_.thorough_length(), budget_);
      if (reaches(values) && chooser_.takes_transformed_path(values)) add_if_affordable("piece", values);
    }
  }

  void add_given() {
    if (const Matrix* matrix = rig_.given_matrix(subject_)) {
      add("given", sparse_.from_file(*matrix), true);
    } else if (!given_.empty()) {
      const Values values = chooser_.largest(chooser_.thorough_length(), budget_, {}, given_);
      add("given", sparse_.filled({&subject_, values}, given_), true);
    }
  }

  void count_largest() {
    const auto weight = [&](const PlannedTrial& planned) {
      std::int64_t entries = 0;
      for (const MatrixSize& matrix : planned.trial.blank_report("").matrices) entries += matrix.entries;
      return std::tuple(planned.purpose == "given", planned.is_main, entries,
                        count_instances(subject_, planned.trial.values));
    };
    std::ranges::max_element(trials_, {}, weight)->is_counted = true;
  }

  const Rig& rig_;
  const Subject& subject_;
  Budget budget_;
  Values given_;
  SizeChooser chooser_;
  SparseTrials sparse_;
  std::vector<PlannedTrial> trials_;
};

std::vector<std::string> sanitizer_flags(const Rig& rig) {
  // An empty nest may well have arrays of no elements.
  std::vector<std::string> flags = {"-O1",
                                    "-g1",
                                    "-march=native",
                                    "-ffp-contract=off",
                                    "-fsanitize=address,undefined",
                                    "-fno-sanitize=vla-bound",
                                    "-fno-sanitize-recover=all",
                                    kSizeFromEnvironment};
  const bool may_keep_garbage = std::ranges::any_of(rig.subjects(), &Subject::is_worth_calling) ||
                                std::ranges::any_of(rig.subjects(), [](const Subject& subject) {
                                  return std::ranges::contains(subject.inputs, Scope::Region, &Input::scope);
                                });
  if (may_keep_garbage) flags.emplace_back("-ftrivial-auto-var-init=pattern");
  return flags;
}

class Checker {
 public:
  explicit Checker(const Rig& rig)
      : rig_(rig),
        original_{"check_original", rig.original_code(), Calls::RegionsAndFunctions, sanitizer_flags(rig)},
        transformed_{"check_transformed", rig.code(), Calls::RegionsAndFunctions, sanitizer_flags(rig)} {}

  CheckReport run(GivenSizes given_sizes) {
    report_.device = rig_.device();
    std::string complaint = rig_.build({original_, transformed_}).back();
    if (complaint.empty()) complaint = rig_.compile_output();
    if (!complaint.empty()) report_failed_build(complaint, report_);
    for (const Subject& subject : rig_.subjects()) {
      if (report_.passed()) check_subject(subject, given_sizes);
    }
    return report_;
  }

 private:
  void check_subject(const Subject& subject, GivenSizes given_sizes) {
    tolerance_ = rig_.may_round_differently(subject) ? tolerance_for(subject) : 0;
    report_.tolerance = std::max(report_.tolerance, tolerance_);
    std::vector<TrialReport> evidence;
    std::string fallback;
    for (const PlannedTrial& planned : TrialPlanner(rig_, subject).plan(given_sizes)) {
      report_.trials.push_back(planned.trial.blank_report(planned.purpose));
      const bool is_transformed = run_trial(planned);
      if (!report_.passed()) return;
      if (!planned.is_main || count_instances(subject, planned.trial.values) == 0) continue;
      if (is_transformed) evidence.push_back(report_.trials.back());
      if (!is_transformed) fallback = report_.trials.back().fallback;
    }
    judge(subject, evidence, fallback);
  }

  [[nodiscard]] bool emits(const PlannedTrial& planned, std::string_view text) const {
    return rig_.code()[planned.trial.subject->index].code.find(text) != std::string::npos;
  }

  [[nodiscard]] std::vector<int> thread_counts(const PlannedTrial& planned) const {
    if (!rig_.options().threads.empty()) return rig_.options().threads;
    if (!emits(planned, "omp")) return {1};
    if (rig_.uses_cuda(*planned.trial.subject)) return {3};
    const int more_than_cores = std::max(4, static_cast<int>(std::thread::hardware_concurrency())) + 1;
    if (planned.is_main) return {1, 2, 3, more_than_cores};
    return {planned.purpose == "tiny" ? more_than_cores : 3};
  }

  /// Whether some of the code only runs at sizes beyond those of any trial.
  [[nodiscard]] bool should_seem_large(const PlannedTrial& planned) const {
    return emits(planned, "floe_exceeds(") || (planned.is_main && rig_.uses_cuda(*planned.trial.subject));
  }

  /// Code around the region may read the clock, say.
  [[nodiscard]] bool is_repeatable(const Trial& trial) const {
    return rig_.run(original_, trial, {.threads = 1, .keep = Keep::AsActual}).failure.empty() &&
           !rig_.compare(trial, 0).difference;
  }

  /// Gives whether transformed code ran.
  bool run_trial(const PlannedTrial& planned) {
    TrialReport& entry = report_.trials.back();
    const Run expected = rig_.run(original_, planned.trial, {.threads = 1, .keep = Keep::AsExpected});
    if (!expected.failure.empty()) {
      if (planned.is_main) report_failed_original(expected, report_);
      entry.skipped = "the original " + expected.failure;
      return false;
    }
    if (planned.trial.calls_function && !is_repeatable(planned.trial)) {
      entry.skipped = "the original does not give the same results twice";
      return false;
    }
    bool is_transformed = false;
    for (const int threads : thread_counts(planned)) {
      if (!report_.passed()) break;
      entry.threads.push_back(threads);
      for (const bool seems_large : {false, true}) {
        if (!report_.passed() || (seems_large && !should_seem_large(planned))) break;
        const Run actual = rig_.run(transformed_, planned.trial,
                                    {.threads = threads,
                                     .keep = Keep::AsActual,
                                     .seems_large = seems_large,
                                     .order = runs_++,
                                     .is_counted = planned.is_counted && !seems_large});
        if (actual.counts) entry.counts = actual.counts;
        entry.fallback = actual.fallback;
        is_transformed = actual.is_transformed;
        compare_runs(planned.trial, expected, actual);
      }
    }
    return is_transformed;
  }

  void compare_runs(const Trial& trial, const Run& expected, const Run& actual) {
    if (!actual.failure.empty()) {
      report_failed_transformed(actual.failure, report_);
      return;
    }
    Comparison comparison = rig_.compare(trial, tolerance_);
    // What the rest of the function prints may be a time.
    if (!comparison.difference && !trial.calls_function) {
      comparison.difference = compare_printed(expected.printed, actual.printed, tolerance_);
    }
    const std::int64_t lines =
        expected.printed.empty() ? 0 : std::max<std::int64_t>(std::ranges::count(expected.printed, '\n'), 1);
    TrialReport& entry = report_.trials.back();
    entry.compared = comparison.compared + lines;
    entry.changed = comparison.changed + lines;
    entry.non_finite = comparison.non_finite;
    if (comparison.difference) report_difference(*comparison.difference, report_);
  }

  /// `evidence` has the main trials in which transformed code had something to do.
  void judge(const Subject& subject, const std::vector<TrialReport>& evidence, const std::string& fallback) {
    std::int64_t changed = 0;
    std::int64_t non_finite = 0;
    for (const TrialReport& trial : evidence) {
      changed += trial.changed;
      non_finite += trial.non_finite;
    }
    if (evidence.empty()) {
      report_.message = fmt::format("the transformed code of {} never ran on a non-empty size", subject.name);
      if (!fallback.empty())
        report_.message += fmt::format(": the original loops ran instead ({})", fallback);
      report_.help = "give sizes at which it runs with --size";
    } else if (changed == 0) {
      report_.message =
          fmt::format("nothing was compared: {} changed nothing that is read after it", subject.name);
      report_.help = "if that depends on the data, supply them with --init or --size";
    } else if (2 * non_finite > changed) {
      report_.message = fmt::format("{}% of what the original {} computes from these data is Inf or NaN",
                                    100 * non_finite / changed, subject.name);
      report_.help = fmt::format("supply data that suit it with --init FILE.c, which defines {}_init",
                                 subject.region().function.name);
    } else {
      return;
    }
    report_.verdict = Verdict::Inconclusive;
  }

  const Rig& rig_;
  Version original_;
  Version transformed_;
  double tolerance_ = 0;
  int runs_ = 0;
  CheckReport report_;
};

}  // namespace

CheckReport run_checks(const Rig& rig, GivenSizes given_sizes) {
  if (!rig.subjects().empty()) return Checker(rig).run(given_sizes);
  return {.verdict = Verdict::Inconclusive,
          .message = "the recipe changes nothing, so no transformed code ever ran"};
}

void report_failed_original(const Run& run, CheckReport& report) {
  report.verdict = Verdict::OriginalFailed;
  report.message = "the original, not the transformed code, " + run.failure;
  report.help = run.timed_out
                    ? "give smaller sizes with --size, data with --init, or more time with --time-limit"
                    : "if it needs particular sizes or data, give them with --size or --init";
}

void report_failed_transformed(const std::string& failure, CheckReport& report) {
  report.verdict = Verdict::TransformedFailed;
  report.message = "the transformed code " + failure;
}

void report_difference(const Difference& difference, CheckReport& report) {
  report.verdict = Verdict::Different;
  report.difference = difference;
  report.message = fmt::format("{} is {} in the original and {} in the transformed code", difference.element,
                               difference.original, difference.transformed);
}

void report_failed_build(const std::string& complaint, CheckReport& report) {
  report_failed_transformed("does not build: " + complaint, report);
}

}  // namespace floe::harness

namespace floe {

CheckReport check(const Program& program, const std::vector<RegionText>& code,
                  const HarnessOptions& options) {
  return harness::run_checks(harness::Rig(program, code, options), harness::GivenSizes::Run);
}

CheckReport check(const Program& program, const HarnessOptions& options) {
  return check(program, generate_regions(program), options);
}

}  // namespace floe
