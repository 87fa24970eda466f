#include "transforms/stencil/borders.h"

#include <isl/constraint.h>

#include <algorithm>

#include "polyhedral/isl.h"

namespace floe {
namespace {

/// The sample's values: for a radius or a lower bound, for a loop's size, and for any other size, which may
/// be that of a finer grid.
constexpr int kRadius = 2;
constexpr int kSize = 1024;
constexpr int kOtherSize = 16 * kSize;
/// Where nothing else tells them apart, a longer loop runs over the grid, and a shorter one over weights.
constexpr int kWidestBorderWindow = 32;

using Planes = std::vector<isl::aff>;
using Ranges = std::map<Variable, isl::set>;

/// The set's constraints, each as f >= 0, but for strides.
Planes constraints_of(const isl::basic_set& set) {
  isl_basic_set* known = isl_basic_set_remove_unknown_divs(set.copy());
  const isl::basic_set plain =
      isl::manage(isl_basic_set_remove_divs_involving_dims(known, isl_dim_set, 0, set.tuple_dim()));
  isl_constraint_list* list = isl_basic_set_get_constraint_list(plain.get());
  Planes planes;
  for (int k = 0; k < isl_constraint_list_size(list); ++k) {
    isl_constraint* constraint = isl_constraint_list_get_at(list, k);
    planes.push_back(isl::manage(isl_constraint_get_aff(constraint)));
    if (isl_constraint_is_equality(constraint) == isl_bool_true) planes.push_back(planes.back().neg());
    isl_constraint_free(constraint);
  }
  isl_constraint_list_free(list);
  return planes;
}

/// f < 0, as g >= 0.
isl::aff opposite(const isl::aff& plane) { return plane.neg().add_constant(-1); }

isl::basic_set half_space(const isl::aff& plane) {
  return isl::manage(isl_aff_neg_basic_set(opposite(plane).release()));
}

isl::basic_set meet(const isl::basic_set& a, const isl::basic_set& b) {
  return isl::manage(isl_basic_set_align_params(a.copy(), b.space().release()))
      .intersect(isl::manage(isl_basic_set_align_params(
          b.copy(), isl_space_align_params(a.space().release(), b.space().release()))));
}

int sign_in(const isl::aff& plane, isl_dim_type type, int position) {
  return isl::manage(isl_aff_get_coefficient_val(plane.get(), type, position)).sgn();
}

isl::set values_of(const isl::set& instances, int counter) {
  return isl::manage(
      isl_set_project_out(first_coordinates(instances, counter + 1).release(), isl_dim_set, 0, counter));
}

/// Each once, whichever way it faces.
Planes edges_of(const std::vector<isl::set>& regions) {
  Planes edges;
  for (const isl::set& region : regions) {
    region.foreach_basic_set([&](const isl::basic_set& part) {
      for (const isl::aff& plane : constraints_of(part)) {
        const isl::aff other = opposite(plane);
        const auto is_same = [&](const isl::aff& edge) {
          return isl_aff_plain_is_equal(edge.get(), plane.get()) == isl_bool_true ||
                 isl_aff_plain_is_equal(edge.get(), other.get()) == isl_bool_true;
        };
        if (std::ranges::none_of(edges, is_same)) edges.push_back(plane);
      }
    });
  }
  return edges;
}

/// Those that an output's cell determines, or else every cell that is written inside their loop.
std::set<Variable> counters_of_written_cells(const Kernel& kernel) {
  std::set<Variable> found;
  std::map<Variable, bool> by_all;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    const int rank = rank_of(statement.domain);
    for (const Access& access : statement.accesses) {
      for (int k = 0; access.writes && access.lvalue && k < rank; ++k) {
        const Variable& counter = statement.counters[k];
        if (found.contains(counter)) continue;
        const bool is_determined =
            access.is_affine &&
            access.cells.reverse().apply_range(tuple_map(rank, {coordinate(rank, k)})).is_single_valued();
        if (is_determined && access.array->kind != ArrayKind::Temporary) found.insert(counter);
        by_all.try_emplace(counter, true).first->second &= is_determined;
      }
    }
  });
  for (const auto& [counter, is_determined] : by_all)
    if (is_determined) found.insert(counter);
  return found;
}

bool is_long(const isl::set& range) {
  const isl::set values = range.project_out_all_params();
  return is_bounded(range) && !values.is_empty() &&
         !values.dim_max_val(0).sub(values.dim_min_val(0)).lt(kWidestBorderWindow);
}

Ranges ranges_of_counters(const Kernel& kernel) {
  Ranges ranges;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    for (int k = 0; k < rank_of(statement.domain); ++k) {
      const isl::set values = values_of(statement.domain, k);
      const auto [known, is_new] = ranges.try_emplace(statement.counters[k], values);
      if (!is_new) known->second = known->second.unite(values).coalesce();
    }
  });
  return ranges;
}

/// A reduction writes no grid, so its long loops stand for one.
std::set<Variable> find_grid_counters(const Kernel& kernel, const Ranges& ranges) {
  const std::set<Variable> written = counters_of_written_cells(kernel);
  std::set<Variable> others;
  std::set<Variable> beside_written;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    const bool has_written =
        std::ranges::any_of(statement.counters, [&](const Variable& one) { return written.contains(one); });
    (has_written ? beside_written : others).insert(statement.counters.begin(), statement.counters.end());
  });
  std::erase_if(
      others, [&](const Variable& one) { return beside_written.contains(one) || !is_long(ranges.at(one)); });
  others.insert(written.begin(), written.end());
  return others;
}

/// Calls `action` with each parameter of a plane, and whether it moves the plane up along the counter.
void for_each_mover(const isl::aff& plane, int counter,
                    const std::function<void(const std::string&, bool)>& action) {
  const int slope = sign_in(plane, isl_dim_in, counter);
  const std::vector<std::string> names = parameter_names(isl::manage(isl_aff_get_space(plane.get())));
  for (int k = 0; slope != 0 && k < std::ssize(names); ++k)
    if (const int sign = sign_in(plane, isl_dim_param, k); sign != 0) action(names[k], sign != slope);
}

/// A size raises a grid counter's upper bound, and lowers neither. Of the rest, a radius bounds another loop,
/// or moves an edge down.
std::map<std::string, int> sample_values(const Kernel& kernel, const Ranges& ranges,
                                         const std::set<Variable>& grid) {
  std::map<std::string, int> values;
  for (const auto& [counter, range] : ranges) {
    const bool is_grid = grid.contains(counter);
    isl_set* smooth = isl_set_remove_redundancies(isl_set_remove_divs(range.copy()));
    std::map<std::string, bool> raises_end;
    std::set<std::string> lowering;
    for (const isl::aff& plane : constraints_of(isl::manage(isl_set_simple_hull(smooth))))
      for_each_mover(plane, 0, [&](const std::string& name, bool raises) {
        raises_end[name] |= sign_in(plane, isl_dim_in, 0) < 0;
        if (!raises) lowering.insert(name);
      });
    for (const auto& [name, is_upper] : raises_end)
      values[name] =
          std::max(values[name], is_grid && is_upper && !lowering.contains(name) ? kSize : kRadius);
  }
  for_each_statement(kernel.body, [&](const Statement& statement) {
    std::vector<isl::set> regions;
    const auto is_unknown = [&](const std::string& name) { return !values.contains(name); };
    for (const Access& access : statement.accesses)
      if (std::ranges::any_of(parameter_names(access.cells.space()), is_unknown))
        regions.push_back(access.cells.domain());
    for (const isl::aff& edge : edges_of(regions))
      for (int k = 0; k < rank_of(statement.domain); ++k)
        for_each_mover(edge, k, [&](const std::string& name, bool raises) {
          if (!raises && grid.contains(statement.counters[k])) values.try_emplace(name, kRadius);
        });
  });
  return values;
}

/// The point of the context that is nearest above those values.
isl::set sample_parameters(const Kernel& kernel, const std::map<std::string, int>& values) {
  isl::set sample = kernel.context;
  for (const Parameter& parameter : kernel.parameters) {
    const std::string& name = parameter.variable->name;
    const isl::pw_aff own = parameter_function(0, name);
    const isl::set above =
        own.ge_set(constant_function(0, values.contains(name) ? values.at(name) : kOtherSize)).params();
    const bool can_be_above = !sample.is_disjoint(above);
    const isl::pw_aff choices =
        own.intersect_params(without_empty_parts(can_be_above ? sample.intersect(above) : sample));
    const isl::val nearest = can_be_above ? choices.min_val() : choices.max_val();
    if (nearest.is_int())
      sample = sample.intersect(own.eq_set(constant_function(0, 0).add_constant(nearest)).params());
  }
  return sample;
}

}  // namespace

Borders::Borders(const Kernel& kernel, Choices& choices) : choices_(choices) {
  const Ranges ranges = ranges_of_counters(kernel);
  const std::set<Variable> grid = find_grid_counters(kernel, ranges);
  sample_ = sample_parameters(kernel, sample_values(kernel, ranges, grid));
  for (const Variable& counter : grid) {
    const isl::set values =
        without_empty_parts(ranges.at(counter).intersect_params(sample_).project_out_all_params());
    if (values.is_empty() || !is_bounded(values)) continue;
    const std::int64_t first = values.dim_min_val(0).num_si();
    const std::int64_t last = values.dim_max_val(0).num_si();
    const std::int64_t margin = ((last - first) * 2 + 2) / 5;
    const isl::pw_aff value = coordinate(1, 0);
    if (last - first >= 3)
      middles_.emplace(counter, value.ge_set(constant_function(1, first + margin))
                                    .intersect(value.le_set(constant_function(1, last - margin)))
                                    .intersect_params(sample_));
  }
}

std::vector<int> Borders::grid_counters(const Statement& statement) const {
  std::vector<int> positions;
  for (int k = 0; k < std::ssize(statement.counters); ++k)
    if (middles_.contains(statement.counters[k])) positions.push_back(k);
  return positions;
}

/// A bound on the innermost counter along which the instances are a border, if they are one.
std::optional<isl::set> Borders::bound_excluding(const isl::basic_set& instances, const Statement& statement,
                                                 const std::vector<int>& counters) const {
  const int rank = rank_of(statement.domain);
  if (counters.empty() || !is_usual(instances)) return std::nullopt;
  for (auto counter = counters.rbegin(); counter != counters.rend(); ++counter) {
    const isl::set& middle = middles_.at(statement.counters[*counter]);
    for (const isl::aff& plane : edges_of({values_of(instances, *counter)})) {
      for (const isl::aff& side : {plane, opposite(plane)}) {
        const isl::set border = half_space(side);
        if (sign_in(side, isl_dim_in, 0) == 0 || !border.is_disjoint(middle) ||
            !values_of(instances, *counter).is_subset(border))
          continue;
        return compose(side, rank, {coordinate(rank, *counter)}).lt_set(constant_function(rank, 0));
      }
    }
  }
  return std::nullopt;
}

std::vector<isl::set> Borders::interior_bounds(const Statement& statement,
                                               const std::vector<int>& counters) const {
  std::vector<isl::set> bounds;
  if (counters.empty()) return bounds;
  const auto exclude = [&](const isl::basic_set& instances, const std::vector<int>& along) {
    const auto bound = bound_excluding(instances, statement, along);
    if (bound) bounds.push_back(*bound);
    return bound.has_value();
  };
  // The first tile is no border: a plane that names grid counters marks one off only along those.
  const auto across = [&](const isl::aff& plane) {
    const auto is_named = [&](int counter) { return sign_in(plane, isl_dim_in, counter) != 0; };
    std::vector<int> along = counters;
    if (std::ranges::any_of(grid_counters(statement), is_named)) std::erase_if(along, std::not_fn(is_named));
    return along;
  };
  const Planes edges = edges_of(choices_.regions_of(statement));
  statement.domain.foreach_basic_set([&](const isl::basic_set& part) {
    if (exclude(part, counters)) return;
    for (const isl::aff& edge : edges) {
      exclude(meet(part, half_space(edge)), across(edge));
      exclude(meet(part, half_space(opposite(edge))), across(edge));
    }
    // What a guard keeps from running lies beyond one constraint and within the others.
    const Planes constraints = constraints_of(part);
    for (const isl::aff& guard : constraints) {
      isl::basic_set beyond = half_space(opposite(guard));
      for (const isl::aff& other : constraints)
        if (&other != &guard) beyond = meet(beyond, half_space(other));
      exclude(beyond, across(guard));
    }
  });
  return bounds;
}

}  // namespace floe
