// cudaize, and the copies in a GPU's fast memories. Results come from the emulator, unless there is a device.
#include "test/cuda/kernels.h"
#include "test/support/compiled.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::Not;

std::string tiled_product(const std::string& more) { return kGpuProductTiles + more; }

constexpr auto kBarrier = "__syncthreads";

TEST(Cudaize, RefusesThreadsThatWouldRace) {
  EXPECT_THAT(compile(kGpuProduct, R"(tile("k", 32) cudaize{block = {"i"}, thread = {"k"}})"),
              IsRefusedWith({"race for C[0][0]", source_line(5), "k=0", "k=1", "reassociate"}));
}

TEST(Cudaize, RefusesADependenceBetweenBlocksOfOneLaunch) {
  const auto source = R"(void kernel(int n, int steps, double a[n][n], double b[n][n]) {
    for (int i = 0; i < n; i++)
      for (int t = 0; t < steps; t++) {
        for (int j = 1; j < n; j++) b[i][j] = a[i][j - 1];
        for (int k = 1; k < n; k++) a[i][k] = b[i][k];
      }
  })";
  EXPECT_THAT(compile(source, R"(cudaize{block = {"j", "i"}})"), IsRefusedWith({"different blocks"}));
  const Compiled on_threads = compile(source, R"(cudaize{block = {"i"}, threads = {32}})");
  EXPECT_THAT(on_threads, RunsLikeSource());
  EXPECT_EQ(count_of(on_threads, kBarrier), 2);
}

TEST(Cudaize, ChecksLaterCommandsAgainstItsMarks) {
  EXPECT_THAT(compile(kGpuSweep, R"(cudaize{block = {"i"}, thread = {"j"}} skew("j", {i = 1}))"),
              RunsLikeSource());
  const auto recurrence = R"(void kernel(int n, double a[n][n]) {
    for (int i = 1; i < n; i++)
      for (int j = 1; j < n; j++) a[i][j] += a[i - 1][j - 1];
  })";
  EXPECT_THAT(compile(recurrence, "cudaize{block = {'j'}}\npermute{'j', 'i'}"),
              IsRefusedWith({recipe_line(2), "race"}));
}

TEST(Cudaize, RefusesWhatNoBlockCanHave) {
  EXPECT_THAT(
      compile(kGpuSweep, R"(tile({"i", "j"}, {64, 32}) cudaize{block = {"jj", "ii"}, thread = {"j", "i"}})"),
      IsRefusedWith({"32 x 64 x 1 threads", "threads = "}));
  EXPECT_THAT(compile(kGpuSweep,
                      "tile({'i', 'j'}, {128, 128})\n"
                      "cudaize{block = {'jj', 'ii'}, thread = {'j', 'i'}, threads = {32, 8}}\n"
                      "copy_to_shared('a', 'jj')"),
              IsRefusedWith({recipe_line(3), "135200 bytes of shared memory", "a_shared[130][130]"}));
  EXPECT_THAT(compile(kGpuSweep, R"(cudaize{block = {"i"}, thread = {"j"}} copy_to_shared("a", "i"))"),
              IsRefusedWith({"no constant size"}));
  EXPECT_THAT(compile(kGpuSweep, R"(copy_to_shared("a", "i"))"), IsRefusedWith({"cudaize first"}));
}

TEST(Cudaize, GivesNestsThatTheRecipeLeavesOutTheirOwnKernels) {
  const auto source = R"(void kernel(int steps, int n, double *a, double *b) {
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < n - 1; i++) b[i] = a[i - 1] + a[i + 1];
      if (n > 2) b[0] = b[n - 2] + t;
      for (int k = 0; k < n - 1; k++) a[k] = b[k] / 2;
    }
  })";
  const Compiled compiled = compile(source, kGpuRows);
  EXPECT_THAT(compiled, AllOf(RunsLikeSource(), Emits("dim3(32, 1, 1)"), Emits("dim3(1, 1, 1)"),
                              Emits("dim3(256, 1, 1)")));
}

TEST(Cudaize, TestsDataAnewInEachTripAroundABarrier) {
  const auto source = R"(void kernel(int n, int steps, int a[n][8], int b[n][8]) {
    for (int i = 0; i < n; i++)
      for (int t = 0; t < steps; t++)
        if (a[i][0] % 3) {
          for (int j = 0; j < 8; j++) b[i][j] = a[i][7 - j] % 16;
          for (int k = 0; k < 8; k++) a[i][k] += b[i][k];
        }
  })";
  EXPECT_THAT(compile(source, R"(cudaize{block = {"i"}, threads = {8}})"), RunsLikeSource());
}

TEST(CopyToShared, HasABarrierOnEachSideOfItsUse) {
  const Compiled compiled = compile(kGpuProduct, tiled_product(R"(copy_to_registers("C", "kk")
      copy_to_shared("A", "kk", {transpose = true}) copy_to_shared("B", "kk"))"));
  EXPECT_THAT(compiled, AllOf(RunsLikeSource(), Emits("floe_load<4>(&B["), Emits("float C_own")));
  EXPECT_EQ(count_of(compiled, kBarrier), 2);
}

TEST(CopyToShared, NeedsOneBarrierWithTwoBuffers) {
  const Compiled compiled =
      compile(kGpuProduct, tiled_product(R"(copy_to_shared("A", "kk", {double_buffer = true})
      copy_to_shared("B", "kk", {double_buffer = true}))"));
  EXPECT_THAT(compiled,
              AllOf(RunsLikeSource(), Emits("A_shared[2][8]"), Emits("floe_copy_ahead<4>(&B_shared")));
  EXPECT_EQ(count_of(compiled, kBarrier), 1);
}

TEST(CopyToShared, PadsRowsThatAWarpReadsAcross) {
  const auto transpose = R"(void kernel(int n, int m, float a[n][m], float b[m][n]) {
    for (int i = 0; i < n; i++)
      for (int j = 1; j < m; j++) b[j][i] = a[i][j - 1];
  })";
  const std::string mapping = R"(tile({"i", "j"}, {32, 32})
      cudaize{block = {"jj", "ii"}, thread = {"i", "j"}, threads = {32, 8}} )";
  EXPECT_THAT(compile(transpose, mapping + R"(copy_to_shared("a", "jj"))"),
              AllOf(RunsLikeSource(), Emits("a_shared[32][33]")));
  EXPECT_THAT(compile(transpose, mapping + R"(copy_to_shared("a", "jj", {pad = 0}))"),
              Emits("a_shared[32][32]"));
}

TEST(CopyToShared, CopiesBackWhatTheBlockWrites) {
  EXPECT_THAT(compile(kGpuProduct, tiled_product(R"(copy_to_shared("C", "jj"))")), RunsLikeSource());
  EXPECT_THAT(compile(kGpuProduct, tiled_product(R"(copy_to_shared("C", "kk", {double_buffer = true}))")),
              IsRefusedWith({"does not write"}));
}

TEST(CopyToRegisters, RefusesWhatThreadsPassToEachOther) {
  const auto source = R"(void kernel(int n, double a[n][8], double b[n][8]) {
    for (int i = 0; i < n; i++)
      for (int t = 0; t < 3; t++) {
        for (int j = 0; j < 8; j++) b[i][j] = a[i][7 - j];
        for (int k = 0; k < 8; k++) a[i][k] += b[i][k];
      }
  })";
  const std::string mapping = R"(cudaize{block = {"i"}, threads = {8}} )";
  EXPECT_THAT(compile(source, mapping + R"(copy_to_registers("a", "t"))"), IsRefusedWith({"race for a["}));
  EXPECT_THAT(compile(source, mapping + R"(copy_to_registers("b", "t"))"), RunsLikeSource());
}

TEST(CopyToConstant, TakesOnlyArraysOfOneSizeThatAreNotWritten) {
  const auto source = R"(void kernel(int n, const double *w, const double *x, double *y) {
    for (int i = 0; i < n; i++)
      for (int k = 0; k < 5; k++) y[i] += w[k] * x[i + k];
  })";
  const std::string rows = kGpuRows;
  EXPECT_THAT(compile(source, rows + "copy_to_constant('w')"),
              AllOf(RunsLikeSource(), Emits("double kernel_kernel_w[5]")));
  EXPECT_THAT(compile(source, rows + "copy_to_constant('x')"), IsRefusedWith({"at every size"}));
  EXPECT_THAT(compile(source, rows + "copy_to_constant('y')"), IsRefusedWith({"only reads"}));
}

TEST(GpuStencil, KeepsAStageInSharedMemory) {
  const auto source = R"(void kernel(int n, int m, float in[n][m], float out[n][m]) {
    float across[n][m];
    for (int y = 0; y < n; y++)
      for (int x = 1; x < m - 1; x++) across[y][x] = in[y][x - 1] + in[y][x + 1];
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < m - 1; x++) out[y][x] = across[y - 1][x] + across[y + 1][x];
  })";
  EXPECT_THAT(
      compile(source, R"(local yy, xx = tile({"S1.y", "S1.x"}, {8, 16}) compute_at("across", xx)
                                 cudaize{block = {xx, yy}, threads = {16, 4}})"),
      AllOf(RunsLikeSource(), Emits("__shared__ __align__(16) float across"), Not(Emits("floe_scratch"))));
}

TEST(GpuStencil, SharesPartialSums) {
  const auto box = R"(void kernel(int n, int m, double a[n][m], double b[n][m]) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        b[i][j] = a[i - 1][j - 1] + a[i - 1][j] + a[i - 1][j + 1] + a[i][j - 1] + a[i][j] + a[i][j + 1] +
                  a[i + 1][j - 1] + a[i + 1][j] + a[i + 1][j + 1];
  })";
  EXPECT_THAT(
      compile(
          box,
          R"(tile("j", 32) partial_sums("S0", {form = "buffers"}) cudaize{block = {"jj", "i"}, threads = {32}})"),
      AllOf(RunsLikeSource(), Emits("__shared__")));
}

TEST(GpuReduction, NeedsNeitherAtomicsNorBarriersWithinAWarp) {
  const Compiled compiled = compile(kGpuRowSums, R"(reassociate() tile("i", 4)
      cudaize{block = {"ii"}, thread = {"j", "i"}, threads = {16, 4}})");
  EXPECT_THAT(compiled, AllOf(RunsLikeSource(), Emits("floe_across_lanes"), Not(Emits("atomic")),
                              Not(Emits(kBarrier))));
}

TEST(GpuReduction, GoesThroughSharedMemoryBetweenWarps) {
  for (const char* threads : {"64", "24"})
    EXPECT_THAT(
        compile(kGpuRowSums, std::string("reassociate() cudaize{block = {'i'}, thread = {'j'}, threads = {") +
                                 threads + "}}"),
        AllOf(RunsLikeSource(), Emits("__shared__"), Emits("floe_add_atomically(&sum")));
}

TEST(GpuReduction, MergesTheLibrarysExtremesAtomically) {
  const auto source = R"(#include <math.h>
  void kernel(int n, const float *x, float *least, float *most) {
    for (int i = 0; i < n; i++) {
      *least = fminf(*least, x[i]);
      *most = fmaxf(*most, x[i]);
    }
  })";
  EXPECT_THAT(compile(source, std::string("reassociate() ") + kGpuRows),
              AllOf(RunsLikeSource(), Emits("floe_fold_atomically<floe_fmax_float>")));
}

TEST(GpuReduction, IsRefusedOnBytes) {
  EXPECT_THAT(compile("void kernel(int n, char *x, char *sum) { for (int i = 0; i < n; i++) *sum ^= x[i]; }",
                      kGpuRows),
              IsRefusedWith({recipe_line(1), "race"}));
}

TEST(GpuReduction, CombinesBlocksAtomically) {
  const auto source = R"(long kernel(int n, const int *x, int *counts, int *largest) {
    long total = 0;
    for (int i = 0; i < n; i++) {
      total += x[i];
      *largest = x[i] > *largest ? x[i] : *largest;
      counts[x[i] & 7]++;
    }
    return total;
  })";
  EXPECT_THAT(
      compile(source, kGpuRows),
      AllOf(RunsLikeSource(), Emits("floe_fold_atomically<floe_greatest_int>"), Emits("floe_add_by_runs")));
}

}  // namespace
}  // namespace floe::test
