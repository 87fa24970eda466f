// What Floe needs of isl beyond its C++ interface. Tuples have no names: a map's meaning is its owner's.
#pragma once
#include <isl/cpp.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace floe {

[[nodiscard]] isl::ctx isl_context();

/// Runs `work` with a fresh budget of isl operations, and turns running out into a Refusal about `subject`.
void with_isl_budget(const std::string& subject, const std::function<void()>& work);

[[nodiscard]] isl::space tuple_space(int rank);
[[nodiscard]] isl::set all_tuples(int rank);
[[nodiscard]] isl::set all_parameters();
[[nodiscard]] isl::map all_pairs(int from_rank, int to_rank);
[[nodiscard]] int rank_of(const isl::set& set);
[[nodiscard]] int domain_rank(const isl::map& map);
[[nodiscard]] int range_rank(const isl::map& map);

/// Functions on tuples of the given rank.
[[nodiscard]] isl::pw_aff coordinate(int rank, int position);
[[nodiscard]] isl::pw_aff constant_function(int rank, std::int64_t value);
[[nodiscard]] isl::pw_aff parameter_function(int rank, const std::string& name);
[[nodiscard]] std::vector<isl::pw_aff> coordinates(int rank, int first, int count);
[[nodiscard]] isl::pw_aff rounded_down(const isl::pw_aff& value, std::int64_t unit);
/// x -> (f1(x), f2(x), ...).
[[nodiscard]] isl::map tuple_map(int rank, const std::vector<isl::pw_aff>& functions);
/// x -> f(g1(x), g2(x), ...).
[[nodiscard]] isl::pw_aff compose(const isl::pw_aff& f, int rank, const std::vector<isl::pw_aff>& g);

/// With `count` unconstrained coordinates at the end.
[[nodiscard]] isl::set extended(const isl::set& set, int count);
[[nodiscard]] isl::pw_aff extended(const isl::pw_aff& function, int count);
[[nodiscard]] isl::set first_coordinates(const isl::set& set, int count);
[[nodiscard]] isl::map without_outputs(const isl::map& map, int first, int count);
/// { x -> (y, z) : x -> y in a, x -> z in b }.
[[nodiscard]] isl::map side_by_side(const isl::map& a, const isl::map& b);
/// { (x, y) : x -> y }, and back.
[[nodiscard]] isl::set as_tuples(const isl::map& map);
[[nodiscard]] isl::map as_relation(const isl::set& tuples, int domain_rank);

/// The least or greatest value of an output, wherever there is one.
[[nodiscard]] isl::pw_aff least_output(const isl::map& map, int position);
[[nodiscard]] isl::pw_aff greatest_output(const isl::map& map, int position);
/// The outputs that, with the input, determine all others. Later ones are preferred.
[[nodiscard]] std::vector<int> essential_outputs(const isl::map& map);

/// The greatest common divisor of the gaps in the last coordinate, where the others are equal; 1 if none.
[[nodiscard]] std::int64_t last_stride(const isl::set& set);
/// The same set, fit for exact extremes: those of isl 0.25 take in 0 if a set's first part is empty.
[[nodiscard]] isl::set without_empty_parts(const isl::set& set);

[[nodiscard]] bool is_bounded(const isl::set& set);
[[nodiscard]] bool is_universe(const isl::set& set);
[[nodiscard]] bool involves_parameter(const isl::set& set, const std::string& name);
[[nodiscard]] std::vector<std::string> parameter_names(const isl::space& space);
[[nodiscard]] std::optional<std::int64_t> as_constant(const isl::pw_aff& function);
/// A function that is defined everywhere and agrees with `function` on `where`; 0 where it has no value.
[[nodiscard]] isl::pw_aff made_total(const isl::pw_aff& function, const isl::set& where);

}  // namespace floe
