#include "harness/work.h"

#include <algorithm>
#include <cmath>

#include "ast/rewrite.h"
#include "polyhedral/isl.h"
#include "polyhedral/nest.h"

namespace floe::harness {
namespace {

constexpr std::int64_t kTripsOfPinnedLoop = 8;

bool is_floating_operation(const Expr& expr) {
  if (!expr->type || expr->type->kind != TypeKind::Floating) return false;
  if (expr->kind == ExprKind::Binary) return expr->text != ",";
  if (expr->kind == ExprKind::Assign) return expr->text != "=";
  return expr->kind == ExprKind::Call;
}

/// Those of the node itself; a helper counts as its body.
int operations_of(const Expr& expr) {
  if (expr->kind != ExprKind::Call || !expr->callee->body) return is_floating_operation(expr) ? 1 : 0;
  int operations = 0;
  visit(expr->callee->body, [&](const Expr& node) { operations += operations_of(node); });
  return operations;
}

bool has_loop(const Stmt& body) {
  return contains_stmt(
      body, [](const Stmt& stmt) { return stmt->kind == StmtKind::For || stmt->kind == StmtKind::DoWhile; });
}

/// 0 if the matrices do not decide them.
double cells_reached(const Array& array, const SparseData& sparse) {
  double cells = 1;
  for (const Subscript& subscript : path_of(array->element).value_or(LvaluePath()).subscripts) {
    const auto reach = sparse.reaches.find(subscript.path);
    cells *= reach == sparse.reaches.end() ? 0 : static_cast<double>(reach->second.length());
  }
  return cells;
}

}  // namespace

double count_instances(const Subject& subject, const Values& values) {
  double instances = 0;
  for_each_statement(subject.original->body, [&](const Statement& statement) {
    instances +=
        count_points(clipped(instantiate(statement.domain, values), kTripsOfPinnedLoop), Accuracy::Rough);
  });
  return instances;
}

double count_operations(const Subject& subject, const Values& values, const SparseData& sparse) {
  double total = 0;
  bool is_known = true;
  for_each_statement(subject.original->body, [&](const Statement& statement) {
    int operations = 0;
    visit_exprs(statement.body, [&](const Expr& expr) { operations += operations_of(expr); });
    if (operations == 0) return;
    isl::set instances = instantiate(statement.domain, values);
    double trips = 1;
    for (int d = rank_of(instances); d-- > 0;) {
      if (!sparse.trips_in_row.contains(statement.counters[d])) continue;
      trips *= sparse.trips_in_row.at(statement.counters[d]);
      instances = isl::manage(isl_set_project_out(instances.release(), isl_dim_set, d, 1));
    }
    is_known = is_known && is_bounded(instances) && !has_loop(statement.body);
    if (is_known) total += operations * trips * count_points(instances, Accuracy::Fine);
  });
  return is_known ? std::round(total) : 0;
}

double count_bytes(const Subject& subject, const Values& values, const SparseData& sparse) {
  double total = 0;
  for (const Footprint& footprint : subject.footprints) {
    if (footprint.array->rank() == 0) continue;
    const isl::set cells =
        instantiate(sparse.sizes.empty() ? footprint.all : footprint.beyond_matrices, values);
    if (!is_bounded(cells)) return 0;
    const double gathered = is_bounded(footprint.all) ? 0 : cells_reached(footprint.array, sparse);
    total += std::max(count_points(cells, Accuracy::Fine), gathered) *
             static_cast<double>(footprint.array->element->type->bytes);
  }
  return total;
}

}  // namespace floe::harness
