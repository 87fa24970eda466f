#include "polyhedral/isl.h"

#include <isl/ast_build.h>
#include <isl/options.h>

#include "ast/diagnostic.h"

namespace floe {
namespace {

/// Several seconds of work, and hundreds of times what any step of the examples takes.
constexpr unsigned long kIslOperations = 60'000'000;

}  // namespace

isl::ctx isl_context() {
  // Never freed: isl objects may live in other static values.
  static isl_ctx* const kContext = [] {
    isl_ctx* context = isl_ctx_alloc();
    isl_options_set_on_error(context, ISL_ON_ERROR_CONTINUE);
    // Or isl may take a statement out of a loop's last iteration, and so out of the scope of its variables.
    isl_options_set_ast_build_group_coscheduled(context, 1);
    // A generated loop counts the model's values, in which the widths of its strips were proved legal.
    isl_options_set_ast_build_scale_strides(context, 0);
    return context;
  }();
  return kContext;
}

void with_isl_budget(const std::string& subject, const std::function<void()>& work) {
  isl_ctx* context = isl_context().get();
  const auto set_budget = [&](unsigned long operations) {
    isl_ctx_reset_operations(context);
    isl_ctx_set_max_operations(context, operations);
  };
  const std::shared_ptr<void> lift_budget(nullptr, [&](void*) { set_budget(0); });
  set_budget(kIslOperations);
  try {
    work();
  } catch (const isl::exception& error) {
    // Once the budget is spent every call fails, whichever error the first failure was reported as.
    isl_val* probe = isl_val_zero(context);
    const bool is_spent = probe == nullptr;
    isl_val_free(probe);
    isl_ctx_reset_error(context);
    throw Refusal(is_spent ? subject + " could not be proved safe: the analysis is too large"
                           : "isl failed in " + subject + ": " + error.what());
  }
}

isl::space tuple_space(int rank) { return isl::space::unit(isl_context()).add_unnamed_tuple(rank); }

isl::set all_tuples(int rank) { return tuple_space(rank).universe_set(); }

isl::set all_parameters() { return isl::space::unit(isl_context()).universe_set(); }

isl::map all_pairs(int from_rank, int to_rank) {
  return tuple_space(from_rank).add_unnamed_tuple(to_rank).universe_map();
}

int rank_of(const isl::set& set) { return static_cast<int>(set.tuple_dim()); }

int domain_rank(const isl::map& map) { return static_cast<int>(map.domain_tuple_dim()); }

int range_rank(const isl::map& map) { return static_cast<int>(map.range_tuple_dim()); }

isl::pw_aff coordinate(int rank, int position) {
  return isl::manage(isl_pw_aff_var_on_domain(isl_local_space_from_space(tuple_space(rank).release()),
                                              isl_dim_set, position));
}

isl::pw_aff constant_function(int rank, std::int64_t value) {
  return tuple_space(rank).zero_aff_on_domain().add_constant(value);
}

isl::pw_aff parameter_function(int rank, const std::string& name) {
  return all_tuples(rank).param_pw_aff_on_domain(
      isl::manage(isl_id_alloc(isl_context().get(), name.c_str(), nullptr)));
}

std::vector<isl::pw_aff> coordinates(int rank, int first, int count) {
  std::vector<isl::pw_aff> all;
  all.reserve(count);
  for (int k = 0; k < count; ++k) all.push_back(coordinate(rank, first + k));
  return all;
}

isl::pw_aff rounded_down(const isl::pw_aff& value, std::int64_t unit) {
  return value.scale_down(unit).floor().scale(unit);
}

isl::map tuple_map(int rank, const std::vector<isl::pw_aff>& functions) {
  isl::map map = all_pairs(rank, 0);
  for (const isl::pw_aff& function : functions) map = side_by_side(map, function.as_map());
  return map;
}

isl::pw_aff compose(const isl::pw_aff& f, int rank, const std::vector<isl::pw_aff>& g) {
  isl::pw_multi_aff arguments = all_pairs(rank, 0).space().zero_multi_aff();
  for (const isl::pw_aff& function : g) arguments = arguments.flat_range_product(isl::pw_multi_aff(function));
  return f.pullback(arguments);
}

isl::set extended(const isl::set& set, int count) {
  return isl::manage(isl_set_add_dims(set.copy(), isl_dim_set, count));
}

isl::pw_aff extended(const isl::pw_aff& function, int count) {
  return isl::manage(isl_pw_aff_add_dims(function.copy(), isl_dim_in, count));
}

isl::set first_coordinates(const isl::set& set, int count) {
  return isl::manage(isl_set_project_out(set.copy(), isl_dim_set, count, rank_of(set) - count));
}

isl::map without_outputs(const isl::map& map, int first, int count) {
  return isl::manage(isl_map_project_out(map.copy(), isl_dim_out, first, count));
}

isl::map side_by_side(const isl::map& a, const isl::map& b) {
  return isl::manage(isl_map_flat_range_product(a.copy(), b.copy()));
}

isl::set as_tuples(const isl::map& map) { return map.wrap().flatten(); }

isl::map as_relation(const isl::set& tuples, int domain_rank) {
  return isl::manage(
      isl_map_move_dims(isl_map_from_range(tuples.copy()), isl_dim_in, 0, isl_dim_out, 0, domain_rank));
}

isl::pw_aff least_output(const isl::map& map, int position) {
  return isl::manage(isl_map_dim_min(map.copy(), position));
}

isl::pw_aff greatest_output(const isl::map& map, int position) {
  return isl::manage(isl_map_dim_max(map.copy(), position));
}

std::vector<int> essential_outputs(const isl::map& map) {
  std::vector<int> kept;
  isl::map rest = map;
  for (int output = 0; output < range_rank(map); ++output) {
    // Turn everything but this output into inputs, and see whether it is a function of them.
    const int position = static_cast<int>(kept.size());
    const int inputs = domain_rank(rest);
    isl_map* others = isl_map_move_dims(rest.copy(), isl_dim_in, inputs, isl_dim_out, position + 1,
                                        range_rank(rest) - position - 1);
    if (isl::manage(isl_map_move_dims(others, isl_dim_in, inputs, isl_dim_out, 0, position))
            .is_single_valued())
      rest = without_outputs(rest, position, 1);
    else
      kept.push_back(output);
  }
  return kept;
}

std::int64_t last_stride(const isl::set& set) {
  const isl::map values = as_relation(set, rank_of(set) - 1);
  const isl::set gaps = values.reverse().apply_range(values).deltas();
  const isl::val stride =
      gaps.is_empty() ? isl::val::one(isl_context()) : gaps.project_out_all_params().stride(0);
  return stride.is_pos() && stride.lt(INT32_MAX) ? stride.num_si() : 1;
}

isl::set without_empty_parts(const isl::set& set) {
  isl::set kept = isl::set::empty(set.space());
  set.foreach_basic_set([&](const isl::basic_set& part) {
    if (!part.is_empty()) kept = kept.unite(part);
  });
  return kept;
}

bool is_bounded(const isl::set& set) { return isl_set_is_bounded(set.get()) == isl_bool_true; }

bool is_universe(const isl::set& set) { return set.space().universe_set().is_subset(set); }

bool involves_parameter(const isl::set& set, const std::string& name) {
  const int position = isl_set_find_dim_by_name(set.get(), isl_dim_param, name.c_str());
  return position >= 0 && isl_set_involves_dims(set.get(), isl_dim_param, position, 1) != isl_bool_false;
}

std::vector<std::string> parameter_names(const isl::space& space) {
  std::vector<std::string> names(isl_space_dim(space.get(), isl_dim_param));
  for (unsigned k = 0; k < names.size(); ++k)
    names[k] = isl_space_get_dim_name(space.get(), isl_dim_param, k);
  return names;
}

std::optional<std::int64_t> as_constant(const isl::pw_aff& function) {
  const isl::pw_aff whole =
      function.floor();  // isl will not minimise a fraction, even one with whole values.
  const isl::val least = whole.min_val();
  if (!least.is_int() || !least.eq(whole.max_val()) || least.abs().gt(INT64_MAX)) return std::nullopt;
  return least.num_si();
}

isl::pw_aff made_total(const isl::pw_aff& function, const isl::set& where) {
  const isl::pw_aff simple = function.coalesce().gist(function.domain().coalesce()).gist(where).coalesce();
  const isl::set rest = where.subtract(simple.domain());
  return simple.union_add(constant_function(rank_of(where), 0).intersect_domain(rest));
}

}  // namespace floe
