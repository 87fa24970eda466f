#include "transforms/storage/compute_at.h"

#include <fmt/format.h>

#include <algorithm>

#include "polyhedral/expansion.h"
#include "polyhedral/isl.h"
#include "polyhedral/legality.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"
#include "transforms/storage/private_copies.h"
#include "transforms/storage/recompute.h"

namespace floe {
namespace {

bool is_inside(const Placement& place, int loop) {
  return std::ranges::contains(place.loops, loop, &Loop::id);
}

std::set<int> keys_of(const TileRuns& runs) {
  std::set<int> ids;
  for (const auto& [id, tiles] : runs) ids.insert(id);
  return ids;
}

void add(TileRuns& runs, int statement, const isl::map& more) {
  if (more.is_empty()) return;
  isl::map& known = runs.try_emplace(statement, more).first->second;
  known = known.unite(more).coalesce();
}

/// The instances, all in one tile without coordinates.
isl::map in_one_tile(const isl::set& instances) { return as_relation(instances, rank_of(instances)); }

/// The innermost loop around `path`'s last in each of whose iterations the nearest writers of the stages give
/// the readers all that they ever give them; 0 for the region.
int scope_for(const Kernel& kernel, const LoopPath& path, const std::set<Array>& stages) {
  const std::vector<Placement> all = placements(kernel.body);
  const auto nearness = [&](const Placement& place) {
    return std::min(shared_depth(place, {nullptr, path}), static_cast<int>(path.size()) - 1);
  };
  int depth = 0;
  for (const Placement& place : all)
    if (touches(*place.statement, stages, &Access::writes)) depth = std::max(depth, nearness(place));
  const int nearest = depth;
  for (const Array& array : stages) {
    std::vector<Placement> group = all;
    std::erase_if(group, [&](const Placement& place) { return nearness(place) < nearest; });
    std::set<const Access*> reads;
    for (const Placement& place : group)
      for (const Access& access : place.statement->accesses)
        if (access.reads && !touches(*place.statement, {array}, &Access::writes)) reads.insert(&access);
    const auto exposed = [&](int level) {
      return exposed_cells(group, array, level, [&](const Access& access) { return reads.contains(&access); })
          .range();
    };
    while (depth > 0 && !exposed(depth).is_subset(exposed(0))) --depth;
  }
  return depth == 0 ? 0 : path[depth - 1]->id;
}

/// Moves the stages into one piece of a loop. `source_` stays as it was, and all analysis is of that.
class StageMover {
 public:
  StageMover(Kernel kernel, int loop, std::set<Array> stages)
      : source_(std::move(kernel)),
        loop_(loop),
        path_(path_to(source_, loop)),
        stages_(std::move(stages)),
        scope_(scope_for(source_, path_, stages_)),
        depth_(depth_inside(source_, scope_)),
        places_(placements_in(source_, scope_)) {}

  Transformed move() {
    find_producers();
    plan_writes();
    const bool may_stay = std::ranges::all_of(places_, [&](const Placement& place) {
      return !is_producer(*place.statement) ||
             (is_inside(place, loop_) && needs_no_tile_loops(*place.statement));
    });
    if (may_stay) {
      try {
        return build(true);
      } catch (const Illegal&) {
        // The tile needs an instance that its inner loops reach too late.
      }
    }
    return build(false);
  }

 private:
  [[nodiscard]] int tile_depth() const { return static_cast<int>(path_.size()); }
  [[nodiscard]] bool is_producer(const Statement& statement) const {
    return producers_.contains(statement.id);
  }

  /// The stages, what else their writers write, and the temporaries that are set in those writers' own loops.
  [[nodiscard]] std::set<Array> with_helpers(std::set<Array> arrays) const {
    arrays.merge(arrays_of(source_, keys_of(producers_), true));
    for (const Placement& reader : places_) {
      if (!is_producer(*reader.statement)) continue;
      for (const Placement& writer : places_) {
        if (shared_depth(reader, writer) <= shared_depth(reader, {nullptr, path_})) continue;
        for (const Access& access : writer.statement->accesses)
          if (access.writes && !access.array->is_live_after &&
              touches(*reader.statement, {access.array}, &Access::reads))
            arrays.insert(access.array);
      }
    }
    return arrays;
  }

  void find_producers() {
    std::set<Array> arrays = stages_;
    for (std::size_t known = 0; known < arrays.size();) {
      known = arrays.size();
      consumers_.clear();
      for (const Placement& place : placements_in(source_, loop_))
        if (touches(*place.statement, arrays, &Access::reads) &&
            !touches(*place.statement, arrays, &Access::writes))
          add(consumers_, place.statement->id,
              without_outputs(loop_values(*place.statement, tile_depth()), 0, depth_));
      flows_ = flows_within(source_, scope_, arrays);
      producers_ = needed_by(source_, consumers_, flows_, true);
      arrays = with_helpers(arrays);
    }
    if (producers_.empty()) {
      Refusal refusal(
          fmt::format("loop {} reads nothing that this stage computes for it", path_.back()->name));
      refusal.help = "name a loop of the consumer, and list every stage between the two";
      throw Refusal(refusal);
    }
    private_ = arrays_of(source_, keys_of(producers_), true);
    group_ = keys_of(producers_);
    group_.merge(keys_of(consumers_));
    for (int depth = depth_; depth < tile_depth(); ++depth) require_counted(source_, {path_[depth]->id});
    for (const Placement& place : places_)
      for (int depth = depth_; is_producer(*place.statement) && depth < std::ssize(place.loops); ++depth)
        require_counted(source_, {place.loops[depth]->id});
  }

  /// The producer's instances whose value for the array is the last of the scope's iteration.
  [[nodiscard]] isl::set last_writes(const Placement& place, const Array& array) const {
    const isl::map written = cells_of(*place.statement, array, &Access::writes);
    isl::set last = written.domain();
    for (const Placement& other : places_) {
      if (!is_producer(*other.statement)) continue;
      const isl::map same_cell =
          written.apply_range(cells_of(*other.statement, array, &Access::writes).reverse());
      last = last.subtract(running_before(place, other, same_cell, depth_).domain());
    }
    return last;
  }

  /// Whether the tiles can write the array in the producers' stead: nothing else touches it in between, and
  /// a tile that runs the last write to a cell knows its value.
  [[nodiscard]] bool can_be_owned(const Array& array) const {
    const int outermost = path_[depth_]->id;
    bool has_begun = false;
    for (const Placement& place : places_) {
      const Statement& statement = *place.statement;
      const auto uses = std::ranges::count(statement.accesses, array, &Access::array);
      if (is_producer(statement)) {
        has_begun = true;
        const auto writes = std::ranges::count_if(
            statement.accesses, [&](const Access& access) { return access.array == array && access.writes; });
        if (is_inside(place, outermost) || writes > 1 ||
            std::ranges::any_of(statement.guards, &Guard::is_test))
          return false;
      } else if (has_begun && uses > 0 && !(is_inside(place, loop_) && group_.contains(statement.id))) {
        return false;
      }
    }
    return true;
  }

  /// { (o, c) -> s }: each cell belongs to the first tile that runs its last write.
  [[nodiscard]] isl::map owned_cells(const Array& array) const {
    isl::map holders = isl::map::empty(all_pairs(depth_ + array->rank(), tile_depth() - depth_).space());
    for (const Placement& place : places_) {
      if (!is_producer(*place.statement)) continue;
      const isl::map cell = side_by_side(loop_values(*place.statement, depth_),
                                         cells_of(*place.statement, array, &Access::writes));
      holders = holders.unite(cell.intersect_domain(last_writes(place, array))
                                  .reverse()
                                  .apply_range(producers_.at(place.statement->id)));
    }
    const isl::map owner = holders.coalesce().lexmin();
    const int rank = depth_ + array->rank();
    const isl::map tile = side_by_side(tuple_map(rank, coordinates(rank, 0, depth_)), owner);
    return tile.reverse().apply_range(tuple_map(rank, coordinates(rank, depth_, array->rank()))).coalesce();
  }

  /// Decides what the tiles exchange with each array, and which instances of the producers stay: those that
  /// other readers need, and the last writes to live cells that no tile makes.
  void plan_writes() {
    TileRuns staying;
    for (const Flow& flow : flows_) {
      const Dependence& dependence = *flow.dependence;
      if (!producers_.contains(dependence.source) || producers_.contains(dependence.sink)) continue;
      const auto served = consumers_.find(dependence.sink);
      const isl::set readers = served == consumers_.end()
                                   ? flow.pairs.range()
                                   : flow.pairs.range().subtract(served->second.domain());
      add(staying, dependence.source, in_one_tile(flow.pairs.intersect_range(readers).domain()));
      has_other_consumers_ |= !readers.is_empty() && stages_.contains(dependence.to.array);
    }
    for (const Array& array : source_.arrays) {
      if (!private_.contains(array)) continue;
      const bool is_live = outlives_iteration(source_, scope_, array);
      const bool is_owned = is_live && can_be_owned(array);
      Exchange& exchange = exchanges_.emplace_back(plan_exchange(source_, scope_, group_, array, is_owned));
      if (is_owned) exchange.owned = owned_cells(array);
      for (const Placement& place : places_) {
        if (!is_live || !is_producer(*place.statement)) continue;
        const int id = place.statement->id;
        const isl::set last = is_owned ? last_writes(place, array).subtract(producers_.at(id).domain())
                                       : cells_of(*place.statement, array, &Access::writes).domain();
        add(staying, id, in_one_tile(last));
      }
    }
    keep_with_sources(staying);
  }

  void keep_with_sources(const TileRuns& staying) {
    staying_ = staying;
    for (const auto& [id, instances] : needed_by(source_, staying, flows_, false))
      add(staying_, id, instances);
  }

  /// Whether the loops between the scope and the tile only group what the inner loops count.
  [[nodiscard]] bool needs_no_tile_loops(const Statement& statement) const {
    return without_outputs(loop_values(statement, static_cast<int>(statement.transform.size())), depth_,
                           tile_depth() - depth_)
        .is_injective();
  }

  [[nodiscard]] Statement clone(Statement statement, bool replaces_tile_loops) const {
    std::vector<std::string> names;
    for (int depth = depth_; depth < tile_depth(); ++depth) names.push_back(path_[depth]->name);
    const std::vector<isl::pw_aff> tile = replicate(statement, producers_.at(statement.id), names);
    const auto first = statement.transform.begin() + depth_;
    statement.transform.insert(
        statement.transform.erase(first, replaces_tile_loops ? first + std::ssize(tile) : first),
        tile.begin(), tile.end());
    return statement;
  }

  /// The producers' nests with the clones alone in them.
  Nodes cloned_nests(Kernel& kernel) const {
    Nodes nests = body_of(kernel, scope_);
    remove_statements(nests, [&](const Statement& statement) { return !is_producer(statement); });
    for_each_statement(nests, [&](Statement& statement) { statement = clone(statement, false); });
    edit_loops(nests, [&](Loop& loop) {
      make_piece(kernel, loop);
      loop.was_parallel = loop.marks.parallel = loop.marks.is_dealt = loop.marks.is_step = false;
      loop.marks.collapse = 1;
      if (std::ranges::none_of(path_, [&](const Loop* shared) { return shared->family == loop.family; }))
        return;
      // Or the consumer's handles and names would mean a loop inside itself.
      loop.lineage = {loop.id};
      loop.family = loop.id;
    });
    return nests;
  }

  /// Leaves of each producer what must stay, as a new statement, and with `in_place` puts its clone beside
  /// it.
  void replace_producers(Kernel& kernel, Nodes& nodes, bool in_place, std::map<int, int>& new_ids) const {
    Nodes result;
    for (Node& node : nodes) {
      if (node.loop()) replace_producers(kernel, node.loop()->body, in_place, new_ids);
      if (node.loop() || !is_producer(*node.statement())) {
        result.push_back(std::move(node));
        continue;
      }
      const Statement& producer = *node.statement();
      if (in_place) result.emplace_back(clone(producer, true));
      if (!staying_.contains(producer.id)) continue;
      Statement rest = producer;
      rest.domain = rest.domain.intersect(staying_.at(producer.id).domain()).intersect_params(kernel.context);
      rest.id = new_ids.try_emplace(producer.id, kernel.new_id()).first->second;
      for (std::string& name : rest.names) name += has_other_consumers_ ? "" : "_rest";
      result.emplace_back(std::move(rest));
    }
    nodes = std::move(result);
  }

  /// The old dependences that the clones inherit: on private arrays within a tile, on others from every tile.
  [[nodiscard]] std::vector<std::shared_ptr<const Dependence>> inherited() const {
    std::vector<std::shared_ptr<const Dependence>> all;
    for (const auto& old : source_.dependences) {
      const bool is_private = private_.contains(old->from.array) || private_.contains(old->to.array);
      if (is_private ? !group_.contains(old->source) || !group_.contains(old->sink)
                     : !producers_.contains(old->source) && !producers_.contains(old->sink))
        continue;
      Dependence dependence = *old;
      // Each gives { new instance -> (old instance, tile) }.
      const auto lift = [&](int id, Access& access) {
        const int rank = domain_rank(access.cells);
        const isl::map same = tuple_map(rank, coordinates(rank, 0, rank));
        if (!producers_.contains(id)) return is_private ? side_by_side(same, consumers_.at(id)) : same;
        const isl::map both = as_tuples(producers_.at(id)).identity();
        const isl::map instance = without_outputs(both, rank, tile_depth() - depth_);
        access.cells = instance.apply_range(access.cells);
        return is_private ? both : instance;
      };
      const int count = is_private ? tile_depth() - depth_ : 0;
      const isl::map pairs =
          isl::manage(isl_map_flat_product(old->pairs.copy(), all_tuples(count).identity().release()));
      dependence.pairs = lift(old->source, dependence.from)
                             .apply_range(pairs)
                             .apply_range(lift(old->sink, dependence.to).reverse());
      all.push_back(std::make_shared<const Dependence>(std::move(dependence)));
    }
    return all;
  }

  /// Whether a copy of the input, taken before the first producer's nest, has all that the producers read.
  [[nodiscard]] bool can_snapshot(const Array& array) const {
    const Placement& first =
        *std::ranges::find_if(places_, [&](const Placement& place) { return is_producer(*place.statement); });
    bool is_possible = array->has_storage();
    for (const Placement& place : places_)
      for (const Access& access : place.statement->accesses)
        if (access.array == array && is_producer(*place.statement))
          is_possible = is_possible && access.lvalue && access.reads &&
                        touches_existing_cells(source_, *place.statement, access);
    for (const Flow& flow : flows_within(source_, scope_, {array}))
      for (const Placement& place : places_)
        if (place.statement->id == flow.dependence->source && producers_.contains(flow.dependence->sink))
          is_possible =
              is_possible && place.position < first.position && shared_depth(place, first) == depth_;
    return is_possible;
  }

  /// Refuses a move that breaks a dependence, and returns the inputs that other tiles overwrite.
  [[nodiscard]] std::set<Array> check(const Kernel& kernel) const {
    Kernel ordered = kernel;
    ordered.dependences = inherited();
    Kernel unordered = ordered;
    for (int depth = depth_; depth < tile_depth(); ++depth)
      find_loop(unordered, path_[depth]->id).marks.parallel = true;
    const auto is_overwritten_input = [&](const Dependence& dependence) {
      return dependence.kind == DependenceKind::Anti && producers_.contains(dependence.source) &&
             dependence.from.array == dependence.to.array && !private_.contains(dependence.from.array);
    };
    std::set<Array> overwritten;
    find_violations(unordered, is_overwritten_input, [&](const Violation& violation) {
      overwritten.insert(violation.dependence->from.array);
      return true;
    });
    std::erase_if(overwritten, [&](const Array& array) { return !can_snapshot(array); });
    std::erase_if(ordered.dependences, [&](const auto& dependence) {
      return producers_.contains(dependence->source) != producers_.contains(dependence->sink) &&
             dependence->from.array == dependence->to.array && overwritten.contains(dependence->from.array);
    });
    check_legality(ordered, "compute_at");
    return overwritten;
  }

  Nodes take_snapshots(Kernel& kernel, const std::set<Array>& inputs) const {
    Nodes nests;
    for (const Exchange& exchange : exchanges_)
      std::ranges::move(make_private(kernel, scope_, loop_, group_, exchange), std::back_inserter(nests));
    for (const Array& array : source_.arrays) {
      if (!inputs.contains(array)) continue;
      isl::map cells = footprint({}, depth_, array);
      for (const Placement& place : places_)
        if (is_producer(*place.statement))
          cells = cells.unite(
              loop_values(*place.statement, depth_).reverse().apply_range(cells_of(*place.statement, array)));
      std::ranges::move(take_snapshot(kernel, scope_, array, cells,
                                      [&](const Statement& statement) { return is_producer(statement); }),
                        std::back_inserter(nests));
    }
    return nests;
  }

  /// The position, among the nodes, of the first that holds such a statement.
  static long first_node_with(const Nodes& nodes, const std::set<int>& statements) {
    const auto holds = [&](const Node& node) {
      if (node.statement()) return statements.contains(node.statement()->id);
      return std::ranges::any_of(placements(node.loop()->body), [&](const Placement& place) {
        return statements.contains(place.statement->id);
      });
    };
    return std::ranges::find_if(nodes, holds) - nodes.begin();
  }

  [[nodiscard]] Transformed build(bool in_place) const {
    Kernel kernel = source_;
    const Nodes nests = in_place ? Nodes{} : cloned_nests(kernel);
    // The nodes before the first producer's stay as they are, so this remains its place.
    const long start = first_node_with(body_of(kernel, scope_), group_);
    std::map<int, int> new_ids;
    replace_producers(kernel, body_of(kernel, scope_), in_place, new_ids);
    Nodes& body = body_of(kernel, loop_);
    body.insert(body.begin() + first_node_with(body, group_), nests.begin(), nests.end());
    cut_into_convex_pieces(body_of(kernel, scope_), [&](const Statement& statement) {
      return is_producer(statement) || statement.id > source_.last_id;
    });
    refresh_strides(kernel);
    const Nodes snapshots = take_snapshots(kernel, check(kernel));
    body_of(kernel, scope_)
        .insert(body_of(kernel, scope_).begin() + start, snapshots.begin(), snapshots.end());
    derive_with_new_arrays(kernel, arrays_of(source_, keys_of(producers_), false), source_.arrays.size());
    return described(std::move(kernel));
  }

  [[nodiscard]] Transformed described(Kernel kernel) const {
    std::vector<Selection> loops;
    std::vector<int> statements;
    for (const Placement& place : placements_in(kernel, loop_)) {
      if (!is_producer(*place.statement)) continue;
      if (!includes(statements, place.statement->id)) statements.push_back(place.statement->id);
      for (int depth = tile_depth(); depth < std::ssize(place.loops); ++depth)
        if (!std::ranges::contains(loops, Selection{place.loops[depth]->id}))
          loops.push_back({place.loops[depth]->id});
    }
    return {std::move(kernel), std::move(loops), std::move(statements)};
  }

  const Kernel source_;
  int loop_;
  LoopPath path_;
  std::set<Array> stages_;
  int scope_;
  int depth_;  ///< The number of loops down to the scope. The rest of the path gives a tile's coordinates.
  std::vector<Placement> places_;  ///< In the scope.
  std::vector<Flow> flows_;
  TileRuns consumers_;
  TileRuns producers_;
  TileRuns staying_;
  std::set<int> group_;  ///< Producers and consumers.
  std::set<Array> private_;
  std::vector<Exchange> exchanges_;
  bool has_other_consumers_ = false;
};

}  // namespace

Transformed compute_at(Kernel kernel, const std::set<Array>& stages, const Selection& loop) {
  require_changeable(kernel, loop);
  Selection reading = loop;
  std::erase_if(reading, [&](int piece) {
    return std::ranges::none_of(placements_in(kernel, piece), [&](const Placement& place) {
      return touches(*place.statement, stages, &Access::reads);
    });
  });
  Transformed result{std::move(kernel)};
  for (const int piece : reading.empty() ? loop : reading) {
    Transformed moved = StageMover(std::move(result.kernel), piece, stages).move();
    result.kernel = std::move(moved.kernel);
    result.loops.resize(std::max(result.loops.size(), moved.loops.size()));
    for (std::size_t k = 0; k < moved.loops.size(); ++k) result.loops[k].push_back(moved.loops[k].front());
    std::ranges::move(moved.statements, std::back_inserter(result.statements));
  }
  return result;
}

std::set<Array> written_arrays_named(const Kernel& kernel, const std::string& name) {
  std::set<Array> arrays;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses)
      if (access.writes && access.array->name == name) arrays.insert(access.array);
  });
  return arrays;
}

}  // namespace floe
