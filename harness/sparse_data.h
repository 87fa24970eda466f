// Putting matrices into a region's arrays.
#pragma once
#include "harness/harness.h"
#include "harness/subject.h"

namespace floe::harness {

/// Values for consecutive last subscripts of an array, in place of random ones.
struct Supply {
  std::int64_t first = 0;
  std::vector<double> values = {};
};

struct SparseData {
  std::vector<MatrixSize> sizes = {};
  std::map<std::string, Supply> supplies = {};   ///< By the paths of their Cells.
  std::map<std::string, Interval> reaches = {};  ///< What the irregular accesses need of each dimension.
  std::map<Variable, double> trips_in_row = {};  ///< The mean, by the loop's counter.
};

/// How a matrix is put there.
struct Storing {
  bool has_gaps = false;    ///< Unused entries come before the first row, and between rows if they can.
  bool has_values = false;  ///< Its values matter, so random ones will not do.
  bool has_non_finite_vectors = false;

  bool operator==(const Storing&) const = default;
};

/// How many entries of the arrays no row owns.
[[nodiscard]] std::int64_t unused_entries(const SparseStructure& structure, std::int64_t rows,
                                          const Storing& storing);

/// The matrix must be in the structure's form, and have the rows that `values` give it.
void store_matrix(const Matrix& matrix, const SparseStructure& structure, const Storing& storing,
                  const Values& values, SparseData& data);

}  // namespace floe::harness
