// What `bench` takes from `check`.
#pragma once
#include "harness/rig.h"

namespace floe::harness {

/// What to do with the sizes that the user gave, besides staying below them.
enum class GivenSizes : std::uint8_t { Run, Skip };

[[nodiscard]] CheckReport run_checks(const Rig& rig, GivenSizes given_sizes);

/// These end a report with a failure in its last trial.
void report_failed_original(const Run& run, CheckReport& report);
void report_failed_transformed(const std::string& failure, CheckReport& report);
void report_difference(const Difference& difference, CheckReport& report);
void report_failed_build(const std::string& complaint, CheckReport& report);

}  // namespace floe::harness
