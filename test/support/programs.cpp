#include "test/support/programs.h"

#include <algorithm>

#include "ast/diagnostic.h"

namespace floe::test {

Outcome InFolder::run(Words words, std::map<std::string, std::string> environment) const {
  constexpr int kSeconds = 120;
  return folder_.run({std::move(words), std::move(environment), kSeconds});
}

Outcome InFolder::floe(Words words) const {
  words.insert(words.begin(), FLOE_PROGRAM);
  return run(std::move(words));
}

testing::Matcher<const Outcome&> ExitsWith(int status) {
  return testing::Field("failure", &Outcome::failure,
                        status == 0 ? "" : "exited with status " + std::to_string(status));
}

std::string read_file(const std::string& path) { return read_source_text(path)->bytes; }

std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(FLOE_SOURCE_DIR "/" + folder))
    paths.push_back(folder + "/" + entry.path().filename().string());
  std::ranges::sort(paths);
  return paths;
}

std::string stem_of(const testing::TestParamInfo<std::string>& info) {
  std::string stem = std::filesystem::path(info.param).stem();
  std::ranges::replace(stem, '-', '_');
  return stem;
}

}  // namespace floe::test

std::ostream& floe::harness::operator<<(std::ostream& out, const Outcome& outcome) {
  return out << outcome.failure << '\n' << outcome.output << outcome.errors;
}
