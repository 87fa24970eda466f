#include "harness/matrix.h"

#include <algorithm>
#include <cmath>

namespace floe::harness {
namespace {

/// Near enough to the diagonal's 1 that an error travels far along a chain of rows, and solvers take a while.
constexpr double kWeightBesideDiagonal = 0.9;

/// Takes out what the form has no place for, or adds by itself.
void cut(Matrix& matrix, const Form& form) {
  const Triangle triangle = form.is_symmetric ? Triangle::Lower : form.triangle;
  std::erase_if(matrix.entries, [&](const Entry& entry) {
    if (entry.column == entry.row) return triangle != Triangle::Both || form.diagonal != Diagonal::Optional;
    return triangle == (entry.column < entry.row ? Triangle::Upper : Triangle::Lower);
  });
}

void thin(std::vector<Entry>& entries, std::int64_t most) {
  const std::int64_t count = std::ssize(entries);
  if (count <= most) return;
  for (std::int64_t k = 0; k < most; k++) entries[k] = entries[k * count / most];
  entries.resize(std::max<std::int64_t>(most, 0));
}

void mirror(std::vector<Entry>& entries) {
  for (std::size_t k = 0, count = entries.size(); k < count; k++)
    entries.push_back({entries[k].column, entries[k].row, entries[k].value});
}

void scale_down(Matrix& matrix, bool is_symmetric) {
  std::vector<double> sums(matrix.rows);
  for (const Entry& entry : matrix.entries) sums[entry.row] += std::abs(entry.value);
  for (Entry& entry : matrix.entries) {
    const double sum = std::max(sums[entry.row], is_symmetric ? sums[entry.column] : 0);
    if (sum > 0) entry.value = entry.value / sum * kWeightBesideDiagonal;
  }
}

/// Neighbouring rows get different values, so that using the wrong one shows.
void add_diagonal(Matrix& matrix) {
  for (std::int32_t row = 0; row < matrix.rows; row++)
    matrix.entries.push_back({row, row, 1 + (row % 7 / 32.0)});
}

void sort_rows(std::vector<Entry>& entries, Diagonal diagonal) {
  std::ranges::stable_sort(entries, {}, [&](const Entry& entry) {
    const int side = (entry.column > entry.row) - (entry.column < entry.row);
    const int away = diagonal == Diagonal::First ? std::abs(side) : -std::abs(side);
    return (4 * std::int64_t{entry.row}) + (diagonal == Diagonal::Between ? side : away);
  });
}

}  // namespace

Matrix in_form(Matrix matrix, const Form& form, std::int64_t most_entries) {
  const bool has_diagonal = form.diagonal != Diagonal::Optional;
  cut(matrix, form);
  thin(matrix.entries, (most_entries - (has_diagonal ? matrix.rows : 0)) / (form.is_symmetric ? 2 : 1));
  if (form.is_symmetric) mirror(matrix.entries);
  if (form.is_dominant) scale_down(matrix, form.is_symmetric);
  if (has_diagonal) add_diagonal(matrix);
  if (has_diagonal || form.is_symmetric) sort_rows(matrix.entries, form.diagonal);
  return matrix;
}

}  // namespace floe::harness
