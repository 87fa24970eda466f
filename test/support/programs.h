// Runs the built program, and others, on files in a temporary folder.
#pragma once
#include <gmock/gmock.h>

#include "harness/process.h"

namespace floe::test {

using harness::Outcome;
using Words = std::vector<std::string>;

class InFolder : public testing::Test {
 protected:
  [[nodiscard]] Outcome run(Words words, std::map<std::string, std::string> environment = {}) const;
  [[nodiscard]] Outcome floe(Words words) const;

  harness::Workspace folder_{""};
};

[[nodiscard]] testing::Matcher<const Outcome&> ExitsWith(int status);

[[nodiscard]] std::string read_file(const std::string& path);

/// What a folder of the repository holds, as sorted paths from the root.
[[nodiscard]] std::vector<std::string> entries_of(const std::string& folder);

/// Names a test after the last part of its path.
[[nodiscard]] std::string stem_of(const testing::TestParamInfo<std::string>& info);

}  // namespace floe::test

namespace floe::harness {
std::ostream& operator<<(std::ostream& out, const Outcome& outcome);
}
