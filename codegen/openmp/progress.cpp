#include "codegen/openmp/progress.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/contraction.h"
#include "codegen/openmp/team_calls.h"
#include "codegen/openmp/waits.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/relaxation.h"

namespace floe {
namespace {

/// A level's coordinates, counted from the least. A step's position is the number that has these as its
/// digits.
struct Digit {
  Expr least;
  Expr count;
  Expr weight = {};
};

class TeamWriter {
 public:
  TeamWriter(const Kernel& kernel, const Team& team) : kernel_(kernel), team_(team) {
    const int rank = team.step_depth() + 1;
    for (const LoopPath& path : team.steps)
      steps_.push_back(relaxed_iterations(path.back()->body, rank, kernel.context));
    levels_ = levels_of(team, steps_);
    waits_ = waits_of(kernel, team, levels_);
    isl::set all = isl::set::empty(tuple_space(std::ssize(levels_)));
    for (std::size_t k = 0; k < steps_.size(); ++k)
      all = all.unite(steps_[k].apply(
          tuple_map(rank, step_coordinates(levels_, team.steps[k], coordinates(rank, 0, rank)))));
    add_digits(all);
  }

  void write(WithProgress& result, const Variable& counters) const {
    std::map<int, std::pair<LoopPath, isl::set>> tiles;
    for (std::size_t k = 0; k < steps_.size(); ++k) {
      const LoopPath& path = team_.steps[k];
      prepend(result.kernel, path, steps_[k], false);
      const LoopPath to_tile(path.begin(), path.begin() + team_.tile_depth + 1);
      const isl::set own = first_coordinates(steps_[k], team_.tile_depth + 1);
      const auto [entry, is_new] = tiles.try_emplace(to_tile.back()->id, to_tile, own);
      if (!is_new) entry->second.second = entry->second.second.unite(own);
    }
    for (const auto& [id, tile] : tiles) prepend(result.kernel, tile.first, tile.second.coalesce(), true);
    const bool has_team = team_.depth > 0 && team_.steps.front()[team_.depth - 1]->role == Role::Team;
    result.frames[team_.root().id] = [=, constants = block(constants_), member = member_](const Stmt& nest) {
      const Stmt own = section(Role::EveryThread,
                               block({constants, join_team(member, counters), nest, leave_team(member)}));
      return has_team ? own : section(Role::Team, own);
    };
  }

 private:
  Expr named(const std::string& name, const Expr& value) {
    if (index_constant(value) || value->variable) return value;
    constants_.push_back(declare(make_variable(name, with_const(index_type(), true)), value));
    return reference(constants_.back()->variable);
  }

  /// A digit has room for the steps that waits name beyond its range, so that positions keep their order.
  [[nodiscard]] std::int64_t spare_room(std::size_t level) const {
    std::int64_t room = 0;
    for (const Wait& wait : waits_)
      if (level < wait.distance.size() && (wait.turns.empty() || !levels_[level].is_dealt))
        room = std::max(room, std::abs(wait.distance[level]));
    return room;
  }

  void add_digits(const isl::set& steps) {
    const IslNames names = names_of(kernel_.parameters);
    const auto name_of = [&](std::size_t level) { return team_.steps.front()[levels_[level].depth]->name; };
    for (int level = 0; level < std::ssize(levels_); ++level) {
      const isl::set own = steps.apply(tuple_map(rank_of(steps), {coordinate(rank_of(steps), level)}));
      const isl::map values = as_relation(isl::manage(isl_set_remove_divs(own.copy())).coalesce(), 0);
      const Expr least = named(name_of(level) + "_first", value_expr(least_output(values, 0), names));
      const Expr count = index_add(index_subtract(value_expr(greatest_output(values, 0), names), least), 1);
      digits_.push_back({least, named(name_of(level) + "_count", count)});
    }
    digits_.back().weight = integer(1);
    for (std::size_t level = levels_.size() - 1; level > 0; --level) {
      const Digit& digit = digits_[level];
      digits_[level - 1].weight =
          named(name_of(level - 1) + "_weight",
                index_multiply(digit.weight, index_add(digit.count, spare_room(level))));
    }
  }

  /// The digits that the statement's loops determine.
  [[nodiscard]] std::vector<Expr> digits_at(const Statement& statement, const LoopPath& path) const {
    std::vector<Level> known = levels_;
    std::erase_if(known, [&](const Level& level) { return level.depth >= std::ssize(path); });
    std::vector<Expr> values;
    for (const isl::pw_aff& value : step_coordinates(known, path, statement.transform)) {
      const Expr own = value_expr(value.intersect_domain(statement.domain), names_of(kernel_.parameters),
                                  statement.counters);
      values.push_back(index_subtract(own, digits_[values.size()].least));
    }
    return values;
  }

  [[nodiscard]] Expr turn_of(const std::vector<Expr>& values) const {
    Expr turn = integer(0);
    for (std::size_t level = 0; level < values.size(); ++level)
      if (levels_[level].is_dealt) turn = index_add(turn, values[level]);
    return turn;
  }

  [[nodiscard]] Expr position_of(const std::vector<Expr>& values) const {
    Expr position = integer(0);
    for (std::size_t level = 0; level < values.size(); ++level)
      position = index_add(position, index_multiply(values[level], digits_[level].weight));
    return position;
  }

  [[nodiscard]] Expr awaited_position(const Wait& wait, std::vector<Expr> values,
                                      const Expr& position) const {
    std::vector<Expr> distance;
    for (const std::int64_t part : wait.distance) distance.push_back(integer(part));
    if (distance.size() == values.size()) return index_subtract(position, position_of(distance));
    // The last position with those outer digits.
    values.resize(distance.size());
    const Expr start = index_subtract(position_of(values), position_of(distance));
    return index_add(index_add(start, digits_[values.size() - 1].weight), -1);
  }

  /// A tile beyond the first or last does not exist, and its thread may be busy with any other.
  [[nodiscard]] Stmt wait_for(const Wait& wait, const std::vector<Expr>& values, const Expr& position) const {
    const Expr awaited = awaited_position(wait, values, position);
    if (wait.turns.empty()) return await_all(member_, awaited);
    Expr turn = turn_of(values);
    Expr exists;
    auto back = wait.turns.begin();
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      const std::int64_t distance = levels_[level].is_dealt ? *back++ : 0;
      if (distance == 0) continue;
      turn = index_add(turn, -distance);
      const Expr test = distance > 0
                            ? index_binary(">=", values[level], integer(distance))
                            : index_binary("<", index_add(values[level], -distance), digits_[level].count);
      exists = exists ? binary("&&", exists, test) : test;
    }
    return if_then(exists, await_turn(member_, turn, awaited));
  }

  [[nodiscard]] Stmt report_and_wait(const std::vector<Expr>& values) const {
    if (waits_.empty()) return block({});
    const Variable position = make_variable("position", with_const(index_type(), true));
    std::vector<Stmt> steps{declare(position, position_of(values)),
                            report_position(member_, reference(position))};
    for (const Wait& wait : waits_) steps.push_back(wait_for(wait, values, reference(position)));
    return block(steps);
  }

  /// A tile gets a header that runs it on its own thread, and a step starts by reporting and waiting.
  void prepend(Kernel& kernel, const LoopPath& path, const isl::set& domain, bool is_header) const {
    const int rank = static_cast<int>(path.size());
    Statement statement{.id = kernel.new_id(),
                        .domain = domain,
                        .transform = coordinates(rank, 0, rank),
                        .is_header = is_header,
                        .is_source = false};
    for (const Loop* loop : path) statement.counters.push_back(make_variable(loop->name, index_type()));
    const std::vector<Expr> values = digits_at(statement, path);
    statement.body =
        is_header ? if_then(has_turn(member_, turn_of(values)), block({})) : report_and_wait(values);
    Nodes& body = find_loop(kernel, path.back()->id).body;
    body.insert(body.begin(), std::move(statement));
  }

  const Kernel& kernel_;
  const Team& team_;
  std::vector<Level> levels_;
  std::vector<Wait> waits_;
  std::vector<isl::set> steps_;  ///< The iterations at each of the team's steps.
  std::vector<Digit> digits_;
  std::vector<Stmt> constants_;
  Variable member_ = make_team_member();
};

/// The loops in whose bodies temporaries will be declared.
std::set<int> storage_scopes(Kernel kernel) {
  std::set<int> scopes;
  for (const auto& [loop, variables] : contract_temporaries(kernel).declarations) scopes.insert(loop);
  return scopes;
}

}  // namespace

WithProgress with_progress_counters(const Kernel& kernel) {
  WithProgress result{kernel, {}, block({})};
  if (find_teams(kernel, {}).empty()) return result;
  const Variable counters = make_progress_counters();
  result.counters = declare(counters);
  for (const Team& team : find_teams(kernel, storage_scopes(kernel)))
    TeamWriter(kernel, team).write(result, counters);
  return result;
}

}  // namespace floe
