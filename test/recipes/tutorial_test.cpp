#include <regex>

#include "test/support/compiled.h"
#include "test/support/programs.h"

namespace floe::test {
namespace {

TEST(Tutorial, EachRecipeRunsLikeTheSource) {
  const std::string source = read_file(FLOE_SOURCE_DIR "/examples/gemm/gemm.c");
  const std::string page = read_file(FLOE_SOURCE_DIR "/docs/tutorial.md");
  EXPECT_THAT(page, testing::HasSubstr(source));
  const std::regex block("```lua\n([^`]*)```");
  int recipes = 0;
  for (std::sregex_iterator match(page.begin(), page.end(), block), end; match != end; ++match, ++recipes)
    EXPECT_THAT(compile(source, match->str(1)), RunsLikeSource()) << match->str(1);
  EXPECT_EQ(recipes, 4);
}

TEST(Tutorial, AParallelSumIsRefusedAsItSays) {
  EXPECT_THAT(compile(read_file(FLOE_SOURCE_DIR "/examples/gemm/gemm.c"), R"(parallel("k"))"),
              IsRefusedWith({"C[0][0]", "reassociate()"}));
}

}  // namespace
}  // namespace floe::test
