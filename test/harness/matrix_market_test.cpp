#include "harness/matrix_market.h"

#include <gmock/gmock.h>

namespace floe::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kGeneral = "%%MatrixMarket matrix coordinate real general\n";

Matrix parse(const std::string& text) {
  return parse_matrix_market(std::make_shared<const SourceText>(SourceText{"a.mtx", text}));
}

std::string complaint(const std::string& text) {
  try {
    (void)parse(text);
    return "";
  } catch (const Refusal& refusal) {
    return refusal.render();
  }
}

TEST(MatrixMarket, ReadsWhatOtherProgramsWrite) {
  const Matrix matrix = parse(
      "\xEF\xBB\xBF%%matrixmarket MATRIX Coordinate Real General\r\n% comment\r\n\r\n 2\t3 5\r\n"
      "2 3 +1.5D+02\r\n\r\n2 1 -.5\r\n% more\r\n1 2 2.5-101\r\n2 1 7\r\n1 1 1e-999");
  EXPECT_EQ(matrix.rows, 2);
  EXPECT_EQ(matrix.columns, 3);
  EXPECT_THAT(matrix.entries, ElementsAre(Entry{0, 0, 0}, Entry{0, 1, 2.5e-101}, Entry{1, 0, -0.5},
                                          Entry{1, 0, 7}, Entry{1, 2, 150}));
}

TEST(MatrixMarket, MirrorsWhatIsOffTheDiagonal) {
  EXPECT_THAT(parse("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n").entries,
              ElementsAre(Entry{0, 1, 1}, Entry{1, 0, 1}, Entry{1, 1, 1}));
  EXPECT_THAT(parse("%%MatrixMarket matrix coordinate integer skew-symmetric\n2 2 1\n2 1 4\n").entries,
              ElementsAre(Entry{0, 1, -4}, Entry{1, 0, 4}));
}

TEST(MatrixMarket, PointsAtTheFault) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "a.mtx:1:1: error: this is not a Matrix Market file"},
      {"\x1F\x8B\x08", "unpack it"},
      {"%%MatrixMarket matrix array real general\n", "the format is `coordinate`"},
      {"%%MatrixMarket matrix coordinate complex hermitian\n", "the field is `real` or"},
      {"%%MatrixMarket matrix coordinate real symmetric\n2 3 0\n", "must be square"},
      {"%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n1 1 3\n", "only zeros on its diagonal"},
      {kGeneral + "% nothing\n", "ends before its numbers"},
      {kGeneral + "99999999999999999999 2 1\n", "a.mtx:2:1: error: the number of rows must be"},
      {kGeneral + "9 9 999999999\n1 1 1\n", "a.mtx:2:5: error: the file ends after 1 of its 999999999"},
      {kGeneral + "2 2 1\n1 1 1\n2 2 1\n", "a.mtx:4:1: error: the file has more than"},
      {kGeneral + "2 2 1\n1 3 1\n", "a.mtx:3:3: error: the column must be an integer from 1 to 2"},
      {kGeneral + "2 2 1\n0 1 1\n", "the row must be"},
      {kGeneral + "2 2 1\n1 1\n", "where the value should be"},
      {kGeneral + "2 2 1\n1 1 1,5\n", "must be a finite number"},
      {kGeneral + "2 2 1\n1 1 1e999\n", "must be a finite number"},
      {kGeneral + "2 2 1\n1 1 1 0\n", "expected the end of the line"}};
  for (const auto& [text, words] : cases) EXPECT_THAT(complaint(text), HasSubstr(words)) << text;
}

}  // namespace
}  // namespace floe::harness
