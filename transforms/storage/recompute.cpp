#include "transforms/storage/recompute.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ast/build.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/storage.h"
#include "transforms/storage/private_copies.h"

namespace floe {
namespace {

/// A chain of stages settles in one round, and stages that feed each other in a few.
constexpr int kMostRounds = 6;

}  // namespace

TileRuns needed_by(const Kernel& kernel, const TileRuns& consumers, const std::vector<Flow>& flows,
                   bool may_widen) {
  std::vector<Placement> backwards = placements(kernel.body);
  std::ranges::reverse(backwards);
  TileRuns needed;
  if (consumers.empty()) return needed;
  // Widening must not make up tiles.
  isl::set tiles = consumers.begin()->second.range();
  for (const auto& [id, runs] : consumers) tiles = tiles.unite(runs.range());
  tiles = widened(as_relation(tiles.coalesce(), 0)).range();
  // Returns whether the piece has gained instances.
  const auto extend = [&](const Statement& piece) {
    std::optional<isl::map> wanted;
    for (const Flow& flow : flows) {
      for (const TileRuns* sinks : {&consumers, &std::as_const(needed)}) {
        const auto sink = sinks->find(flow.dependence->sink);
        if (flow.dependence->source != piece.id || sink == sinks->end()) continue;
        const isl::map more = flow.pairs.intersect_domain(piece.domain).apply_range(sink->second);
        wanted = wanted ? wanted->unite(more) : more;
      }
    }
    const auto known = needed.find(piece.id);
    if (!wanted || wanted->is_empty() || (known != needed.end() && wanted->is_subset(known->second)))
      return false;
    const isl::map own =
        may_widen ? widened(wanted->reverse()).reverse().intersect_domain(piece.domain).intersect_range(tiles)
                  : *wanted;
    needed.insert_or_assign(piece.id, (known != needed.end() ? known->second.unite(own) : own).coalesce());
    return true;
  };
  for (int round = 0;; ++round) {
    const Statement* growing = nullptr;
    for (const Placement& place : backwards)
      if (extend(*place.statement)) growing = place.statement;
    if (!growing) return needed;
    if (round < kMostRounds) continue;
    Refusal refusal(fmt::format("{} cannot be recomputed for each tile", label_of(*growing)));
    refusal.notes.push_back({growing->location, "it is a recurrence: each result needs all those before it"});
    throw Refusal(refusal);
  }
}

std::vector<isl::pw_aff> replicate(Statement& statement, const isl::map& tiles,
                                   const std::vector<std::string>& names) {
  const int rank = rank_of(statement.domain);
  const int count = range_rank(tiles);
  statement.domain = as_tuples(tiles.intersect_domain(statement.domain)).coalesce();
  for (const std::string& name : names) statement.counters.push_back(make_variable(name, index_type()));
  for (isl::pw_aff& value : statement.transform) value = extended(value, count);
  for (Access& access : statement.accesses) {
    access.cells = for_every_tile(access.cells, rank + count);
    if (access.offsets) access.offsets = for_every_tile(*access.offsets, rank + count);
  }
  return coordinates(rank + count, rank, count);
}

void cut_into_convex_pieces(Nodes& nodes, const std::function<bool(const Statement&)>& is_chosen) {
  Nodes result;
  for (Node& node : nodes) {
    if (node.loop()) cut_into_convex_pieces(node.loop()->body, is_chosen);
    if (node.statement() && is_chosen(*node.statement())) {
      for (const isl::set& part : convex_parts(node.statement()->domain))
        result.emplace_back(node).statement()->domain = part;
    } else if (node.statement() || !node.loop()->body.empty()) {
      result.push_back(std::move(node));
    }
  }
  nodes = std::move(result);
}

bool touches(const Statement& statement, const std::set<Array>& arrays, bool Access::* how) {
  return std::ranges::any_of(
      statement.accesses, [&](const Access& access) { return access.*how && arrays.contains(access.array); });
}

std::set<Array> arrays_of(const Kernel& kernel, const std::set<int>& statements, bool only_written) {
  std::set<Array> arrays;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses)
      if (statements.contains(statement.id) && (access.writes || !only_written)) arrays.insert(access.array);
  });
  return arrays;
}

void derive_with_new_arrays(Kernel& kernel, const std::set<Array>& arrays, std::size_t known) {
  std::vector<Array> all(kernel.arrays.begin() + static_cast<long>(known), kernel.arrays.end());
  all.append_range(arrays);
  derive_dependences(kernel, all);
}

Kernel recompute(Kernel kernel, const std::set<int>& producers,
                 const std::map<int, std::vector<isl::pw_aff>>& consumer_tiles,
                 const std::vector<std::string>& names) {
  const std::vector<Array> known = kernel.arrays;
  const std::set<Array> touched = arrays_of(kernel, producers, false);
  const std::set<Array> written = arrays_of(kernel, producers, true);
  std::set<int> group = producers;
  TileRuns consumers;
  for_each_statement(std::as_const(kernel.body), [&](const Statement& statement) {
    if (const auto tile = consumer_tiles.find(statement.id); tile != consumer_tiles.end()) {
      consumers.emplace(statement.id, tuple_map(rank_of(statement.domain), tile->second));
      group.insert(statement.id);
    }
    for (const Access& access : statement.accesses) {
      if (!written.contains(access.array)) continue;
      if (access.array->kind != ArrayKind::Temporary) refuse_copy(access, "is not one of Floe's temporaries");
      if (!(access.writes ? producers : group).contains(statement.id))
        refuse_copy(access, "lies outside the tiles");
    }
  });
  const TileRuns needed = needed_by(kernel, consumers, flows_within(kernel, 0, written), true);
  remove_statements(kernel.body, [&](const Statement& statement) {
    return producers.contains(statement.id) && !needed.contains(statement.id);
  });
  std::map<int, std::vector<isl::pw_aff>> tiles = consumer_tiles;
  for_each_statement(kernel.body, [&](Statement& statement) {
    if (producers.contains(statement.id))
      tiles[statement.id] = replicate(statement, needed.at(statement.id), names);
  });
  remove_statements(kernel.body, [&](const Statement& statement) {
    return producers.contains(statement.id) && statement.domain.is_empty();
  });
  for (const Array& array : known) {
    if (!written.contains(array)) continue;
    const Array copy = private_array(kernel, group, array, static_cast<int>(names.size()));
    for_each_statement(kernel.body, [&](Statement& statement) {
      if (group.contains(statement.id)) use_private(statement, array, copy, tiles.at(statement.id));
    });
  }
  derive_with_new_arrays(kernel, touched, known.size());
  return kernel;
}

}  // namespace floe
