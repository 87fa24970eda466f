#include "test/support/case_runner.h"

namespace floe::test {
namespace {

TEST_P(Case, DoesWhatItsCommentSays) { run_case(); }

INSTANTIATE_TEST_SUITE_P(Core, Case, testing::ValuesIn(entries_of("test/cases/core")), stem_of);
INSTANTIATE_TEST_SUITE_P(CDetails, Case, testing::ValuesIn(entries_of("test/cases/c_details")), stem_of);
INSTANTIATE_TEST_SUITE_P(Simd, Case, testing::ValuesIn(entries_of("test/cases/simd")), stem_of);
INSTANTIATE_TEST_SUITE_P(Sparse, Case, testing::ValuesIn(entries_of("test/cases/sparse")), stem_of);
INSTANTIATE_TEST_SUITE_P(Stencil, Case, testing::ValuesIn(entries_of("test/cases/stencil")), stem_of);

/// A folder NAME holds NAME.c, recipes for it, and init.c if random data will not do.
class Example : public InFolder, public testing::WithParamInterface<std::string> {};

std::vector<std::string> example_recipes() {
  std::vector<std::string> recipes;
  std::vector<std::string> folders = entries_of("examples");
  folders.append_range(entries_of("examples/cuda"));
  for (const std::string& folder : folders) {
    if (!std::filesystem::is_directory(FLOE_SOURCE_DIR "/" + folder)) continue;
    for (const std::string& file : entries_of(folder))
      if (file.ends_with(".lua")) recipes.push_back(file);
  }
  return recipes;
}

std::string example_name(const testing::TestParamInfo<std::string>& info) {
  const std::filesystem::path recipe = info.param;
  const std::string folder = recipe.parent_path().filename();
  const std::string name = folder == recipe.stem() ? folder : folder + "_" + recipe.stem().string();
  return stem_of({(info.param.contains("/cuda/") ? "cuda_" : "") + name, info.index});
}

TEST_P(Example, PassesCheck) {
  const std::filesystem::path recipe = FLOE_SOURCE_DIR "/" + GetParam();
  const std::filesystem::path folder = recipe.parent_path();
  Words words = {"check", folder / folder.filename().concat(".c"), recipe, "--threads", "3"};
  if (std::filesystem::exists(folder / "init.c")) words.insert(words.end(), {"--init", folder / "init.c"});
  EXPECT_THAT(floe(words), ExitsWith(0));
}

INSTANTIATE_TEST_SUITE_P(All, Example, testing::ValuesIn(example_recipes()), example_name);

}  // namespace
}  // namespace floe::test
