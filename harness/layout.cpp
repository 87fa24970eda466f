#include "harness/layout.h"

#include <algorithm>

#include "polyhedral/isl.h"

namespace floe::harness {
namespace {

/// Random subscripts stay below this: every byte is a valid one, and random row pointers give short rows.
constexpr std::int64_t kLargestIndex = 256;
/// A vector of unknown length may be a flat matrix, up to this many cells.
constexpr std::int64_t kLargestFlatGuess = std::int64_t{1} << 22;
/// Or the entries of a sparse one, with as many in a row as a 27-point stencil has.
constexpr std::int64_t kEntriesPerRow = 32;

/// What the footprints ask of one dimension.
struct Demand {
  Interval interval;
  bool is_guess = false;
};

class LayoutMaker {
 public:
  LayoutMaker(const Subject& subject, const Values& values, Fit fit)
      : subject_(subject),
        values_(values),
        fit_(fit),
        is_roomy_(fit == Fit::Roomy || subject.has_hidden_accesses) {
    for (const Size& size : subject.sizes) largest_size_ = std::max(largest_size_, values.at(size.name));
  }

  Layout make(const std::map<std::string, Interval>& reaches) {
    for (const auto& [path, interval] : reaches) demands_[path].interval = interval;
    for (const Footprint& footprint : subject_.footprints) add_demands(footprint);
    for (const Size& size : subject_.sizes) add_demands(size);
    for (const Input& input : subject_.inputs) {
      for (const Cells& cells : input.cells) add_intervals(cells);
    }
    return layout_;
  }

 private:
  [[nodiscard]] std::int64_t row_guess() const { return largest_size_ + 2; }
  [[nodiscard]] std::int64_t flat_guess() const {
    const std::int64_t side = std::min(row_guess(), kLargestFlatGuess);
    return std::max(row_guess(), std::clamp(side * side, 2 * kLargestIndex, kLargestFlatGuess));
  }

  void limit_indices(std::int64_t limit) {
    if (layout_.index_limit == 0) layout_.index_limit = std::min(largest_size_, kLargestIndex);
    layout_.index_limit = std::clamp<std::int64_t>(limit, 1, layout_.index_limit);
  }

  /// The values that `index` takes over the cells.
  [[nodiscard]] std::optional<Interval> range_of(const Expr& index, const Array& array,
                                                 const isl::set& cells) const {
    std::vector<std::string> names;
    for (const Variable& subscript : array->subscripts) names.push_back(subscript->name);
    const auto form = linear_form(index, names, values_);
    return form ? std::optional(range_over(*form, cells)) : std::nullopt;
  }

  void add_demands(const Footprint& footprint) {
    const Array& array = footprint.array;
    const auto path = path_of(array->element);
    if (!path || path->subscripts.empty()) return;
    const isl::set touched =
        instantiate(fit_ == Fit::Exact ? footprint.beyond_matrices : footprint.all, values_);
    if (touched.is_empty()) return;
    const std::int64_t guess =
        array->rank() == 1 ? std::max(flat_guess(), kEntriesPerRow * row_guess()) : row_guess();
    const isl::set cells =
        is_bounded(touched) ? touched : clipped(touched, guess).unite(certain_cells(footprint));
    const isl::set more_cells = is_bounded(touched) ? touched : clipped(touched, 2 * guess).unite(cells);
    for (const Subscript& subscript : path->subscripts) {
      const Interval unknown{0, flat_guess()};
      const auto range = range_of(subscript.index, array, cells);
      Demand& demand = demands_[subscript.path];
      demand.interval = hull(demand.interval, range.value_or(unknown));
      demand.is_guess |=
          !range || range_of(subscript.index, array, more_cells).value_or(unknown).end != range->end;
    }
    if (!is_bounded(touched)) limit_indices(kLargestIndex);
  }

  [[nodiscard]] isl::set certain_cells(const Footprint& footprint) const {
    return clipped(instantiate(footprint.certain, values_), 1);
  }

  [[nodiscard]] Interval declared_interval(const Step& step, std::int64_t extent, const Demand& demand) {
    const Interval declared{0, std::max<std::int64_t>(extent, 0)};
    if (demand.is_guess) {
      limit_indices(extent);
      return declared;
    }
    const Interval needed = hull(declared, demand.interval);
    if (extent < 0 || needed.length() > declared.length()) layout_.fits = false;
    return step.base->kind == TypeKind::Pointer ? needed : declared;
  }

  /// For a pointer without an extent, where `outer` cells come before it.
  [[nodiscard]] Interval roomy_interval(const Step& step, const Interval& needed, std::int64_t outer) const {
    const TypeKind element = step.base->element->kind;
    if (element == TypeKind::Record && needed.end <= 1) return hull(needed, {0, 1});
    const bool is_flat = outer <= 1 && element != TypeKind::Pointer && element != TypeKind::Array;
    return hull(needed, {0, is_flat ? std::max(2 * needed.end, flat_guess()) : row_guess()});
  }

  [[nodiscard]] Interval interval_of(const Step& step, std::int64_t outer) {
    const Demand demand = demands_[step.path];
    if (const auto extent = step.base->extent ? evaluate_at(step.base->extent, values_) : std::nullopt) {
      return declared_interval(step, *extent, demand);
    }
    if (step.base->kind == TypeKind::Array)
      return hull(demand.interval, {0, std::min<std::int64_t>(demand.interval.end, 1)});
    return is_roomy_ ? roomy_interval(step, demand.interval, outer) : demand.interval;
  }

  /// The driver stores a size such as `t->rows` whether or not the region gets as far as reading it.
  void add_demands(const Size& size) {
    for (const Subscript& subscript : path_of(size.lvalue).value_or(LvaluePath()).subscripts) {
      const std::int64_t index = evaluate_at(subscript.index, values_).value_or(0);
      Interval& interval = demands_[subscript.path].interval;
      interval = hull(interval, {index, index + 1});
    }
  }

  void add_intervals(const Cells& cells) {
    std::int64_t outer = 1;
    for (const Step& step : cells.steps) {
      if (!step.field.empty()) continue;
      if (!layout_.intervals.contains(step.path)) layout_.intervals[step.path] = interval_of(step, outer);
      outer = std::max(outer, layout_.intervals[step.path].length());
    }
  }

  const Subject& subject_;
  const Values& values_;
  Fit fit_;
  bool is_roomy_;
  std::int64_t largest_size_ = 2;
  std::map<std::string, Demand> demands_;
  Layout layout_;
};

}  // namespace

double Layout::count(const Cells& cells) const {
  double product = 1;
  for (const std::string& path : cells.dimensions())
    product *= static_cast<double>(intervals.at(path).length());
  return product;
}

double Layout::bytes(const Subject& subject) const {
  double total = 0;
  for (const Input& input : subject.inputs) {
    for (const Cells& cells : input.cells) total += count(cells) * static_cast<double>(cell_bytes(cells));
  }
  return total;
}

Layout make_layout(const Subject& subject, const Values& values, Fit fit,
                   const std::map<std::string, Interval>& reaches) {
  return LayoutMaker(subject, values, fit).make(reaches);
}

std::int64_t cell_bytes(const Cells& cells) {
  if (cells.type->kind == TypeKind::Pointer) return sizeof(void*);
  return std::max<std::int64_t>(cells.type->bytes, 1);
}

}  // namespace floe::harness
