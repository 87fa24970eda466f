// `check` and `bench` on CUDA output.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "test/harness/fixtures.h"

namespace floe {
namespace {

constexpr const char* kMappedSource = R"(#include <math.h>
void f(int n, const float x[n], float y[n]) {{
  for (int i = 0; i < n; i++) y[i] = {}(x[i]);
}})";
constexpr const char* kMappingRecipe = R"(tile({"i"}, {64}) cudaize{block = {"ii"}, thread = {"i"}})";

Program mapped_program() { return program_of(fmt::format(kMappedSource, "expf"), kMappingRecipe); }

CheckReport check_with_edit(const std::string& from, const std::string& to) {
  const Program program = mapped_program();
  std::vector<RegionText> code = generate_regions(program);
  code[0].cuda.replace(code[0].cuda.find(from), from.size(), to);
  return check(program, code, {.forces_emulator = true});
}

TEST(CudaCheck, IsExactInTheEmulatorAndCountsTheGivenSizes) {
  const CheckReport report = check(mapped_program(), {.sizes = {{"n", "256"}}, .forces_emulator = true});
  EXPECT_THAT(report,
              EndsAs(Verdict::Same, "global loads   8 requests moving 1024 bytes, 100% of them used"));
  const auto json = to_json(report);
  EXPECT_EQ(json["device"], "emulator");
  EXPECT_EQ(json["tolerance"], 0);
  EXPECT_EQ(json["trials"].back()["counts"]["bytes_to_host"], 1024);
}

TEST(CudaCheck, ReportsWhatTheEmulatorFinds) {
  EXPECT_THAT(check_with_edit("in.begin_ < in.end_", "false"),
              EndsAs(Verdict::TransformedFailed,
                     "in f_kernel, block (0, 0, 0): uninitialised read: thread (0, 0, 0) at out.cu:"));
}

TEST(CudaCheck, DoesNotTakeTheFallbackForSuccess) {
  EXPECT_THAT(check_with_edit("grid, threads", "grid, 0"),
              EndsAs(Verdict::TransformedFailed, "met a CUDA error: invalid configuration argument"));
}

TEST(CudaCheck, RunsTheKernelsWithWideIndicesToo) {
  EXPECT_THAT(check_with_edit("expf(", "(sizeof(Index) == 8) + expf("), DiffersAt("y[0]"));
}

TEST(CudaBench, SaysThatTheEmulatorMeasuresNoSpeed) {
  const BenchReport report = bench(mapped_program(), {.forces_emulator = true});
  EXPECT_TRUE(report.passed());
  EXPECT_THAT(report.measurements, testing::IsEmpty());
  EXPECT_THAT(to_text(report), testing::AllOf(testing::HasSubstr("counts for f"),
                                              testing::HasSubstr("speed is not measured")));
}

/// A driver that finds a device, and an nvcc whose output holds the emulator.
class PretendedGpu : public testing::Test {
 protected:
  void SetUp() override {
    const std::string driver = folder_.write("driver.c", R"(
      int cuInit(unsigned flags) { return 0; }
      int cuDeviceGet(int *device, int number) { return *device = 0; }
      int cuDeviceGetName(char *name, int room, int device) { return !__builtin_strcpy(name, "Pretended"); })");
    ASSERT_EQ(folder_.run({{"gcc", "-shared", "-fPIC", driver, "-o", folder_.path("libcuda.so.1")}}).failure,
              "");
    ASSERT_EQ(folder_.run({{FLOE_PROGRAM, "emulator", folder_.path("")}}).failure, "");
    const std::string nvcc = folder_.write("nvcc", R"(#!/bin/sh -e
      cd "${0%/*}"
      echo "$@" >> calls
      for word; do
        case $word in *.cu) source=$word;; *.h) prelude=$word;; *.so) output=$word;; esac
      done
      g++ @emulator.flags -I. -include "$prelude" -c "$source" -o cuda.o
      g++ -r emulator.o cuda.o -o "$output")");
    std::filesystem::permissions(nvcc, std::filesystem::perms::owner_all);
  }

  nlohmann::json report_of(const std::string& command, const std::string& function) {
    const harness::Outcome outcome = folder_.run(
        {{FLOE_PROGRAM, command, folder_.write("f.c", fmt::format(kMappedSource, function)),
          folder_.write("f.lua", kMappingRecipe), "--json", "--size", "n=1000", "--link=-lstdc++"},
         {{"PATH", folder_.path("") + ":" + std::getenv("PATH")}, {"LD_LIBRARY_PATH", folder_.path("")}}});
    EXPECT_EQ(outcome.errors, "");
    return nlohmann::json::parse(outcome.output);
  }

  harness::Workspace folder_{""};
};

TEST_F(PretendedGpu, ChecksExactFunctionsBitForBit) {
  const auto report = report_of("check", "sqrtf");
  EXPECT_EQ(report["device"], "Pretended");
  EXPECT_EQ(report["tolerance"], 0);
  EXPECT_THAT(read_source_text(folder_.path("calls"))->bytes, testing::HasSubstr("--fmad=false"));
}

TEST_F(PretendedGpu, ToleratesInexactFunctionsAndTimesTheDeviceApart) {
  const auto report = report_of("bench", "expf");
  EXPECT_EQ(report["check"]["tolerance"], 1e-3);
  const auto& measurement = report["measurements"].at(0);
  EXPECT_GT(measurement["device"]["seconds"], 0);
  EXPECT_LT(measurement["device"]["seconds"], measurement["timings"][1]["seconds"]);
}

}  // namespace
}  // namespace floe
