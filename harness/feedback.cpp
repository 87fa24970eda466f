#include "harness/feedback.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/nest.h"

namespace floe::harness {
namespace {

/// That of the outermost loop that changes the row.
std::size_t row_depth(const Site& row) {
  const std::vector<Variable>& counters = row.statement->counters;
  return std::ranges::find_if(counters, [&](const Variable& one) { return mentions(row.index, one); }) -
         counters.begin();
}

bool is_inside(const Statement& statement, const Variable& counter) {
  return std::ranges::contains(statement.counters, counter);
}

LoopPath loops_around(const Statement& statement, const Kernel& kernel) {
  const std::vector<Placement> places = placements(kernel.body);
  return std::ranges::find(places, &statement, &Placement::statement)->loops;
}

bool rows_descend(const Site& row, const Kernel& kernel) {
  const std::size_t depth = row_depth(row);
  const auto is_reversed = [&](const Term& term) {
    return term.atom->variable == row.statement->counters[depth] && term.factor < 0;
  };
  return loops_around(*row.statement, kernel)[depth]->is_descending !=
         std::ranges::any_of(terms_of(row.index, *row.statement).value().counters, is_reversed);
}

/// Visits every node of every statement, with its lvalues spelt out.
void visit_nodes(const Kernel& kernel, const std::function<void(const Expr&, const Statement&)>& visitor) {
  for_each_statement(kernel.body, [&](const Statement& statement) {
    const Stmt body = map_exprs(statement.body, [&](const Expr& expr) { return spelt_out(expr, statement); });
    visit_exprs(body, [&](const Expr& node) { visitor(node, statement); });
  });
}

/// As `col[j] == i` does.
bool compares_with_row(const Kernel& kernel, const RowLoop& loop) {
  bool is_found = false;
  visit_nodes(kernel, [&](const Expr& node, const Statement& statement) {
    if (!is_comparison(node) || !is_inside(statement, loop.counter)) return;
    const auto is_row = [&](const Expr& side) { return distance_between(side, loop.row.index).has_value(); };
    const auto is_data = [&](const Expr& side) {
      return is_integer(side->type) && contains(side, [&](const Expr& part) {
               return is_lvalue(part) && !std::ranges::contains(statement.counters, part->variable) &&
                      !std::ranges::contains(kernel.parameters, part->variable, &Parameter::variable);
             });
    };
    is_found |= std::ranges::any_of(node->operands, is_row) && std::ranges::any_of(node->operands, is_data);
  });
  return is_found;
}

/// The floating lvalues that the region divides by, and those that it copies to them.
std::set<std::string> divisors_in(const Kernel& kernel) {
  std::set<std::string> divisors;
  const auto path_in = [](const Expr& expr) {
    return path_of(unconverted(expr)).value_or(LvaluePath()).path;
  };
  visit_nodes(kernel, [&](const Expr& node, const Statement&) {
    if ((node->text == "/" || node->text == "/=") && node->type->kind == TypeKind::Floating)
      divisors.insert(path_in(node->operands[1]));
  });
  divisors.erase("");
  visit_nodes(kernel, [&](const Expr& node, const Statement&) {
    if (node->kind == ExprKind::Assign && node->text == "=" && divisors.contains(path_in(node->operands[0])))
      divisors.insert(path_in(node->operands[1]));
  });
  return divisors;
}

/// Whether it divides by a scalar that it computes, as Krylov methods do.
bool divides_by_result(const Kernel& kernel, const std::set<std::string>& divisors) {
  bool is_found = false;
  visit_nodes(kernel, [&](const Expr& node, const Statement&) {
    const Variable target = is_store(node) ? node->operands[0]->variable : nullptr;
    is_found |= target && divisors.contains(target->name);
  });
  return is_found;
}

class FeedbackFinder {
 public:
  FeedbackFinder(const Kernel& kernel, const SparseStructure& structure, const std::vector<Use>& uses)
      : kernel_(kernel), structure_(structure), uses_(uses), feedback_(structure.feedback) {}

  Feedback find(const std::vector<Use>& gathers) {
    Form& form = feedback_.form;
    for (const RowLoop& loop : structure_.loops) {
      for (const Use& gather : gathers)
        if (is_inside(*gather.statement, loop.counter)) follow(gather, loop.row);
      if (form.diagonal == Diagonal::Optional && !gathers.empty() && compares_with_row(kernel_, loop))
        form.diagonal = Diagonal::Between;
    }
    feedback_.divisors = divisors_in(kernel_);
    form.is_symmetric = feedback_.is_iterated && !feedback_.is_in_place &&
                        (feedback_.awaits_convergence || divides_by_result(kernel_, feedback_.divisors));
    if (form.diagonal == Diagonal::Optional && (form.is_symmetric || feedback_.awaits_convergence))
      form.diagonal = Diagonal::Between;
    form.is_dominant = feedback_.is_in_place || feedback_.is_iterated || form.diagonal != Diagonal::Optional;
    // A kernel that looks for the diagonal, or sweeps more than once, is prepared for both sides of it.
    if (directions_.size() == 1 && !feedback_.is_iterated && form.diagonal != Diagonal::Between)
      form.triangle = feedback_.earlier;
    return feedback_;
  }

 private:
  void follow(const Use& gather, const Site& row) {
    const auto is_used = [&](const Variable& counter, bool Access::* how) {
      return std::ranges::any_of(uses_, [&](const Use& use) {
        return use.path.path == gather.path.path && use.access->*how && is_inside(*use.statement, counter);
      });
    };
    const std::vector<Variable>& counters = row.statement->counters;
    const std::size_t depth = row_depth(row);
    if (is_used(counters[depth], &Access::writes) && is_used(counters[depth], &Access::is_affine)) {
      feedback_.is_in_place = true;
      feedback_.earlier =
          rows_descend(row, kernel_) != gather.access->writes ? Triangle::Upper : Triangle::Lower;
      directions_.insert(feedback_.earlier);
    }
    if (depth == 0 || !is_used(counters.front(), &Access::writes)) return;
    feedback_.is_iterated = true;
    feedback_.awaits_convergence |= loops_around(*row.statement, kernel_).front()->is_pinned;
  }

  const Kernel& kernel_;
  const SparseStructure& structure_;
  const std::vector<Use>& uses_;
  Feedback feedback_;
  std::set<Triangle> directions_;
};

}  // namespace

bool is_in_row_loop(const Statement& statement, const Site& row) {
  return is_inside(statement, row.statement->counters[row_depth(row)]);
}

Feedback find_feedback(const Kernel& kernel, const SparseStructure& structure, const std::vector<Use>& uses,
                       const std::vector<Use>& gathers) {
  return FeedbackFinder(kernel, structure, uses).find(gathers);
}

}  // namespace floe::harness
