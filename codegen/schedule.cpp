#include "codegen/schedule.h"

#include <algorithm>

#include "polyhedral/isl.h"

namespace floe {
namespace {

isl::schedule marked(const isl::schedule& tree, const std::string& name) {
  return tree.root().child(0).insert_mark(name).schedule();
}

/// Whether some statement's range in the last loop depends on the value of the loop at `outer`.
bool moves_with(const LoopPath& path, int outer) {
  const int count = static_cast<int>(path.size());
  const auto freed = [](const isl::set& set, int position) {
    return isl::manage(isl_set_eliminate(set.copy(), isl_dim_set, position, 1));
  };
  bool moves = false;
  for_each_statement(path.back()->body, [&](const Statement& statement) {
    const isl::set values = loop_values(statement, count).range();
    moves = moves || !freed(values, outer).intersect(freed(values, count - 1)).is_subset(values);
  });
  return moves;
}

class ScheduleBuilder {
 public:
  explicit ScheduleBuilder(const Kernel& kernel) : kernel_(kernel) {}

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

  static std::string name_of(std::size_t statement) { return "S" + std::to_string(statement); }

  /// One trip stands for all of a pinned loop's.
  std::optional<isl::schedule> leaf(const Statement& statement) {
    isl::set domain = statement.domain;
    for (std::size_t depth = 0; depth < path_.size(); ++depth)
      if (path_[depth]->is_pinned)
        domain = domain.intersect(statement.transform[depth].eq_set(constant_function(rank_of(domain), 0)));
    const bool does_nothing = statement.body->kind == StmtKind::Block && statement.body->children.empty();
    if (does_nothing || domain.intersect_params(kernel_.context).is_empty()) return std::nullopt;
    const std::string name = name_of(result_.statements.size());
    result_.statements.push_back(&statement);
    return isl::schedule::from_domain(isl::manage(isl_set_set_tuple_name(domain.release(), name.c_str())));
  }

  std::optional<isl::schedule> loop(const Loop& loop) {
    const std::string number = std::to_string(result_.loops.size());
    const std::size_t first = result_.statements.size();
    result_.loops.push_back(&loop);
    path_.push_back(&loop);
    auto tree = sequence(loop.body);
    if (tree) tree = marked(*tree, "B" + number);
    if (tree && !loop.is_pinned && !loop.role) tree = marked(banded(*tree, first), "L" + number);
    path_.pop_back();
    return tree;
  }

  isl::schedule banded(const isl::schedule& body, std::size_t first_statement) {
    const Loop& loop = *path_.back();
    isl::union_pw_aff time = isl::manage(isl_union_pw_aff_empty_ctx(isl_context().get()));
    for (std::size_t k = first_statement; k < result_.statements.size(); ++k) {
      const isl::pw_aff& value = result_.statements[k]->transform[path_.size() - 1];
      const isl::pw_aff own = loop.is_descending ? value.neg() : value;
      time = time.union_add(isl::manage(
          isl_pw_aff_set_tuple_id(own.copy(), isl_dim_in, isl::id(isl_context(), name_of(k)).release())));
    }
    for (std::size_t outer = 0; outer + 1 < path_.size(); ++outer)
      if (runs_in_lockstep(*path_[outer]) && moves_with(path_, static_cast<int>(outer)))
        result_.moving.insert(&loop);
    // Innermost loops are cut up until no guard is left in them. Cutting others only multiplies the code.
    const bool is_cut_up = loop.body.size() > 1 && !has_inner_loops(loop) && !loop.marks.parallel &&
                           !result_.moving.contains(&loop);
    const auto band = body.root()
                          .child(0)
                          .insert_partial_schedule(isl::multi_union_pw_aff(time))
                          .as<isl::schedule_node_band>();
    return (is_cut_up ? band.member_set_ast_loop_separate(0) : band.member_set_ast_loop_atomic(0)).schedule();
  }

  const Kernel& kernel_;
  Schedule result_;
  LoopPath path_;
};

}  // namespace

Schedule schedule_of(const Kernel& kernel) { return ScheduleBuilder(kernel).build(); }

}  // namespace floe
