#include "harness/sizes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "harness/work.h"
#include "polyhedral/grid.h"
#include "polyhedral/isl.h"
#include "polyhedral/nest.h"

namespace floe::harness {
namespace {

/// Enough for four vectors of bytes in any instruction set, should the recipe have no larger constant.
constexpr std::int64_t kLeastPeriod = 32;
/// Constants beyond this are limits of types, not sizes that a recipe cares about.
constexpr std::int64_t kLargestPeriod = 1 << 16;
/// For offsets and strides: not 0 or 1, which would hide mistakes.
constexpr std::int64_t kSmall = 3;
/// Even, so that odd lengths stay odd.
constexpr std::array<std::int64_t, 6> kOffsets = {0, 4, -2, 6, 2, -4};

isl::set at_least(const isl::pw_aff& value, std::int64_t bound) {
  return value.ge_set(constant_function(0, bound)).params();
}

isl::set between(const std::string& name, std::int64_t least, std::int64_t most) {
  const isl::pw_aff value = parameter_function(0, name);
  return at_least(value, least).intersect(at_least(value.neg(), -most));
}

isl::set exactly(const std::string& name, std::int64_t value) { return between(name, value, value); }

isl::set not_negative(const Size& size) { return at_least(parameter_function(0, size.isl_name), 0); }

/// isl would parse a string, and some names are its keywords.
isl::id parameter_id(const std::string& name) {
  return isl::manage(isl_id_alloc(isl_context().get(), name.c_str(), nullptr));
}

/// The values that one parameter takes in a set of parameters, as a set with one dimension.
isl::set values_of(const isl::set& sizes, const std::string& name) {
  return sizes.unbind_params(isl::multi_id(tuple_space(1), isl::id_list(parameter_id(name))))
      .project_out_all_params();
}

std::int64_t nearest_value(const isl::set& values, std::int64_t wanted) {
  const isl::val target(values.ctx(), wanted);
  const isl::set above =
      without_empty_parts(isl::manage(isl_set_lower_bound_val(values.copy(), isl_dim_set, 0, target.copy())));
  const isl::set below =
      without_empty_parts(isl::manage(isl_set_upper_bound_val(values.copy(), isl_dim_set, 0, target.copy())));
  if (below.is_empty()) return above.dim_min_val(0).num_si();
  const std::int64_t lower = below.dim_max_val(0).num_si();
  if (above.is_empty()) return lower;
  // Rounding down to zero, say for a multiple of 64, would test nothing.
  const std::int64_t higher = above.dim_min_val(0).num_si();
  return lower > 0 && wanted - lower < higher - wanted ? lower : higher;
}

/// The intersection, unless it is empty.
isl::set preferring(const isl::set& sizes, const isl::set& preferred) {
  const isl::set both = sizes.intersect(preferred);
  return both.is_empty() ? sizes : both.coalesce();
}

/// The extent as a function on tuples of the given rank, if it is affine in the sizes.
std::optional<isl::pw_aff> affine_extent(const Expr& extent, int rank, const Subject& subject) {
  std::vector<std::string> names;
  for (const Size& size : subject.sizes) names.push_back(size.name);
  const auto form = extent ? linear_form(extent, names, {}) : std::nullopt;
  if (!form) return {};
  isl::pw_aff sum = constant_function(rank, form->constant);
  for (std::size_t k = 0; k < names.size(); k++) {
    sum = sum.add(parameter_function(rank, subject.sizes[k].isl_name).scale(form->coefficients[k]));
  }
  return sum;
}

/// The sizes for which dimension `d` of the footprint stays below `extent`. If data decide the subscript, the
/// extent only needs room for one.
isl::set within_extent(const Footprint& footprint, int d, const isl::pw_aff& extent) {
  const int rank = footprint.array->rank();
  const isl::set beyond = coordinate(rank, d).ge_set(extent).intersect(footprint.certain);
  const isl::set without_room = extent.le_set(constant_function(rank, 0)).intersect(footprint.all);
  return beyond.unite(without_room).params().complement();
}

isl::set within_extents(isl::set sizes, const Footprint& footprint, const Subject& subject) {
  const Array& array = footprint.array;
  for (const Subscript& subscript : path_of(array->element).value_or(LvaluePath()).subscripts) {
    const auto extent = affine_extent(subscript.base->extent, array->rank(), subject);
    if (!extent) continue;
    sizes = preferring(sizes, extent->ge_set(constant_function(array->rank(), 0)).params());
    const auto d =
        std::ranges::find(array->subscripts, uncast(subscript.index)->variable) - array->subscripts.begin();
    if (d < array->rank()) sizes = preferring(sizes, within_extent(footprint, static_cast<int>(d), *extent));
  }
  return sizes;
}

isl::set defined_sizes(const Subject& subject) {
  isl::set sizes = all_parameters();
  for (const Size& size : subject.sizes) {
    const auto [least, most] = integer_limits(size.lvalue->type);
    sizes = sizes.intersect(between(size.isl_name, least, most));
  }
  for (const auto& [variable, value] : subject.region().known_on_entry) {
    sizes = sizes.intersect(exactly(variable->name, value));
  }
  for (const Footprint& footprint : subject.footprints) sizes = within_extents(sizes, footprint, subject);
  return sizes;
}

/// The sizes for which the inspector might find values that put them in the set.
isl::set for_some_data(isl::set sizes, const Kernel& kernel) {
  for (const Parameter& parameter : kernel.parameters)
    if (parameter.is_inspected) sizes = sizes.project_out_param(parameter_id(parameter.variable->name));
  return sizes;
}

isl::set transformed_sizes(const Kernel& kernel) {
  isl::set sizes = kernel.context.params();
  for (const Requirement& requirement : kernel.requirements)
    sizes = sizes.intersect(requirement.holds.params());
  return for_some_data(sizes, kernel);
}

/// The largest divisor in a loop's value: a tile's size.
std::int64_t largest_divisor(const isl::pw_aff& value) {
  std::int64_t largest = 1;
  value.foreach_piece([&](const isl::set&, const isl::multi_aff& piece) {
    const isl::aff aff = piece.at(0);
    for (int k = 0; k < isl_aff_dim(aff.get(), isl_dim_div); k++) {
      const isl::aff quotient = isl::manage(isl_aff_get_div(aff.get(), k));
      largest = std::max(largest, isl::manage(isl_aff_get_denominator_val(quotient.get())).num_si());
    }
  });
  return largest;
}

/// The most iterations that one trip of an unrolled or vectorised loop does.
std::int64_t widest_trip(const Nodes& nodes) {
  std::int64_t widest = 1;
  for_each_loop(nodes, [&](const LoopPath& path) {
    const LoopMarks& marks = path.back()->marks;
    widest = std::max(widest, marks.stride * marks.unroll * marks.lanes);
  });
  return widest;
}

/// The most values of a loop that a block's threads cover in one trip.
std::int64_t widest_round(const Nodes& nodes) {
  std::int64_t widest = 1;
  for_each_loop(nodes, [&](const LoopPath& path) {
    const Loop& loop = *path.back();
    if (!is_over_threads(loop) || loop.marks.grid.axis >= kColumnAxis) return;
    const std::int64_t stride = loop_stride(loop, static_cast<int>(path.size()) - 1);
    widest = std::max(widest, stride * loop.marks.grid.threads * loop.marks.unroll);
  });
  return widest;
}

/// The largest value that a size must reach before the statement runs at all.
std::int64_t threshold(const Statement& statement, const Subject& subject) {
  isl::set runs = statement.domain.params();
  for (const Size& size : subject.sizes) runs = runs.intersect(not_negative(size));
  if (runs.is_empty()) return 0;
  std::int64_t largest = 0;
  for (const Size& size : subject.sizes) {
    const isl::val least = values_of(runs, size.isl_name).dim_min_val(0);
    if (least.le(kLargestPeriod)) largest = std::max(largest, least.num_si());
  }
  return largest;
}

/// The length after which the transformed code starts to repeat itself.
std::int64_t period(const Subject& subject) {
  std::int64_t longest = std::max(
      {kLeastPeriod, widest_trip(subject.transformed->body), widest_round(subject.transformed->body)});
  for_each_statement(subject.transformed->body, [&](const Statement& statement) {
    longest = std::max(longest, threshold(statement, subject));
    for (const isl::pw_aff& value : statement.transform) longest = std::max(longest, largest_divisor(value));
  });
  return std::min(longest, kLargestPeriod);
}

/// For each statement, the sizes at which it runs; without repeats.
std::vector<isl::set> running_sizes(const Kernel& kernel) {
  std::vector<isl::set> all;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    const isl::set runs = for_some_data(statement.domain.params(), kernel);
    if (std::ranges::none_of(all, [&](const isl::set& other) { return other.is_equal(runs); }))
      all.push_back(runs);
  });
  return all;
}

isl::set having(const Values& values, const Subject& subject) {
  isl::set sizes = all_parameters();
  for (const Size& size : subject.sizes) {
    if (values.contains(size.name)) sizes = sizes.intersect(exactly(size.isl_name, values.at(size.name)));
  }
  return sizes;
}

Values merged(Values values, const Values& overrides) {
  for (const auto& [name, value] : overrides) values[name] = value;
  return values;
}

}  // namespace

SizeChooser::SizeChooser(const Subject& subject, Values limits)
    : subject_(subject),
      limits_(std::move(limits)),
      defined_(defined_sizes(subject)),
      transformed_(transformed_sizes(*subject.transformed)),
      running_(running_sizes(*subject.original)) {
  // Two whole periods, and a third that is cut short in the middle of any shorter one.
  const std::int64_t length = period(subject);
  thorough_length_ = ((2 * length) + (length / 2) + 5) | 1;
  find_lengths();
}

void SizeChooser::find_lengths() {
  Values middle;
  for (const Size& size : subject_.sizes) middle[size.name] = thorough_length_;
  for (const Size& size : subject_.sizes) {
    const auto instances_at = [&](std::int64_t value) {
      return count_instances(subject_, completed(subject_, merged(middle, {{size.name, value}})));
    };
    const auto is_known = [&](const auto& known) { return known.first->name == size.name; };
    if (std::ranges::any_of(subject_.region().known_on_entry, is_known)) continue;
    if (instances_at(thorough_length_ / 2) < instances_at(2 * thorough_length_))
      lengths_.push_back(size.name);
  }
  // Where data decide every trip count, nothing tells a length from an offset.
  if (!lengths_.empty()) return;
  for (const Size& size : subject_.sizes) lengths_.push_back(size.name);
}

Values SizeChooser::uneven(std::int64_t length) const {
  Values wanted;
  for (const std::string& name : lengths_) {
    const std::int64_t offset = kOffsets.at(wanted.size() % kOffsets.size());
    // Tiny lengths stay tiny, and above zero.
    wanted[name] = length + (length < 8 ? std::abs(offset) / 2 : offset);
  }
  return wanted;
}

Values SizeChooser::equal(std::int64_t length) const {
  Values wanted;
  for (const std::string& name : lengths_) wanted[name] = length;
  return wanted;
}

isl::set SizeChooser::allowed_sizes(const Values& wanted, const Values& pinned, Path path) const {
  isl::set allowed = preferring(having(pinned, subject_), defined_);
  allowed = preferring(allowed, path == Path::Transformed ? transformed_ : transformed_.complement());
  for (const Size& size : subject_.sizes) allowed = preferring(allowed, not_negative(size));
  const auto is_zero = [](const auto& entry) { return entry.second == 0; };
  if (std::ranges::any_of(wanted, is_zero) || std::ranges::any_of(limits_, is_zero)) return allowed;
  // An empty loop meets every condition on the other sizes, so what runs at the wanted ones has to go on
  // running.
  const isl::set target = having(merged(wanted, pinned), subject_);
  for (const isl::set& runs : running_) {
    if (!runs.is_disjoint(target)) allowed = preferring(allowed, runs);
  }
  return allowed;
}

Values SizeChooser::choose(isl::set allowed, const Values& wanted) const {
  std::vector<Size> order = subject_.sizes;
  std::ranges::stable_partition(order, [&](const Size& size) { return wanted.contains(size.name); });
  Values values;
  for (const Size& size : order) {
    const isl::set choices = values_of(allowed, size.isl_name);
    std::int64_t target = wanted.contains(size.name) ? wanted.at(size.name) : kSmall;
    // What the lengths push up is a stride, which is best tested with some slack.
    if (!wanted.contains(size.name) && nearest_value(choices, target) > target) {
      target = nearest_value(choices, target) + kSmall;
    }
    if (limits_.contains(size.name)) target = std::min(target, limits_.at(size.name));
    values[size.name] = nearest_value(choices, target);
    allowed = allowed.intersect(exactly(size.isl_name, values[size.name]));
  }
  return completed(subject_, values);
}

Values SizeChooser::nearest(const Values& wanted, const Values& pinned, Path path) const {
  const isl::set allowed = allowed_sizes(wanted, pinned, path);
  Values first = choose(allowed, wanted);
  const auto is_good = [&](const Values& values) {
    return !instantiate(allowed, values).is_empty() && make_layout(subject_, values, Fit::Exact).fits;
  };
  if (is_good(first)) return first;
  // isl cannot steer products such as `n * m`. Strides as long as any row, or as any plane, often mend them.
  std::int64_t longest = 1;
  for (const auto& [name, value] : merged(wanted, pinned)) longest = std::max(longest, value);
  for (const std::int64_t stride : {std::int64_t{1}, longest + kSmall, kSmall * (longest + kSmall)}) {
    Values strides;
    for (const Size& size : subject_.sizes) strides[size.name] = stride;
    Values other = choose(allowed, merged(strides, wanted));
    if (is_good(other)) return other;
  }
  // Nor can it steer a mask, which wants powers of two.
  Values powers = wanted;
  for (auto& [name, value] : powers)
    if (value > 0) value = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(value)));
  if (Values other = choose(allowed, powers); is_good(other)) return other;
  return first;
}

Values SizeChooser::largest(std::int64_t length, const Budget& budget, const Values& kept,
                            const Values& pinned) const {
  const auto at = [&](std::int64_t candidate) {
    return nearest(merged(uneven(candidate | 1), kept), pinned);
  };
  if (Values values = at(length); is_affordable(values, budget)) return values;
  std::int64_t low = 1;
  std::int64_t high = length;
  while (high - low > 1 + (low / 32)) {
    const auto middle = std::max(low + 1, static_cast<std::int64_t>(std::sqrt(low * high)));
    (is_affordable(at(middle), budget) ? low : high) = middle;
  }
  return at(low);
}

bool SizeChooser::is_affordable(const Values& values, const Budget& budget) const {
  const Layout layout = make_layout(subject_, values, Fit::Exact);
  return layout.fits && layout.bytes(subject_) <= budget.bytes &&
         count_instances(subject_, values) <= budget.instances;
}

std::vector<isl::set> SizeChooser::pieces() const { return running_sizes(*subject_.transformed); }

SizeChooser SizeChooser::within(const isl::set& sizes) const {
  SizeChooser narrower = *this;
  narrower.transformed_ = preferring(transformed_, sizes);
  return narrower;
}

bool SizeChooser::takes_transformed_path(const Values& values) const {
  return !instantiate(transformed_, values).is_empty();
}

}  // namespace floe::harness
