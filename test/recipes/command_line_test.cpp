#include <nlohmann/json.hpp>

#include "test/support/kernels.h"
#include "test/support/programs.h"

namespace floe::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

class CommandLine : public InFolder {
 protected:
  [[nodiscard]] std::string recipe(const std::string& text) const {
    return folder_.write("recipe.lua", text);
  }

  std::string source_ = folder_.write("sweep.c", kSweep);
  std::string output_ = folder_.path("out.c");
};

TEST_F(CommandLine, PrintsItsVersionAndHelp) {
  EXPECT_THAT(floe({"--version"}).output, testing::StartsWith("floe "));
  EXPECT_THAT(floe({"compile", "--help"}), ExitsWith(0));
}

TEST_F(CommandLine, WrongUsageExitsWithTwo) {
  const std::string empty = recipe("");
  for (const Words& words : std::vector<Words>{{},
                                               {"compile", source_},
                                               {"compile", source_, empty, "--fast"},
                                               {"compile", source_, empty, "--cpu", "z80"},
                                               {"compile", source_, empty, "--set", "size"},
                                               {"check", source_, empty, "--threads", "0"}})
    EXPECT_THAT(floe(words), ExitsWith(2));
  EXPECT_THAT(floe({"compil"}).errors, HasSubstr(R"(mean "compile")"));
}

TEST_F(CommandLine, AMissingFileIsARefusal) {
  const Outcome outcome = floe({"show", folder_.path("absent.c")});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.errors, HasSubstr("cannot read"));
}

TEST_F(CommandLine, WritesTheSameBytesToAFileAndToStandardOutput) {
  const std::string noisy = recipe("print('chatter') show() vectorize('j')");
  ASSERT_THAT(floe({"compile", source_, noisy, "-o", output_}), ExitsWith(0));
  const Outcome outcome = floe({"compile", source_, noisy});
  EXPECT_EQ(outcome.output, read_file(output_));
  EXPECT_THAT(outcome.errors, HasSubstr("chatter"));
}

TEST_F(CommandLine, WritesCodeThatCompilesWithoutWarnings) {
  ASSERT_THAT(floe({"compile", FLOE_SOURCE_DIR "/examples/gemm/gemm.c",
                    FLOE_SOURCE_DIR "/examples/gemm/gemm.lua", "--cpu", "avx2", "-o", output_}),
              ExitsWith(0));
  EXPECT_THAT(
      run({"cc", "-Wall", "-Wextra", "-Werror", "-fopenmp", "-c", output_, "-o", folder_.path("out.o")}),
      ExitsWith(0));
}

TEST_F(CommandLine, ARefusalLeavesTheOutputAlone) {
  const std::string earlier = folder_.write("out.c", "earlier");
  EXPECT_THAT(floe({"compile", source_, recipe("reverse('i')"), "-o", earlier}), ExitsWith(1));
  EXPECT_EQ(read_file(earlier), "earlier");
}

TEST_F(CommandLine, NeverOverwritesAnInput) {
  std::filesystem::create_symlink(source_, output_);
  EXPECT_THAT(floe({"compile", source_, recipe("reverse('j')"), "-o", output_}), ExitsWith(1));
  EXPECT_EQ(read_file(source_), kSweep);
}

TEST_F(CommandLine, WritesThroughALink) {
  const std::string target = folder_.write("target.c", "");
  std::filesystem::create_symlink(target, output_);
  EXPECT_THAT(floe({"compile", source_, recipe(""), "-o", output_}), ExitsWith(0));
  EXPECT_EQ(read_file(target), kSweep);
}

TEST_F(CommandLine, ReportsAnOutputThatCannotBeWritten) {
  for (const std::string& path : {folder_.path("absent/out.c"), folder_.path("")})
    EXPECT_THAT(floe({"compile", source_, recipe(""), "-o", path}).errors, HasSubstr("cannot write"));
}

TEST_F(CommandLine, TakesCompilerFlagsInOrder) {
  std::filesystem::create_directory(folder_.path("include"));
  std::ignore = folder_.write("include/first.h", "#define FIRST 3\n");
  const std::string source = folder_.write("flags.c", R"(#include <first.h>
    #if defined OFF || __STDC_VERSION__ != 199901L
    #error wrong flags
    #endif
    void other(int x[9]) { for (int k = 0; k < 9; k++) x[k] = 1; }
    void fill(int x[99]) { for (int i = FIRST; i < LAST; i++) x[i] = 0; })");
  const Outcome outcome = floe({"show", "-I", folder_.path("include"), "-DLAST=7", "-DOFF", "-UOFF", source,
                                "-std=c99", "--function", "fill"});
  EXPECT_THAT(outcome.output, HasSubstr("3 <= i <= 6")) << outcome;
}

TEST_F(CommandLine, ChecksSumsWhoseWeightsAreEmbedded) {
  std::ignore = folder_.write("weights.bin", "\1\2\3");
  const std::string source = folder_.write("embed.c", R"(static const int w[] = {
#embed "weights.bin"
    };
    void smooth(int n, const int *in, int *out) {
      for (int x = 1; x < n - 1; x++) out[x] = w[0] * in[x - 1] + w[1] * in[x] + w[2] * in[x + 1];
    })");
  const Outcome outcome = floe({"check", source, recipe(R"(partial_sums("S0"))")});
  EXPECT_THAT(outcome.output, HasSubstr("check passed")) << outcome;
}

TEST_F(CommandLine, TakesFlagsFromABuildFolder) {
  const std::string source =
      folder_.write("fill.c", "void f(int *x) { for (int i = 0; i < N; i++) x[i] = 0; }");
  const json database = {
      {{"directory", folder_.path("")}, {"file", source}, {"command", "cc -DN=5 -c fill.c"}}};
  std::ignore = folder_.write("compile_commands.json", database.dump());
  EXPECT_THAT(floe({"show", source, "-p", folder_.path("")}).output, HasSubstr("0 <= i <= 4"));
}

TEST_F(CommandLine, PassesSettingsAndTheCpuToTheRecipe) {
  const std::string path = recipe("print(param('a', 1), param('b', 1), machine().vector_bytes)");
  EXPECT_THAT(floe({"show", "--set", "a=2,b=3", source_, path, "--cpu", "neon"}).output,
              HasSubstr("2\t3\t16\n"));
}

TEST_F(CommandLine, ARecipeLoadsFilesFromItsOwnFolder) {
  std::ignore = folder_.write("common.lua", "function swap()\n  permute{'j', 'i'}\nend");
  EXPECT_THAT(floe({"show", source_, recipe("dofile('common.lua') swap()")}).errors,
              HasSubstr("common.lua:2:"));
}

TEST_F(CommandLine, ShowsMarksAndTestsOnEntry) {
  EXPECT_THAT(floe({"show", source_, recipe("assume('m >= 8') vectorize('j', 4)")}).output,
              AllOf(HasSubstr("after assume, vectorize"), HasSubstr("for j  [parallel, vectorize(4)]"),
                    HasSubstr("m >= 8 does not hold")));
}

TEST_F(CommandLine, ShowsAsJson) {
  json region = json::parse(floe({"show", source_, recipe("print(1)"), "--json"}).output)["regions"][0];
  EXPECT_EQ(region["function"], "sweep");
  EXPECT_EQ(region["body"][0]["is_parallel"], false);
  EXPECT_EQ(region["body"][0]["body"][0]["body"][0]["name"], "S0");
  EXPECT_EQ(region["dependences"][0]["distances"], json({1, -1}));
}

TEST_F(CommandLine, CompilesAndRefusesAsJson) {
  json done = json::parse(floe({"compile", source_, recipe("reverse('j')"), "--json"}).output);
  EXPECT_EQ(done["regions"][0]["commands"][0], "reverse");
  EXPECT_THAT(done["code"].get<std::string>(), HasSubstr("void sweep"));
  json error = json::parse(floe({"compile", source_, recipe("\nreverse('i')"), "--json"}).output)["error"];
  EXPECT_EQ(error["line"], 2);
  EXPECT_EQ(error["notes"][0]["line"], 4);
}

TEST_F(CommandLine, AFailedCheckExitsWithOne) {
  const std::string init = folder_.write("init.c", R"(void sweep_init(int n, int m, double A[n][m]) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++) A[i][j] = i == 0 ? __builtin_nan("") : 1;
  })");
  const Outcome outcome =
      floe({"check", source_, recipe("reverse('j')"), "--init", init, "--size", "n=3,m=50"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.errors, HasSubstr("NaN"));
}

TEST_F(CommandLine, BenchTimesBothVersionsAndAPeer) {
  const Outcome outcome =
      floe({"bench", source_, recipe("vectorize('j')"), "--size", "n=40,m=50", "--threads", "1", "--rounds",
            "1", "--peer", "copy=" + folder_.write("peer.c", kSweep), "--json"});
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(json::parse(outcome.output).dump(), AllOf(HasSubstr("\"floe\""), HasSubstr("\"copy\"")));
}

}  // namespace
}  // namespace floe::test
