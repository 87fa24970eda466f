// Reports as text and as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/harness.h"

namespace floe {
namespace {

using Json = nlohmann::ordered_json;

const char* verdict_name(Verdict verdict) {
  switch (verdict) {
    case Verdict::Same:
      return "same";
    case Verdict::Different:
      return "different";
    case Verdict::TransformedFailed:
      return "transformed-failed";
    case Verdict::OriginalFailed:
      return "original-failed";
    case Verdict::Inconclusive:
      break;
  }
  return "inconclusive";
}

std::string counted(std::int64_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// `gemm with m=3, n=5`.
std::string setting_text(const std::string& region, const Sizes& sizes) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : sizes) parts.push_back(fmt::format("{}={}", name, value));
  return parts.empty() ? region : fmt::format("{} with {}", region, fmt::join(parts, ", "));
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

std::string success_text(const CheckReport& report) {
  std::string notes;
  std::int64_t trials = 0;
  std::int64_t compared = 0;
  std::set<int> threads;
  for (const TrialReport& trial : report.trials) {
    if (!trial.skipped.empty()) {
      notes += fmt::format("note: skipped {} ({}): {}\n", setting_text(trial.region, trial.sizes),
                           trial.purpose, first_line(trial.skipped));
      continue;
    }
    trials++;
    compared += trial.compared;
    threads.insert(trial.threads.begin(), trial.threads.end());
  }
  const std::string agreement =
      report.tolerance == 0 ? "bit for bit" : fmt::format("within a relative {:g}", report.tolerance);
  return fmt::format("check passed: the same results, {} ({}, {}, threads: {})\n{}", agreement,
                     counted(trials, "trial"), counted(compared, "value"), fmt::join(threads, ", "), notes);
}

std::string failure_text(const CheckReport& report) {
  const bool blames_recipe =
      report.verdict == Verdict::Different || report.verdict == Verdict::TransformedFailed;
  std::string text = fmt::format("check {}: {}\n", blames_recipe ? "failed" : "inconclusive", report.message);
  if (report.verdict != Verdict::Inconclusive && !report.trials.empty()) {
    const TrialReport& trial = report.trials.back();
    text += fmt::format("note: in {}{} (trial: {})\n", setting_text(trial.region, trial.sizes),
                        trial.threads.empty() ? "" : " on " + counted(trial.threads.back(), "thread"),
                        trial.purpose);
  }
  return report.help.empty() ? text : fmt::format("{}help: {}\n", text, report.help);
}

std::string duration_text(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.2f} ms", seconds * 1e3) : fmt::format("{:.2f} us", seconds * 1e6);
}

/// Thousands of millions a second, or 0 if unknown.
double rate(double amount, const Timing& timing) {
  return timing.seconds > 0 ? amount / timing.seconds / 1e9 : 0;
}

double speedup(const Measurement& measurement, const Timing& timing) {
  return timing.seconds > 0 ? measurement.timings.front().seconds / timing.seconds : 0;
}

std::string rate_text(double value) { return value > 0 ? fmt::format("{:.2f}", value) : "-"; }

std::string measurement_text(const Measurement& measurement) {
  std::size_t width = 0;
  for (const Timing& timing : measurement.timings) width = std::max(width, timing.name.size());
  std::string text = fmt::format(
      "\n{} on {}\n  {:{}} {:>11} {:>9} {:>9} {:>9}\n", setting_text(measurement.region, measurement.sizes),
      counted(measurement.threads, "thread"), "", width, "time", "GFLOP/s", "GB/s", "speed-up");
  for (const Timing& timing : measurement.timings) {
    if (!timing.failure.empty()) {
      text += fmt::format("  {:{}} {}\n", timing.name, width, timing.failure);
      continue;
    }
    text += fmt::format("  {:{}} {:>11} {:>9} {:>9} {:>8.2f}x\n", timing.name, width,
                        duration_text(timing.seconds), rate_text(rate(measurement.operations, timing)),
                        rate_text(rate(measurement.bytes, timing)), speedup(measurement, timing));
  }
  return text;
}

Json or_null(double value) { return value > 0 ? Json(value) : Json(); }
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json sizes_json(const Sizes& sizes) {
  Json object = Json::object();
  for (const auto& [name, value] : sizes) object[name] = value;
  return object;
}

Json trial_json(const TrialReport& trial) {
  return {{"region", trial.region},
          {"purpose", trial.purpose},
          {"sizes", sizes_json(trial.sizes)},
          {"threads", trial.threads},
          {"fallback", or_null(trial.fallback)},
          {"skipped", or_null(trial.skipped)},
          {"compared", trial.compared},
          {"changed", trial.changed},
          {"non_finite", trial.non_finite}};
}

Json measurement_json(const Measurement& measurement) {
  Json timings = Json::array();
  for (const Timing& timing : measurement.timings) {
    timings.push_back({{"name", timing.name},
                       {"seconds", or_null(timing.seconds)},
                       {"speedup", or_null(speedup(measurement, timing))},
                       {"gflops", or_null(rate(measurement.operations, timing))},
                       {"gbytes_per_second", or_null(rate(measurement.bytes, timing))},
                       {"failure", or_null(timing.failure)}});
  }
  return {{"region", measurement.region},        {"sizes", sizes_json(measurement.sizes)},
          {"threads", measurement.threads},      {"operations", or_null(measurement.operations)},
          {"bytes", or_null(measurement.bytes)}, {"timings", timings}};
}

}  // namespace

std::string to_text(const CheckReport& report) {
  return report.passed() ? success_text(report) : failure_text(report);
}

std::string to_text(const BenchReport& report) {
  // The timed runs were compared more loosely than the summary of a passed check says.
  CheckReport check = report.check;
  if (check.passed())
    std::erase_if(check.trials, [](const TrialReport& trial) { return trial.purpose == "timed"; });
  std::string text = to_text(check);
  for (const Measurement& measurement : report.measurements) text += measurement_text(measurement);
  return text;
}

Json to_json(const CheckReport& report) {
  Json json = {{"passed", report.passed()},
               {"verdict", verdict_name(report.verdict)},
               {"message", or_null(report.message)},
               {"help", or_null(report.help)},
               {"tolerance", report.tolerance},
               {"difference", nullptr},
               {"trials", Json::array()}};
  if (const auto& difference = report.difference) {
    json["difference"] = {{"element", difference->element},
                          {"original", difference->original},
                          {"transformed", difference->transformed}};
  }
  for (const TrialReport& trial : report.trials) json["trials"].push_back(trial_json(trial));
  return json;
}

Json to_json(const BenchReport& report) {
  Json json = {
      {"passed", report.passed()}, {"check", to_json(report.check)}, {"measurements", Json::array()}};
  for (const Measurement& measurement : report.measurements)
    json["measurements"].push_back(measurement_json(measurement));
  return json;
}

}  // namespace floe
