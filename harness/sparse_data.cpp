#include "harness/sparse_data.h"

#include <algorithm>
#include <cmath>

#include "harness/sparse_sizes.h"

namespace floe::harness {
namespace {

constexpr std::int64_t kLeadingGap = 5;
/// So rare that most rows stay finite.
constexpr std::int64_t kCellsForEachNonFinite = 61;

/// Where a row lies among the stored entries.
struct Row {
  std::int64_t start = 0;
  std::int64_t diagonal = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t get(RowRole role) const {
    if (role == RowRole::Length) return end - start;
    return role == RowRole::End ? end : role == RowRole::Diagonal ? diagonal : start;
  }
  [[nodiscard]] std::int64_t get(const Place& place) const { return get(place.from) + place.shift; }
};

std::int64_t gap_after_row(const SparseStructure& structure, const Storing& storing) {
  const auto is_pointer = [](const auto& named) { return named.second.role == RowRole::Pointer; };
  return storing.has_gaps && std::ranges::none_of(structure.row_arrays, is_pointer) ? 1 : 0;
}

/// From 1 to 2, and different in neighbouring cells.
double ordinary_value(std::int64_t k) { return 1 + (static_cast<double>(k * 37 % 101) / 101); }

class Storer {
 public:
  Storer(const SparseStructure& structure, const Values& values, SparseData& data)
      : structure_(structure), values_(values), first_row_(rows_at(structure, values).first), data_(data) {}

  void store(const Matrix& matrix, const Storing& storing) {
    place_rows(matrix, storing);
    data_.sizes.push_back({matrix.rows, matrix.columns, std::ssize(matrix.entries)});
    add_reaches();
    count_trips();
    for (const auto& [path, array] : structure_.row_arrays) supply_rows(path, array);
    for (const auto& [path, array] : structure_.column_arrays)
      supply(path, 0, std::ssize(entries_),
             [&](auto k) { return entries_[k].column + first_row_ + array.base; });
    if (structure_.feedback.form.is_dominant) supply_divisors();
    if (storing.has_non_finite_vectors) supply_non_finite();
    if (!storing.has_values && !structure_.feedback.form.is_dominant) return;
    for (const std::string& path : structure_.value_arrays)
      supply(path, 0, std::ssize(entries_), [&](auto k) { return entries_[k].value; });
  }

 private:
  void place_rows(const Matrix& matrix, const Storing& storing) {
    const Entry unused{.value = 1};
    const std::int64_t gap = gap_after_row(structure_, storing);
    entries_.assign(storing.has_gaps ? kLeadingGap : 0, unused);
    auto next = matrix.entries.begin();
    for (std::int64_t number = 0; number < matrix.rows; number++) {
      Row row{.start = std::ssize(entries_)};
      for (; next != matrix.entries.end() && next->row == number; ++next) {
        if (next->column == number) row.diagonal = std::ssize(entries_);
        used_columns_ = std::max<std::int64_t>(used_columns_, next->column + 1);
        entries_.push_back(*next);
      }
      row.end = std::ssize(entries_);
      rows_.push_back(row);
      entries_.insert(entries_.end(), gap, unused);
    }
  }

  void add_reaches() {
    for (const Reach& reach : structure_.reaches) {
      const std::int64_t count = reach.along == Along::Entries ? std::ssize(entries_) : used_columns_;
      Interval& interval = data_.reaches[reach.dimension];
      interval = hull(interval, reached(structure_, reach, count, values_));
    }
  }

  void count_trips() {
    for (const RowLoop& loop : structure_.loops) {
      double trips = 0;
      for (const Row& row : rows_)
        trips += static_cast<double>(std::max<std::int64_t>(row.get(loop.end) - row.get(loop.first), 0));
      data_.trips_in_row[loop.counter] = rows_.empty() ? 0 : trips / static_cast<double>(rows_.size());
    }
  }

  void supply(const std::string& path, std::int64_t first, std::int64_t count, const auto& value_at) {
    Supply& supply = data_.supplies[path] = {first, std::vector<double>(count)};
    for (std::int64_t k = 0; k < count; k++) supply.values[k] = static_cast<double>(value_at(k));
  }

  void supply_rows(const std::string& path, const RowArray& array) {
    const std::int64_t most = integer_limits(array.type).second;
    const std::int64_t count = std::ssize(rows_) + (array.role == RowRole::Pointer ? 1 : 0);
    supply(path, first_row_, count, [&](std::int64_t k) {
      return std::min(most,
                      array.base + (k < std::ssize(rows_) ? rows_[k].get(array.role) : std::ssize(entries_)));
    });
  }

  void supply_divisors() {
    for (const std::string& path : structure_.feedback.divisors) {
      if (!structure_.vectors.contains(path) && !data_.supplies.contains(path))
        supply(path, 0, first_row_ + std::ssize(rows_) + 1, ordinary_value);
    }
  }

  /// Padding most likely reads the first cell or the last.
  void supply_non_finite() {
    for (const std::string& path : structure_.vectors) {
      const Interval cells = data_.reaches.at(path.substr(0, path.rfind(']') + 1));
      supply(path, cells.first, cells.length(), [&](std::int64_t k) -> double {
        if (k % kCellsForEachNonFinite > 0 && k + 1 < cells.length()) return ordinary_value(k);
        return k % 3 == 0 ? INFINITY : k % 3 == 1 ? NAN : -INFINITY;
      });
    }
  }

  const SparseStructure& structure_;
  const Values& values_;
  std::int64_t first_row_;
  SparseData& data_;
  std::vector<Entry> entries_;
  std::vector<Row> rows_;
  std::int64_t used_columns_ = 0;
};

}  // namespace

std::int64_t unused_entries(const SparseStructure& structure, std::int64_t rows, const Storing& storing) {
  return storing.has_gaps ? kLeadingGap + (rows * gap_after_row(structure, storing)) : 0;
}

void store_matrix(const Matrix& matrix, const SparseStructure& structure, const Storing& storing,
                  const Values& values, SparseData& data) {
  Storer(structure, values, data).store(matrix, storing);
}

}  // namespace floe::harness
