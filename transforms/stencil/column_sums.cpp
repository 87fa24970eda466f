#include "transforms/stencil/column_sums.h"

#include <algorithm>

namespace floe {
namespace {

using Weights = std::vector<Weight>;

/// 1 or -1 if the second list is the first times that, else 0.
int sign_between(const Weights& a, const Weights& b) {
  const int sign = a.front().sign_against(b.front());
  return std::ranges::equal(a, b, [&](const Weight& x, const Weight& y) { return x.sign_against(y) == sign; })
             ? sign
             : 0;
}

/// Lines that enter every column in the same way.
struct Rows {
  Weights weights;
  std::vector<SumPart> lines = {};
};

/// Columns that are multiples of `unit`.
struct Class {
  Weights unit;
  Weights first;
  std::vector<SumPart> uses = {};
};

class Planner {
 public:
  Planner(const Sums& arithmetic, const std::vector<std::int64_t>& ages)
      : arithmetic_(arithmetic), plan_{{}, {ages}, {}} {}

  ColumnSums plan(const Box& box, int lanes) {
    const std::vector<Rows> rows = rows_of(box);
    std::vector<SumPart> operands;
    operands.reserve(rows.size());
    for (const Rows& row : rows) operands.push_back(named("rows", row.lines));
    for (Class& columns : classes_of(rows)) add_class(columns, operands);
    const std::vector<std::int64_t>& ages = plan_.ages.front();
    const bool has_gaps = std::ranges::max(ages) >= std::ssize(ages);
    for (std::int64_t oldest = std::ranges::max(ages); lanes > 0 && !has_gaps && oldest > lanes;
         oldest -= lanes)
      add_stage(oldest, lanes);
    return plan_;
  }

 private:
  static std::vector<Rows> rows_of(const Box& box) {
    std::vector<Rows> all;
    for (int line = 0; line < std::ssize(box); ++line) {
      auto rows = std::ranges::find_if(
          all, [&](const Rows& old) { return sign_between(old.weights, box[line]) != 0; });
      if (rows == all.end()) rows = all.insert(rows, {box[line]});
      rows->lines.push_back({{static_cast<double>(sign_between(rows->weights, box[line]))}, true, line});
    }
    return all;
  }

  [[nodiscard]] std::vector<Class> classes_of(const std::vector<Rows>& rows) const {
    std::vector<Class> all;
    for (std::size_t position = 0; position < plan_.ages.front().size(); ++position) {
      Weights column(rows.size());
      std::ranges::transform(rows, column.begin(), [&](const Rows& row) { return row.weights[position]; });
      Weights unit = column;
      const Weight factor = arithmetic_.take_common_factor(unit);
      auto same = std::ranges::find(all, unit, &Class::unit);
      if (same == all.end()) same = all.insert(same, {unit, column});
      same->uses.push_back({.weight = factor, .age = plan_.ages.front()[position]});
    }
    return all;
  }

  /// Where the columns differ only in sign, the sum takes their weights as they are.
  void add_class(Class& columns, std::vector<SumPart> parts) {
    const Weight factor = columns.uses.front().weight;
    const bool keeps_factor = parts.size() > 1 && std::ranges::all_of(columns.uses, [&](const SumPart& use) {
                                return use.weight.sign_against(factor) != 0;
                              });
    for (std::size_t k = 0; k < parts.size(); ++k)
      parts[k].weight = keeps_factor ? columns.first[k] : columns.unit[k];
    const int number = parts.size() == 1 ? parts.front().number : named("column", parts).number;
    for (SumPart& use : columns.uses) {
      if (keeps_factor) use.weight = {static_cast<double>(use.weight.sign_against(factor))};
      use.number = number;
      plan_.result.push_back(use);
    }
  }

  /// Adds each of the `lanes` oldest parts of the result to the part that is `lanes` younger.
  void add_stage(std::int64_t oldest, int lanes) {
    std::vector<SumPart>& result = plan_.result;
    for (std::int64_t age = oldest; age > std::max<std::int64_t>(oldest - lanes, lanes); --age) {
      SumPart& young = *std::ranges::find(result, age - lanes, &SumPart::age);
      const auto old = std::ranges::find(result, age, &SumPart::age);
      Weights weights{young.weight, old->weight};
      const Weight factor =
          weights[0].sign_against(weights[1]) != 0 ? arithmetic_.take_common_factor(weights) : Weight{};
      const std::vector<SumPart> parts{{weights[0], false, young.number, 0},
                                       {weights[1], false, old->number, lanes}};
      young = {factor, false, named("partial", parts, static_cast<int>(plan_.ages.size())).number, young.age};
      result.erase(old);
    }
    std::vector<std::int64_t>& ages = plan_.ages.emplace_back();
    for (std::int64_t age = 0; age <= oldest - lanes; ++age) ages.push_back(age);
  }

  /// The sum of these parts, which is formed only once.
  SumPart named(const char* name, const std::vector<SumPart>& parts, int stage = 0) {
    auto found = std::ranges::find(plan_.sums, parts, &PartialSum::parts);
    if (found == plan_.sums.end()) found = plan_.sums.insert(found, {name, parts, stage});
    return {.weight = {}, .number = static_cast<int>(found - plan_.sums.begin())};
  }

  const Sums& arithmetic_;
  ColumnSums plan_;
};

}  // namespace

ColumnSums column_sums(const Sums& arithmetic, const Box& box, const std::vector<std::int64_t>& ages,
                       int lanes) {
  return Planner(arithmetic, ages).plan(box, lanes);
}

}  // namespace floe
