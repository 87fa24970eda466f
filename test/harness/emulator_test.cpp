// The emulator by itself, on kernels that Floe would never write.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness/emulation.h"

namespace floe::harness {
namespace {

using testing::AllOf;
using testing::Field;

/// A case's kernel starts at line 1, and `a` has 0, 1, 2 and so on. `b` is not initialised.
constexpr const char* kEmulatedProgram = R"(#include <cuda_pipeline.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#line 1
{declarations} __global__ void kernel(float *a, float *b) {{ const int t = threadIdx.x; {kernel}}}
float host[4096];
float *a, *b;
int launch(dim3 grid, dim3 block) {{
  void *arguments[] = {{&a, &b}};
  return cudaLaunchKernel(kernel, grid, block, arguments, 0, nullptr);
}}
void print(const float *cells, int count) {{
  cudaMemcpy(host, cells, count * sizeof(float), cudaMemcpyDeviceToHost);
  for (int k = 0; k < count; k++) printf("%g ", host[k]);
}}
int main() {{
  for (int k = 0; k < 4096; k++) host[k] = k;
  cudaMalloc(&a, sizeof host);
  cudaMalloc(&b, sizeof host);
  cudaMemcpy(a, host, sizeof host, cudaMemcpyHostToDevice);
  {host}
  cudaFree(a);
  cudaFree(b);
}}
)";

class Emulator : public testing::Test {
 protected:
  Outcome emulate(const std::string& kernel, const std::string& host, const std::string& declarations = "") {
    const std::string path =
        folder_.write("case.cu", fmt::format(fmt::runtime(kEmulatedProgram), fmt::arg("kernel", kernel),
                                             fmt::arg("host", host), fmt::arg("declarations", declarations)));
    Command link{{"gcc", "-o", folder_.path("case")}};
    link.arguments.append_range(compile_for_emulator(folder_, path));
    EXPECT_EQ(folder_.run(link).errors, "");
    return run_with({{"FLOE_EMULATOR_COUNTS", folder_.path("counts")}});
  }

  Outcome run_with(std::map<std::string, std::string> environment) {
    return folder_.run({{folder_.path("case")}, std::move(environment), 60});
  }

  emulator::Counts counts_of(const std::string& kernel, const std::string& host = "launch(1, 32);") {
    EXPECT_EQ(emulate(kernel, host).errors, "");
    return read_counts(folder_.path("counts"));
  }

  Workspace folder_{""};
};

auto Reports(const std::string& pattern) {
  return AllOf(Field(&Outcome::errors, testing::ContainsRegex(pattern)),
               Field(&Outcome::failure, "exited with status 70"));
}

auto Prints(const std::string& text) {
  return AllOf(Field(&Outcome::errors, ""), Field(&Outcome::failure, ""), Field(&Outcome::output, text));
}

constexpr const char* kReversal = R"(__shared__ float tile[64];
  tile[t] = a[t];
  {}
  b[t] = tile[63 - t];)";

TEST_F(Emulator, PassesDataAcrossABarrier) {
  EXPECT_THAT(emulate(fmt::format(kReversal, "__syncthreads();"), "launch(1, 64); print(b, 3);"),
              Prints("63 62 61 "));
}

TEST_F(Emulator, KnowsOneBarrierBetweenEqualTests) {
  const char* kernel = R"(
    if (t <= 27 && t >= 1) b[t] = 1;
    __syncthreads();
    if (t <= 27 && t >= 1) a[t] = b[28 - t];)";
  EXPECT_THAT(emulate(kernel, "launch(1, 32); print(a, 3);"), Prints("0 1 1 "));
}

TEST_F(Emulator, CatchesARemovedBarrierInAnyOrder) {
  const std::string fault =
      "in kernel, block \\(0, 0, 0\\): uninitialised read: .* at case.cu:4 .* shared array tile";
  EXPECT_THAT(emulate(fmt::format(kReversal, ""), "launch(1, 64);"), Reports(fault));
  for (const char* seed : {"0", "1", "3"})
    EXPECT_THAT(run_with({{"FLOE_EMULATOR_SEED", seed}}), Reports(fault));
}

TEST_F(Emulator, CatchesAWriteThatMayOvertakeARead) {
  const std::string kernel = fmt::format(kReversal, "__syncthreads();") + "\nif (t == 0) tile[0] = 0;";
  std::ignore = emulate(kernel, "launch(1, 64);");
  EXPECT_THAT(run_with({{"FLOE_EMULATOR_SEED", "0"}}),
              Reports("race: .*:4 reads .*:5 writes with no barrier"));
  EXPECT_THAT(run_with({{"FLOE_EMULATOR_SEED", "1"}}),
              Reports("race: .*:5 writes .*:4 reads with no barrier"));
}

TEST_F(Emulator, RemembersOtherReadersThanTheWriter) {
  std::ignore = emulate("const float x = a[0]; if (t == 0) a[0] = x + 1; b[t] = x;", "launch(1, 8);");
  for (const char* seed : {"0", "1"})
    EXPECT_THAT(run_with({{"FLOE_EMULATOR_SEED", seed}}), Reports("race: "));
}

TEST_F(Emulator, LetsSyncwarpOrderOnlyItsOwnWarp) {
  EXPECT_THAT(emulate("b[t] = t; __syncwarp(); a[t] = b[t ^ (blockDim.x / 2)];",
                      "launch(1, 32); print(a, 2); launch(1, 64);"),
              AllOf(Field(&Outcome::output, "16 17 "), Reports("race: |uninitialised read: ")));
}

TEST_F(Emulator, CatchesARaceBetweenBlocksThatAgree) {
  EXPECT_THAT(emulate("b[t] = 1; __syncthreads();", "launch(1, 4); launch(1, 4); print(b, 1); launch(2, 4);"),
              AllOf(Field(&Outcome::output, "1 "), Reports("race between blocks")));
}

TEST_F(Emulator, TellsNeighbouringBytesApart) {
  EXPECT_THAT(emulate("((char *)b)[t] = 0;", "launch(1, 8); print(b, 2);"), Prints("0 0 "));
}

TEST_F(Emulator, ExemptsAtomicsOnlyAmongThemselves) {
  EXPECT_THAT(emulate("atomicAdd(a, 1); if (gridDim.x == 1 && t == 5) *b = *a;",
                      "launch(3, 40); print(a, 1); launch(1, 40);"),
              AllOf(Field(&Outcome::output, "120 "), Reports("race: .*atomically updates")));
}

TEST_F(Emulator, ChangesTheOrderWithTheSeed) {
  std::ignore = emulate("b[(int)atomicAdd(a, 1)] = 2 * blockIdx.x + t;", "launch(2, 2); print(b, 4);");
  EXPECT_THAT(run_with({{"FLOE_EMULATOR_SEED", "0"}}), Prints("0 1 2 3 "));
  EXPECT_THAT(run_with({{"FLOE_EMULATOR_SEED", "1"}}), Prints("3 2 1 0 "));
}

TEST_F(Emulator, ShufflesAndVotes) {
  const char* kernel = R"(
    b[t] = __shfl_up_sync(0xf, a[t], 1);
    b[4 + t] = __shfl_down_sync(0xf, a[t], 1, 2);
    b[8 + t] = __shfl_xor_sync(0xf, a[t], 2);
    b[12 + t] = t == 1 ? 0 : __ballot_sync(__activemask(), t > 0);)";
  EXPECT_THAT(emulate(kernel, "launch(1, 4); print(b, 16);"), Prints("0 0 1 2 1 1 3 3 2 3 0 1 12 0 12 12 "));
}

constexpr const char* kCopyAhead = R"(__shared__ __align__(16) float tile[8];
  __pipeline_memcpy_async(&tile[0], &a[4], 16);
  __pipeline_commit();
  __pipeline_memcpy_async(&tile[4], &a[8], 16);
  __pipeline_commit();
  __pipeline_wait_prior(1);
  *b = tile[{}];)";

TEST_F(Emulator, LandsOnlyTheCopiesThatAreAwaited) {
  EXPECT_THAT(emulate(fmt::format(kCopyAhead, 3), "launch(1, 1); print(b, 1);"), Prints("7 "));
  EXPECT_THAT(emulate(fmt::format(kCopyAhead, 4), "launch(1, 1);"), Reports("missing wait: .* case.cu:7"));
}

TEST_F(Emulator, ReadsConstantMemory) {
  EXPECT_THAT(emulate("b[t] = weights[t] * __ldg(&a[2]);",
                      "cudaMemcpyToSymbolAsync(weights, a + 3, 8, 0, cudaMemcpyDeviceToDevice, nullptr);"
                      "launch(1, 2); print(b, 2);",
                      "static __constant__ float weights[2];"),
              Prints("6 8 "));
}

TEST_F(Emulator, RefusesWhatADeviceWould) {
  const char* host = R"(
    printf("%d %d %d ", launch(dim3(1, 65536), 1), launch(0, 1), launch(1, dim3(32, 33)));
    printf("%d %d ", launch(1, dim3(1, 1, 65)), launch(1, 1024));
    void *huge;
    printf("%d ", cudaMalloc(&huge, 1ul << 50));
    printf("%s", cudaGetErrorString(cudaGetLastError()));)";
  EXPECT_THAT(emulate("", host), Prints("9 9 9 9 0 2 out of memory"));
}

struct EmulatedFault {
  const char* name;
  const char* kernel;
  const char* host;
  const char* report;
};

void PrintTo(const EmulatedFault& fault, std::ostream* stream) { *stream << fault.name; }

const EmulatedFault kEmulatedFaults[] = {
    {"Overrun", "b[t] = a[4090 + t];", "launch(1, 7);",
     "out of bounds: thread \\(6, 0, 0\\) at case.cu:1 reads 4 bytes at byte 16384 of an allocation of "
     "16384"},
    {"Underrun", "b[t - 1] = 0;", "launch(1, 7);", "out of bounds: .* writes 4 bytes at byte -4 "},
    {"SharedOverrun", "__shared__ float tile[4]; float *p = tile; p[t] = 0;", "launch(1, 5);",
     "out of bounds: .* byte 16 of the shared array tile"},
    {"LocalOverrun", "float own[4] = {}; b[t] = own[t];", "launch(1, 5);",
     "out of bounds: a subscript .* thread \\(4, 0, 0\\) at case.cu:1"},
    {"Misalignment", "*(float4 *)b = *(float4 *)(a + 2);", "launch(1, 1);",
     "misaligned access: .* reads 16 bytes"},
    {"MissingTransfer", "a[t] = b[t];", "launch(1, 1);", "uninitialised read: .* byte 0 of an allocation"},
    {"GarbageCopiedBack", "b[t] = 0;", "launch(1, 2); print(b, 3);",
     "uninitialised read: a transfer reads byte 8"},
    {"AnotherBlocksSharedMemory", "__shared__ float cell; if (gridDim.x == 1) cell = 1; else *b = cell;",
     "launch(1, 1); launch(2, 1);", "uninitialised read: .* shared array cell"},
    {"BarrierThatSomeSkip", "if (t < 40) __syncthreads();", "launch(1, 64);",
     "divergent barrier: .* thread \\(40, 0, 0\\) has returned"},
    {"BarriersInTwoBranches", "if (t < 32) { b[t] = 0; __syncthreads(); } else\n__syncthreads();",
     "launch(1, 64);", "divergent barrier: .*case.cu:1 waits, .*case.cu:2 waits at another"},
    {"ShuffleThatSomeSkip", "if (t < 9) b[t] = __shfl_xor_sync(~0u, 1, 1); __syncthreads();",
     "launch(1, 32);", "divergent warp: .* thread \\(9, 0, 0\\)"},
    {"HostPointerOnTheDevice", "*b = *a;", "a = host; launch(1, 1);", "not device memory: thread"},
    {"DevicePointerOnTheHost", "", "host[0] = *a;", "the host uses a pointer to device memory"},
    {"UseAfterFree", "*b = 0;", "cudaFree(b); launch(1, 1);", "use after free"},
    {"Leak", "", "b = nullptr;", "leak: 16384 bytes"},
};

class EmulatorCatches : public Emulator, public testing::WithParamInterface<EmulatedFault> {};

TEST_P(EmulatorCatches, TheFault) {
  EXPECT_THAT(emulate(GetParam().kernel, GetParam().host), Reports(GetParam().report));
}

INSTANTIATE_TEST_SUITE_P(, EmulatorCatches, testing::ValuesIn(kEmulatedFaults),
                         testing::PrintToStringParamName());

TEST_F(Emulator, CountsSectorsAndTransfers) {
  const auto counts = counts_of("b[2 * t + 128 * blockIdx.x] = a[t + 1] + a[0]; __syncthreads();",
                                "launch(2, 64); print(b, 1);");
  EXPECT_EQ(counts.launches, 1);
  EXPECT_EQ(counts.barriers, 2);
  EXPECT_EQ(counts.bytes_to_device, 16384);
  EXPECT_EQ(counts.bytes_to_host, 4);
  // Each of four warps reads a shifted row of five sectors and one cell, and writes every other cell of
  // eight.
  EXPECT_EQ(counts.load_requests, 4 * 2);
  EXPECT_EQ(counts.load_bytes_moved, 4 * (5 + 1) * 32);
  EXPECT_EQ(counts.load_bytes_used, 4 * (128 + 4));
  EXPECT_EQ(counts.store_requests, 4);
  EXPECT_EQ(counts.store_bytes_moved, 4 * 8 * 32);
  EXPECT_EQ(counts.store_bytes_used, 4 * 128);
}

TEST_F(Emulator, KeepsLanesThatSkipATripInStep) {
  const auto counts = counts_of("for (int k = 0; k < 4; k++) if (t / 8 != k) b[32 * k + t] = 0;");
  EXPECT_EQ(counts.store_requests, 4);
  EXPECT_EQ(counts.store_bytes_moved, 4 * 3 * 32);
}

TEST_F(Emulator, CountsConflictsOfColumnsButNotOfPaddedOnesOrBroadcasts) {
  const auto counts = counts_of(R"(__shared__ float plain[32][32], padded[32][33];
    plain[t][0] = padded[t][0] = 1;
    __syncthreads();
    b[t] = plain[5][0] + padded[t][0];)");
  EXPECT_EQ(counts.shared_requests, 4);
  EXPECT_EQ(counts.bank_conflicts, 31);
}

TEST_F(Emulator, ServesWideAccessesByPartsOfTheWarp) {
  const auto counts = counts_of(R"(__shared__ float4 rows[32], strided[64];
    __shared__ float2 pairs[32];
    const float4 four = ((const float4 *)a)[t];
    rows[t] = four;
    strided[2 * t] = four;
    pairs[t] = ((const float2 *)a)[t];
    b[t] = rows[t].x * 0 + (strided[2 * t].x == pairs[t].x);)");
  EXPECT_EQ(counts.load_requests, 2);
  EXPECT_EQ(counts.load_bytes_moved, 512 + 256);
  // The strided store takes two passes in each quarter. The narrow loads take 4, 8 and 2 passes.
  EXPECT_EQ(counts.bank_conflicts, 4 + 3 + 7 + 1);
}

}  // namespace
}  // namespace floe::harness
