#include "harness/sparse_sizes.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "ast/build.h"
#include "ast/print.h"
#include "harness/terms.h"

namespace floe::harness {
namespace {

/// A Matrix numbers its rows and columns with 32 bits.
constexpr std::int64_t kLargestCount = std::numeric_limits<std::int32_t>::max() - 2;
/// A size that matters to a measure changes it within this many steps, even if blocks divide it.
constexpr std::int64_t kProbeStep = 1024;

/// An index as `scale * unit + rest`.
struct Stretch {
  std::int64_t scale = 0;
  Interval rest;  ///< Its values with all data at 0. Empty if the statement does not run.
};

Stretch stretch_of(const Site& site, const Expr& unit, const Values& values) {
  const Statement& statement = *site.statement;
  std::vector<std::string> unknowns;
  for (const Variable& counter : statement.counters) unknowns.push_back(counter->name);
  for (const Expr& atom : varying_atoms(site.index, statement))
    if (!atom->variable) unknowns.push_back(to_c(atom));
  auto form = linear_form(site.index, unknowns, values);
  if (!form) return {};
  Stretch stretch;
  for (std::size_t k = 0; k < unknowns.size() && unit; k++)
    if (unknowns[k] == to_c(unit)) stretch.scale += std::exchange(form->coefficients[k], 0);
  const isl::set instances = clipped(instantiate(statement.domain, values), 1);
  if (!instances.is_empty()) stretch.rest = range_over(*form, instances);
  return stretch;
}

Interval range_at(const Site& site, const Values& values) { return stretch_of(site, nullptr, values).rest; }

std::int64_t first_unit(const SparseStructure& matrix, const Reach& reach, const Values& values) {
  return reach.origin + (reach.along == Along::Columns ? rows_at(matrix, values).first : 0);
}

/// The inverse of `reached`.
std::int64_t count_below(std::int64_t end, const SparseStructure& matrix, const Reach& reach,
                         const Values& values) {
  const auto [scale, rest] = stretch_of(reach.site, reach.unit, values);
  if (scale <= 0 || rest.length() <= 0) return end;
  return floor_quotient(end - rest.end, scale) + 1 - first_unit(matrix, reach, values);
}

Values with_size(Values values, const Size& size, std::int64_t value, const Subject& subject) {
  values[size.name] = value;
  return completed(subject, std::move(values));
}

bool matters(const Size& size, const Measure& measure, const Values& values, const Subject& subject) {
  return measure(with_size(values, size, values.at(size.name) + kProbeStep, subject)) > measure(values);
}

}  // namespace

Interval rows_at(const SparseStructure& matrix, const Values& values) {
  Interval rows;
  for (const Site& site : matrix.rows) rows = hull(rows, range_at(site, values));
  return rows;
}

Interval reached(const SparseStructure& matrix, const Reach& reach, std::int64_t count,
                 const Values& values) {
  const auto [scale, rest] = stretch_of(reach.site, reach.unit, values);
  if (reach.along == Along::Nothing) return rest;
  if (count == 0 || rest.length() <= 0) return {};
  const std::int64_t first = first_unit(matrix, reach, values);
  // What lies between a pointer and a cell that it reaches exists too.
  return {std::min<std::int64_t>(0, (scale * first) + rest.first), (scale * (first + count - 1)) + rest.end};
}

Measure row_count(const SparseStructure& matrix) {
  return [&matrix](const Values& values) { return rows_at(matrix, values).length(); };
}

std::vector<Measure> rooms(const SparseStructure& matrix, Along along) {
  std::vector<Measure> measures;
  for (const Reach& reach : matrix.reaches) {
    if (reach.along != along) continue;
    if (reach.extent) {
      measures.emplace_back([&matrix, &reach](const Values& values) {
        const auto extent = evaluate_at(reach.extent, values);
        return extent ? count_below(*extent, matrix, reach, values) : kLargestCount;
      });
    }
    if (reach.regular.empty()) continue;
    measures.emplace_back([&matrix, &reach](const Values& values) {
      Interval swept;
      for (const Site& site : reach.regular) swept = hull(swept, range_at(site, values));
      return count_below(swept.end, matrix, reach, values);
    });
  }
  return measures;
}

std::int64_t countable(const SparseStructure& matrix, Along along) {
  std::int64_t most = kLargestCount;
  const auto limit_by = [&](const auto& array) {
    most = std::min(most, integer_limits(array.type).second - std::abs(array.base));
  };
  for (const auto& [path, array] : matrix.row_arrays)
    if (along == Along::Entries && array.role != RowRole::Length) limit_by(array);
  for (const auto& [path, array] : matrix.column_arrays)
    if (along == Along::Columns) limit_by(array);
  return most;
}

std::int64_t least_room(const SparseStructure& matrix, Along along, const Values& values) {
  std::int64_t least = countable(matrix, along);
  for (const Measure& room : rooms(matrix, along)) least = std::min(least, room(values));
  return std::max<std::int64_t>(least, 0);
}

std::set<std::string> iteration_counts(const Subject& subject, const Values& values) {
  std::set<std::string> counts;
  for (const SparseStructure& matrix : subject.matrices) {
    for (const RowLoop& loop : matrix.loops) {
      const Site outermost{reference(loop.row.statement->counters.front()), loop.row.statement};
      const Measure trips = [&](const Values& at) { return range_at(outermost, at).length(); };
      for (const Size& size : subject.sizes) {
        if (matrix.feedback.is_iterated && matters(size, trips, values, subject) &&
            !matters(size, row_count(matrix), values, subject))
          counts.insert(size.name);
      }
    }
  }
  return counts;
}

SizeSteerer::SizeSteerer(const Subject& subject, const Values& pinned, Values limits)
    : subject_(subject), settled_(std::from_range, std::views::keys(pinned)), limits_(std::move(limits)) {
  for (const auto& [variable, value] : subject.region().known_on_entry) settled_.insert(variable->name);
}

std::int64_t SizeSteerer::least_value(const Size& size, const Goal& goal, const Values& values) const {
  std::int64_t most = std::min(integer_limits(size.lvalue->type).second, kLargestCount);
  if (limits_.contains(size.name)) most = std::clamp<std::int64_t>(limits_.at(size.name), 0, most);
  const auto measure = [&](std::int64_t value) {
    return goal.measure(with_size(values, size, value, subject_));
  };
  // Most measures are a size plus a constant, which saves the search.
  const std::int64_t guess =
      std::clamp<std::int64_t>(values.at(size.name) + goal.least - goal.measure(values), 0, most);
  const std::int64_t at_guess = measure(guess);
  if (at_guess == goal.least || (guess == most && at_guess < goal.least)) return guess;
  const auto candidates = std::views::iota(std::int64_t{0}, at_guess > goal.least ? guess : most);
  return std::ranges::partition_point(candidates, [&](auto value) { return measure(value) < goal.least; }) -
         candidates.begin();
}

Values SizeSteerer::steered(Values values, const std::vector<Goal>& goals) const {
  Values moved;
  for (const Goal& goal : goals) {
    const auto size = std::ranges::find_if(subject_.sizes, [&](const Size& candidate) {
      return !settled_.contains(candidate.name) && matters(candidate, goal.measure, values, subject_);
    });
    if (size != subject_.sizes.end())
      moved[size->name] = std::max(moved[size->name], least_value(*size, goal, values));
  }
  for (const auto& [name, value] : moved) values[name] = value;
  return completed(subject_, std::move(values));
}

void SizeSteerer::settle(const Values& values, const std::vector<Goal>& goals) {
  for (const Size& size : subject_.sizes) {
    for (const Goal& goal : goals)
      if (!settled_.contains(size.name) && matters(size, goal.measure, values, subject_))
        settled_.insert(size.name);
  }
}

}  // namespace floe::harness
