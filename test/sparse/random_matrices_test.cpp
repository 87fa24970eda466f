// Each recipe runs on 120 random matrices: rectangular, with empty rows, repeated and unsorted columns, and
// with Inf and NaN in x. The arrays have their exact sizes, under AddressSanitizer.
#include "test/sparse/kernels.h"
#include "test/support/programs.h"

namespace floe::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Trial {
  std::string name;
  std::string source;
  std::string recipe;
  Words formats = {};  ///< Each must be chosen for some matrix.
  Words sizes = {"-DX_SIZE=m", "-DY_SIZE=n"};
};

std::ostream& operator<<(std::ostream& out, const Trial& trial) { return out << trial.name; }

class RandomMatrices : public InFolder, public testing::WithParamInterface<Trial> {};

TEST_P(RandomMatrices, GiveTheSourcesResults) {
  const Trial& trial = GetParam();
  const std::string source = folder_.write("kernel.c", trial.source);
  const std::string output = folder_.path("out.c");
  ASSERT_THAT(floe({"compile", source, folder_.write("recipe.lua", trial.recipe), "-o", output}),
              ExitsWith(0));
  const std::string original = folder_.write("original.c", "#define kernel original\n" + trial.source);
  Words build{"cc",
              "-march=native",
              "-fopenmp",
              "-ffp-contract=off",
              "-fsanitize=address,undefined",
              "-fno-sanitize-recover=all",
              "-Wall",
              "-Wextra",
              "-Werror",
              "-I" + folder_.path(""),
              original,
              output,
              FLOE_SOURCE_DIR "/test/sparse/driver.c",
              "-o",
              folder_.path("program")};
  build.append_range(trial.sizes);
  ASSERT_THAT(run(build), ExitsWith(0));
  const Outcome outcome =
      run({folder_.path("program")}, {{"OMP_NUM_THREADS", "3"}, {"OMP_WAIT_POLICY", "passive"}});
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.output, Not(HasSubstr("original")));
  for (const std::string& format : trial.formats)
    EXPECT_THAT("\n" + outcome.output, HasSubstr("\n" + format + "\n"));
}

/// Jagged diagonals, which Floe does not have: all rows by length, then the first entry of each, and so on.
constexpr const char* kJaggedDiagonals = R"(
  sparse_format("jagged", {}, function(row, entry)
    accumulate(entry)
    sort_rows(row)
    local bands = tile({row}, {64})
    compact_and_pad(entry, {across = row, fill = 8})
    permute{entry, row}
    vectorize(row)
    return bands
  end))";

const Words kSquare{"-DSQUARE", "-DX_SIZE=n", "-DY_SIZE=n"};
const Words kTurned{"-DX_SIZE=n", "-DY_SIZE=m"};
const Words kWide{"-DX_SIZE=m*width", "-DY_SIZE=n*width"};
const Words kByEntry{"-DX_SIZE=(m>n?m:n)*width", "-DY_SIZE=entries"};

const std::vector<Trial> kTrials{
    {"Sell",
     kSparseProduct,
     "sell(8, 32, {narrow = true, compress = 'auto'})",
     {"sell", "sell, uniform values", "csr"}},
    {"Ell", kScaledProduct, "ell()", {"ell", "csr"}},
    {"Dia", kScaledProduct, "dia{compress = 'auto'}", {"dia, uniform values", "dia, dictionary", "csr"}},
    {"Bcsr", kSparseProduct, "bcsr(3, 3)", {"bcsr 3x3", "csr"}},
    {"Coo", kScaledProduct, "coo(16, 32, {compress = true})", {"coo"}},
    {"Segments", kScaledProduct, "segmented_reduction(coalesce({'i', 'j'}, 'k'), 16)"},
    {"WholeDiagonals",
     kSparseProduct,
     "reassociate() choose('i', {'whole', function() make_dense('j', 'k') skew('k', {i = -1}) permute{'k', "
     "'i'} "
     "compact_and_pad('k') vectorize('i') end}, {'ragged', function() vectorize('j') prefetch('x', 'j', 8) "
     "end})",
     {"whole", "ragged"}},
    {"VectorsAcrossDiagonals", kSparseProduct, "dia{vectorize = false} vectorize('diagonal')", {"dia"}},
    {"BalancedVectors", kSparseProduct, "vectorize('i') ell()", {"ell"}},
    {"OwnFormat", kSparseProduct, kJaggedDiagonals, {"jagged", "csr"}},
    {"SeveralVectors", kSeveralVectors, "bcsr(2, 2) vectorize('v') parallel('i')", {"bcsr 2x2"}, kWide},
    {"Transposed", kTransposed, "dia() parallel('i')", {"dia"}, kTurned},
    {"TransposedByColumns", kTransposed, "csc() sell(4, 8) parallel('i')", {"sell"}, kTurned},
    {"Sampled", kSampled, "sell(4, 16) parallel('i')", {"sell"}, kByEntry},
    {"MinPlus", kMinPlus, "dia() parallel('i')", {"dia"}},
    {"Solve", kBackwardSolve, "level_set('i') parallel('i')", {"levels, vectors", "in order"}, kSquare},
    {"GaussSeidel", kGaussSeidel, "find_levels('i', {window = 50}) parallel('i')", {}, kSquare},
};

INSTANTIATE_TEST_SUITE_P(All, RandomMatrices, testing::ValuesIn(kTrials),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace floe::test
