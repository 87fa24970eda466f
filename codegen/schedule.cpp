#include "codegen/schedule.h"

#include <algorithm>
#include <span>

#include "polyhedral/isl.h"
#include "polyhedral/relaxation.h"

namespace floe {
namespace {

isl::schedule marked(const isl::schedule& tree, const std::string& name) {
  return tree.root().child(0).insert_mark(name).schedule();
}

/// Whether some statement's range in the last loop depends on the value of the loop at `outer`.
bool moves_with(const LoopPath& path, int outer, const DataBounds& bounds) {
  const int count = static_cast<int>(path.size());
  const auto freed = [](const isl::set& set, int position) {
    return isl::manage(isl_set_eliminate(set.copy(), isl_dim_set, position, 1));
  };
  bool moves = false;
  for_each_statement(path.back()->body, [&](const Statement& statement) {
    const isl::set values = bounds.as_known_at(loop_values(statement, count).range(), count - 1);
    const isl::set elsewhere = freed(bounds.as_known_at(values, outer), outer);
    moves = moves || !elsewhere.intersect(freed(values, count - 1)).is_subset(values);
  });
  return moves;
}

/// Whether the function divides a sum of several counters.
bool has_skewed_division(const isl::pw_aff& function) {
  bool is_skewed = false;
  function.foreach_piece([&](const isl::set&, const isl::multi_aff& piece) {
    const isl::aff value = piece.at(0);
    for (int k = 0; k < isl_aff_dim(value.get(), isl_dim_div); ++k) {
      const isl::aff dividend = isl::manage(isl_aff_get_div(value.get(), k));
      int counters = 0;
      for (int counter = 0; counter < isl_aff_dim(value.get(), isl_dim_in); ++counter)
        counters += isl_aff_involves_dims(dividend.get(), isl_dim_in, counter, 1) == isl_bool_true ? 1 : 0;
      is_skewed = is_skewed || counters > 1;
    }
  });
  return is_skewed;
}

/// Telling exactly which skewed tiles are empty takes isl long, and the bounds that say so are hard to read.
bool counts_skewed_tiles(const Loop& loop, int depth) {
  bool is_skewed = loop.marks.is_step;
  for_each_statement(loop.body, [&](const Statement& statement) {
    is_skewed = is_skewed || has_skewed_division(statement.transform[depth]);
  });
  return is_skewed && has_inner_loops(loop);
}

/// A statement as isl scans it, or one that stands for the whole body of a loop.
struct Scanned {
  isl::id name;
  std::vector<isl::pw_aff> transform;

  [[nodiscard]] isl::pw_aff named(const isl::pw_aff& function) const {
    return isl::manage(isl_pw_aff_set_tuple_id(function.copy(), isl_dim_in, name.copy()));
  }
};

class ScheduleBuilder {
 public:
  ScheduleBuilder(const Kernel& kernel, const DataBounds& bounds) : kernel_(kernel), bounds_(bounds) {}

  Schedule build() {
    result_.tree = sequence(kernel_.body);
    return std::move(result_);
  }

 private:
  std::optional<isl::schedule> sequence(const Nodes& nodes) {
    std::optional<isl::schedule> all;
    for (const Node& node : nodes) {
      const auto next = node.loop() ? loop(*node.loop()) : leaf(*node.statement());
      if (next) all = all ? isl::manage(isl_schedule_sequence(all->copy(), next->copy())) : *next;
    }
    return all;
  }

  /// One trip stands for all of a pinned loop's.
  [[nodiscard]] isl::set in_first_trips(isl::set domain, const std::vector<isl::pw_aff>& transform) const {
    for (std::size_t depth = 0; depth < path_.size(); ++depth)
      if (path_[depth]->is_pinned)
        domain = domain.intersect(transform[depth].eq_set(constant_function(rank_of(domain), 0)));
    return domain;
  }

  isl::schedule introduce(const std::string& name, const isl::set& domain,
                          std::vector<isl::pw_aff> transform) {
    scanned_.push_back({isl::id(isl_context(), name), std::move(transform)});
    return isl::schedule::from_domain(
        isl::manage(isl_set_set_tuple_id(domain.copy(), scanned_.back().name.copy())));
  }

  /// Those instances for which the loops around an interior have its parameters' values.
  [[nodiscard]] isl::set in_interior(isl::set domain, const std::vector<isl::pw_aff>& transform) const {
    for (std::size_t depth = 0; depth < parameters_.size(); ++depth)
      domain =
          domain.intersect(transform[depth].eq_set(parameter_function(rank_of(domain), parameters_[depth])));
    return domain;
  }

  /// The loops around it see one statement, whose domain holds at least their iterations.
  std::optional<isl::schedule> interior(const Loop& loop, const std::string& mark, const isl::set& around) {
    const int rank = static_cast<int>(path_.size());
    const std::size_t first = scanned_.size();
    const std::size_t outer = parameters_.size();
    while (parameters_.size() < path_.size()) parameters_.push_back("#" + std::to_string(parameters_.size()));
    const auto tree = sequence(loop.body);
    const std::vector<isl::pw_aff> values = coordinates(rank, 0, rank);
    const isl::set outline = in_first_trips(bounds_.as_known_at(around, rank - 1).coalesce(), values);
    if (tree)
      result_.interiors.push_back({marked(*tree, mark),
                                   in_interior(outline, values).params().intersect(kernel_.context),
                                   parameters_, loop.id});
    parameters_.resize(outer);
    scanned_.erase(scanned_.begin() + static_cast<long>(first), scanned_.end());
    if (!tree) return std::nullopt;
    return introduce("I" + std::to_string(result_.interiors.size() - 1), in_interior(outline, values),
                     values);
  }

  std::optional<isl::schedule> body(const Loop& loop, const std::string& mark) {
    const int depth = static_cast<int>(path_.size()) - 1;
    bool is_innermost_tile = counts_skewed_tiles(loop, depth);
    for_each_loop(loop.body, [&](const LoopPath& inner) {
      is_innermost_tile =
          is_innermost_tile && !counts_skewed_tiles(*inner.back(), depth + static_cast<int>(inner.size()));
    });
    if (!bounds_.evaluated_in(loop.id).empty()) return interior(loop, mark, iterations(loop.body, depth + 1));
    if (is_innermost_tile)
      return interior(loop, mark, relaxed_iterations(loop.body, depth + 1, kernel_.context));
    const auto tree = sequence(loop.body);
    return tree ? std::optional(marked(*tree, mark)) : std::nullopt;
  }

  std::optional<isl::schedule> leaf(const Statement& statement) {
    const isl::set domain = in_first_trips(statement.domain, statement.transform);
    const bool does_nothing = statement.body->kind == StmtKind::Block && statement.body->children.empty();
    if (does_nothing || domain.intersect_params(kernel_.context).is_empty()) return std::nullopt;
    result_.statements.push_back(&statement);
    return introduce("S" + std::to_string(result_.statements.size() - 1),
                     in_interior(domain, statement.transform), statement.transform);
  }

  std::optional<isl::schedule> loop(const Loop& loop) {
    const std::string number = std::to_string(result_.loops.size());
    const std::size_t first = scanned_.size();
    result_.loops.push_back(&loop);
    path_.push_back(&loop);
    auto tree = body(loop, "B" + number);
    if (tree && !loop.is_pinned && !loop.role) tree = marked(banded(*tree, first), "L" + number);
    path_.pop_back();
    return tree;
  }

  isl::schedule banded(const isl::schedule& body, std::size_t first_statement) {
    const Loop& loop = *path_.back();
    isl::union_pw_aff time = isl::manage(isl_union_pw_aff_empty_ctx(isl_context().get()));
    for (const Scanned& scanned : std::span(scanned_).subspan(first_statement)) {
      const isl::pw_aff& value = scanned.transform[path_.size() - 1];
      time = time.union_add(scanned.named(loop.is_descending ? value.neg() : value));
    }
    for (std::size_t outer = 0; outer + 1 < path_.size(); ++outer)
      if (runs_in_lockstep(*path_[outer]) && moves_with(path_, static_cast<int>(outer), bounds_))
        result_.moving.insert(&loop);
    // Innermost loops are cut up until no guard is left in them. Cutting others only multiplies the code.
    const bool is_cut_up = loop.body.size() > 1 && !has_inner_loops(loop) && !loop.marks.parallel &&
                           !result_.moving.contains(&loop) && !kernel_.is_on_device;
    const auto band = body.root()
                          .child(0)
                          .insert_partial_schedule(isl::multi_union_pw_aff(time))
                          .as<isl::schedule_node_band>();
    return (is_cut_up ? band.member_set_ast_loop_separate(0) : band.member_set_ast_loop_atomic(0)).schedule();
  }

  const Kernel& kernel_;
  const DataBounds& bounds_;
  Schedule result_;
  LoopPath path_;
  std::vector<Scanned> scanned_;
  std::vector<std::string> parameters_;  ///< Of the interior that is being built.
};

}  // namespace

Schedule schedule_of(const Kernel& kernel, const DataBounds& bounds) {
  return ScheduleBuilder(kernel, bounds).build();
}

}  // namespace floe
