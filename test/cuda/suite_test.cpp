#include <nlohmann/json.hpp>

#include "test/support/programs.h"

namespace floe::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class GpuSuite : public InFolder {
 protected:
  [[nodiscard]] Outcome write_suite(const std::string& example) const {
    return run({FLOE_SOURCE_DIR "/bench/gpu/write", suite_, "--floe", FLOE_PROGRAM, "--only", example});
  }

  [[nodiscard]] Outcome emulate(const std::string& only,
                                std::map<std::string, std::string> environment = {}) const {
    return run({"make", "-C", suite_, "-j4", "run", "TINY=1", "EMULATOR=" + emulator_, "ONLY=" + only},
               std::move(environment));
  }

  [[nodiscard]] json runs() const { return json::parse(read_file(suite_ + "/results.json"))["runs"]; }

  [[nodiscard]] std::string failure_of(int place) const { return runs()[place]["failure"]; }

  /// The last run of the report on these rows.
  [[nodiscard]] json reported(const std::string& rows) const {
    EXPECT_THAT(run({suite_ + "/build/emulator/report", suite_ + "/results.txt", suite_ + "/results.json",
                     folder_.write("rows", rows)}),
                ExitsWith(0));
    return runs().back();
  }

  void expect_ratios() const {
    const std::string peers = R"(copy 9 slow GB/s 0 1 1 8e9 4 "" ""  copy 9 fast GB/s 0 1 1 8e9 1 "" ""
                                 sgemm 9 peer GFLOP/s 0 1 1 6e9 1 "" ""  sgemm 5 peer GFLOP/s 0 1 1 9e9 1 "" "" )";
    EXPECT_EQ(reported(peers + R"(sgemm 9 own GFLOP/s 0 0 1 6e9 2 "" "")")["ratio"], 0.5);
    EXPECT_EQ(reported(peers + R"(sweep 7 own GB/s 1 0 1 6e9 1 "" "")")["ratio"], 0.75);
    EXPECT_EQ(reported(peers + R"(steps 7 own Gpoints/s 8 0 1 3e9 1 "" "")")["ratio"], 3);
  }

  /// Leaves three variants of the matrix product: one with no source, one that skips its kernel, and Floe's
  /// own.
  void plant_variants() const {
    const std::string source = FLOE_SOURCE_DIR "/examples/cuda/matmul/matmul";
    for (const std::string name : {"idle", "sound"})
      ASSERT_THAT(floe({"compile", source + ".c", source + ".lua", "-o", suite_ + "/matmul/" + name + ".c"}),
                  ExitsWith(0));
    std::ignore = folder_.write("suite/matmul/idle.cu", "#define cudaLaunchKernel(...) cudaSuccess\n" +
                                                            read_file(suite_ + "/matmul/idle.cu"));
    std::ignore =
        folder_.write("suite/problems.mk", read_file(suite_ + "/problems.mk") +
                                               "matmul.variants := matmul/absent matmul/idle matmul/sound\n");
  }

  std::string suite_ = folder_.path("suite");
  std::string emulator_ = folder_.path("emulator");
};

// One test, as the suite takes seconds to build.
TEST_F(GpuSuite, ReportsEachVariantAndFailsAtTheEnd) {
  ASSERT_THAT(write_suite("matmul"), ExitsWith(0));
  ASSERT_THAT(floe({"emulator", emulator_}), ExitsWith(0));
  plant_variants();

  ASSERT_THAT(emulate("matmul"), ExitsWith(2));
  EXPECT_EQ(failure_of(0), "not built");
  EXPECT_THAT(failure_of(1), HasSubstr("wrong result"));
  EXPECT_EQ(runs()[2]["failure"], nullptr);
  EXPECT_GT(runs()[2]["seconds"], 0);
  EXPECT_THAT(read_file(suite_ + "/results.txt"), HasSubstr("2 of 3 runs failed"));

  EXPECT_THAT(emulate("sound"), ExitsWith(0));
  EXPECT_THAT(emulate("sound", {{"FLOE_EMULATOR_MEMORY", "0"}}), ExitsWith(2));
  EXPECT_THAT(failure_of(0), HasSubstr("original (out of memory)"));

  expect_ratios();
}

TEST_F(GpuSuite, IsNotWrittenOverOtherFiles) {
  std::filesystem::create_directory(suite_);
  const std::string makefile = folder_.write("suite/Makefile", "mine");
  EXPECT_THAT(write_suite("matmul"), ExitsWith(1));
  EXPECT_EQ(read_file(makefile), "mine");
}

}  // namespace
}  // namespace floe::test
