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

/// `gemm with m=3, n=5`, for a trial or a measurement.
std::string setting_text(const auto& setting) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : setting.sizes) parts.push_back(fmt::format("{}={}", name, value));
  for (const auto& [rows, columns, entries] : setting.matrices)
    parts.push_back(
        fmt::format("a {} x {} matrix of {} {}", rows, columns, entries, entries == 1 ? "entry" : "entries"));
  return parts.empty() ? setting.region : fmt::format("{} with {}", setting.region, fmt::join(parts, ", "));
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

std::string requests_text(std::int64_t requests, std::int64_t moved, std::int64_t used) {
  if (requests == 0) return "none";
  // Rounded down, so that 100% means all.
  return fmt::format("{} moving {} bytes, {}% of them used", counted(requests, "request"), moved,
                     100 * used / moved);
}

std::string counts_text(const TrialReport& trial) {
  const emulator::Counts& counts = *trial.counts;
  return fmt::format(
      "\ncounts for {}\n"
      "  launches       {}, with {} and {}\n"
      "  transfers      {} bytes to the device, {} back\n"
      "  global loads   {}\n"
      "  global stores  {}\n"
      "  shared memory  {}, {}\n",
      setting_text(trial), counts.launches, counted(counts.barriers, "barrier"),
      counted(counts.atomics, "atomic update"), counts.bytes_to_device, counts.bytes_to_host,
      requests_text(counts.load_requests, counts.load_bytes_moved, counts.load_bytes_used),
      requests_text(counts.store_requests, counts.store_bytes_moved, counts.store_bytes_used),
      counted(counts.shared_requests, "request"), counted(counts.bank_conflicts, "bank conflict"));
}

std::string device_text(const Device& device) {
  return device.is_emulated ? "in the emulator" : "on " + device.name;
}

std::string success_text(const CheckReport& report) {
  std::string notes;
  std::string counts;
  std::int64_t trials = 0;
  std::int64_t compared = 0;
  std::set<int> threads;
  for (const TrialReport& trial : report.trials) {
    if (!trial.skipped.empty()) {
      notes += fmt::format("note: skipped {} ({}): {}\n", setting_text(trial), trial.purpose,
                           first_line(trial.skipped));
      continue;
    }
    trials++;
    if (trial.counts) counts += counts_text(trial);
    compared += trial.compared;
    threads.insert(trial.threads.begin(), trial.threads.end());
  }
  const std::string agreement =
      report.tolerance == 0 ? "bit for bit" : fmt::format("within a relative {:g}", report.tolerance);
  const std::string place = report.device ? "CUDA " + device_text(*report.device)
                                          : fmt::format("threads: {}", fmt::join(threads, ", "));
  return fmt::format("check passed: the same results, {} ({}, {}, {})\n{}{}", agreement,
                     counted(trials, "trial"), counted(compared, "value"), place, notes, counts);
}

std::string failure_text(const CheckReport& report) {
  const bool blames_recipe =
      report.verdict == Verdict::Different || report.verdict == Verdict::TransformedFailed;
  std::string text = fmt::format("check {}: {}\n", blames_recipe ? "failed" : "inconclusive", report.message);
  if (report.verdict != Verdict::Inconclusive && !report.trials.empty()) {
    const TrialReport& trial = report.trials.back();
    const std::string place = trial.threads.empty() ? ""
                              : report.device       ? ", " + device_text(*report.device)
                                                    : " on " + counted(trial.threads.back(), "thread");
    text += fmt::format("note: in {}{} (trial: {})\n", setting_text(trial), place, trial.purpose);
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

Timing executor_timing(const Inspection& inspection) { return {"executor", inspection.executor_seconds}; }

Timing device_timing(const Measurement& measurement) { return {"device", measurement.device_seconds}; }

double inspector_in_runs(const Measurement& measurement) {
  return measurement.inspection->inspector_seconds / measurement.timings.front().seconds;
}

std::string inspector_text(const Measurement& measurement) {
  const auto calls = measurement.break_even_calls();
  return fmt::format("  inspector: {}, or {:.1f} runs of the original; break-even: {}\n",
                     duration_text(measurement.inspection->inspector_seconds), inspector_in_runs(measurement),
                     calls ? counted(*calls, "call") : "never");
}

std::string measurement_text(const Measurement& measurement) {
  std::vector<Timing> timings = measurement.timings;
  if (measurement.device_seconds > 0) timings.insert(timings.begin() + 2, device_timing(measurement));
  if (measurement.inspection) timings.insert(timings.begin() + 2, executor_timing(*measurement.inspection));
  std::size_t width = 0;
  for (const Timing& timing : timings) width = std::max(width, timing.name.size());
  std::string text =
      fmt::format("\n{} on {}\n  {:{}} {:>11} {:>9} {:>9} {:>9}\n", setting_text(measurement),
                  counted(measurement.threads, "thread"), "", width, "time", "GFLOP/s", "GB/s", "speed-up");
  for (const Timing& timing : timings) {
    if (!timing.failure.empty()) {
      text += fmt::format("  {:{}} {}\n", timing.name, width, timing.failure);
      continue;
    }
    text += fmt::format("  {:{}} {:>11} {:>9} {:>9} {:>8.2f}x\n", timing.name, width,
                        duration_text(timing.seconds), rate_text(rate(measurement.operations, timing)),
                        rate_text(rate(measurement.bytes, timing)), speedup(measurement, timing));
  }
  return measurement.inspection ? text + inspector_text(measurement) : text;
}

Json or_null(double value) { return value > 0 ? Json(value) : Json(); }
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json sizes_json(const Sizes& sizes) {
  Json object = Json::object();
  for (const auto& [name, value] : sizes) object[name] = value;
  return object;
}

Json matrices_json(const std::vector<MatrixSize>& matrices) {
  Json list = Json::array();
  for (const auto& [rows, columns, entries] : matrices)
    list.push_back({{"rows", rows}, {"columns", columns}, {"entries", entries}});
  return list;
}

Json inspection_json(const Measurement& measurement) {
  if (!measurement.inspection) return nullptr;
  const Timing executor = executor_timing(*measurement.inspection);
  const auto calls = measurement.break_even_calls();
  return {{"inspector_seconds", measurement.inspection->inspector_seconds},
          {"inspector_in_original_runs", inspector_in_runs(measurement)},
          {"executor_seconds", executor.seconds},
          {"executor_speedup", speedup(measurement, executor)},
          {"executor_gflops", or_null(rate(measurement.operations, executor))},
          {"break_even_calls", calls ? Json(*calls) : Json("never")}};
}

Json counts_json(const std::optional<emulator::Counts>& counts) {
  if (!counts) return nullptr;
  Json object;
  for (const auto& [name, count] : emulator::kCountNames) object[name] = (*counts).*count;
  return object;
}

Json trial_json(const TrialReport& trial) {
  return {{"region", trial.region},
          {"purpose", trial.purpose},
          {"sizes", sizes_json(trial.sizes)},
          {"matrices", matrices_json(trial.matrices)},
          {"threads", trial.threads},
          {"fallback", or_null(trial.fallback)},
          {"skipped", or_null(trial.skipped)},
          {"compared", trial.compared},
          {"changed", trial.changed},
          {"non_finite", trial.non_finite},
          {"counts", counts_json(trial.counts)}};
}

Json timing_json(const Measurement& measurement, const Timing& timing) {
  return {{"name", timing.name},
          {"seconds", or_null(timing.seconds)},
          {"speedup", or_null(speedup(measurement, timing))},
          {"gflops", or_null(rate(measurement.operations, timing))},
          {"gbytes_per_second", or_null(rate(measurement.bytes, timing))},
          {"failure", or_null(timing.failure)}};
}

Json measurement_json(const Measurement& measurement) {
  Json timings = Json::array();
  for (const Timing& timing : measurement.timings) timings.push_back(timing_json(measurement, timing));
  return {{"region", measurement.region},
          {"sizes", sizes_json(measurement.sizes)},
          {"matrices", matrices_json(measurement.matrices)},
          {"threads", measurement.threads},
          {"operations", or_null(measurement.operations)},
          {"bytes", or_null(measurement.bytes)},
          {"timings", timings},
          {"inspection", inspection_json(measurement)},
          {"device",
           measurement.device_seconds > 0 ? timing_json(measurement, device_timing(measurement)) : Json()}};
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
  if (check.passed() && check.device && check.device->is_emulated)
    text += "\nspeed is not measured: that needs a GPU and nvcc, and this ran in the emulator\n";
  for (const Measurement& measurement : report.measurements) text += measurement_text(measurement);
  return text;
}

Json to_json(const CheckReport& report) {
  Json json = {{"passed", report.passed()},
               {"verdict", verdict_name(report.verdict)},
               {"message", or_null(report.message)},
               {"help", or_null(report.help)},
               {"tolerance", report.tolerance},
               {"device", report.device ? Json(report.device->name) : Json()},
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
