#include "harness/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace floe::harness {
namespace {

constexpr std::int64_t kBlock = 3;
constexpr std::int64_t kLongestShortRow = 13;
/// More than a thread's share of the entries, a tile of them, or what a byte counts.
constexpr std::int64_t kLongRow = 4099;

/// So many that a few thousand rows of random values overflow a table of distinct ones.
constexpr std::array kBands = {-41, -18, -17, -16, -5, -2, -1, 0, 1, 3, 4, 16, 17, 18, 41};

class MatrixMaker {
 public:
  MatrixMaker(const Look& look, std::int64_t rows, std::int64_t columns, unsigned seed)
      : look_(look), matrix_{rows, columns}, random_(seed) {}

  Matrix make(std::int64_t least_entries) {
    const std::int64_t rows = matrix_.columns > 0 ? matrix_.rows : 0;
    for (row_ = 0; row_ < rows; row_++) {
      add_row();
      while (std::ssize(matrix_.entries) < least_entries * (row_ + 1) / rows) add_scattered(1);
    }
    return std::move(matrix_);
  }

 private:
  /// The standard's distributions differ between libraries.
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  void add(std::int64_t column) {
    if (column < 0 || column >= matrix_.columns || (look_.has_holes && below(16) == 0)) return;
    const std::int64_t choices = look_.distinct_values > 0 ? look_.distinct_values : std::int64_t{1} << 52;
    // Not round, so that sums depend on their order.
    const double value = 0.97 * static_cast<double>(below(choices) + 1) / static_cast<double>(choices);
    matrix_.entries.push_back({static_cast<std::int32_t>(row_), static_cast<std::int32_t>(column), value});
  }

  void add_scattered(std::int64_t count) {
    std::int64_t column = 0;
    for (std::int64_t k = 0; k < count; k++) {
      if (k == 0 || below(12) > 0) column = below(matrix_.columns);
      add(column);
    }
  }

  /// The row's part of the blocks at these distances from the diagonal's.
  void add_blocks(const std::vector<std::int64_t>& distances) {
    for (const std::int64_t distance : distances)
      for (std::int64_t k = 0; k < kBlock; k++) add((((row_ / kBlock) + distance) * kBlock) + k);
  }

  /// They differ between rows of blocks, so that they form no diagonals.
  [[nodiscard]] std::vector<std::int64_t> scattered_blocks() const {
    const std::int64_t own = row_ / kBlock;
    const std::int64_t count = (matrix_.columns + kBlock - 1) / kBlock;
    std::vector<std::int64_t> distances = {0};
    for (std::int64_t k = 1; k <= 1 + (own % 5); k++)
      distances.push_back((((own * own) + (k * 7919)) % count) - own);
    std::ranges::sort(distances);
    distances.erase(std::ranges::unique(distances).begin(), distances.end());
    return distances;
  }

  [[nodiscard]] std::vector<std::int64_t> mesh_neighbours() const {
    const std::int64_t side =
        std::max(2L, std::lround(std::cbrt(static_cast<double>(matrix_.rows) / kBlock)));
    const std::int64_t point = row_ / kBlock;
    std::vector<std::int64_t> distances = {-side * side, 0, side * side};
    for (const std::int64_t step : {std::int64_t{1}, side}) {
      if (point / step % side > 0) distances.push_back(-step);
      if (point / step % side < side - 1) distances.push_back(step);
    }
    std::ranges::sort(distances);
    return distances;
  }

  void add_row() {
    switch (look_.pattern) {
      case Pattern::Scattered:
        return add_scattered(matrix_.rows == 1 ? 2 : below(kLongestShortRow + 1));
      case Pattern::Empty:
        return;
      case Pattern::EmptyRows:
        return add_scattered(row_ % 23 < 11 || row_ + 2 >= matrix_.rows ? 0 : below(4));
      case Pattern::LongRow:
        return add_scattered(row_ == matrix_.rows / 2 ? kLongRow : below(4));
      case Pattern::EvenRows:
        return add_scattered(6);
      case Pattern::Banded:
        for (const std::int64_t distance : kBands) add(row_ + distance);
        return;
      case Pattern::Blocks:
        return add_blocks(scattered_blocks());
      case Pattern::Mesh:
        return add_blocks(mesh_neighbours());
    }
  }

  Look look_;
  Matrix matrix_;
  std::mt19937_64 random_;
  std::int64_t row_ = 0;
};

}  // namespace

Matrix make_matrix(const Look& look, std::int64_t rows, std::int64_t columns, std::int64_t least_entries,
                   unsigned seed) {
  return MatrixMaker(look, rows, columns, seed).make(least_entries);
}

}  // namespace floe::harness
