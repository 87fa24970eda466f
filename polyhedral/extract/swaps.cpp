#include "polyhedral/extract/swaps.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/control.h"
#include "polyhedral/extract/pointer_tables.h"

namespace floe {
namespace {

struct Copy {
  Expr target;
  Expr source;
};
using Copies = std::vector<Copy>;

/// A pointer that is a variable or a field, in the one spelling that its path gives; else null.
Expr named_pointer(const Expr& expr) {
  const auto path = expr->type->kind == TypeKind::Pointer ? path_of(expr) : std::nullopt;
  if (!path || expr->type->is_volatile || (!path->steps.empty() && path->steps.back().subscript))
    return nullptr;
  const bool is_fixed = std::ranges::all_of(path->steps, [](const PathStep& step) {
    return !step.base->is_union && (!step.subscript || index_constant(step.subscript) == 0);
  });
  return is_fixed ? path->lvalue() : nullptr;
}

/// Nothing if the statement does more than copy and declare such pointers.
std::optional<Copies> copies_in(const Stmt& stmt) {
  if (stmt->kind != StmtKind::Expression && stmt->kind != StmtKind::Declare) return std::nullopt;
  Copies copies;
  const Expr all =
      stmt->variable && stmt->value ? assign("=", reference(stmt->variable), stmt->value) : stmt->value;
  for (const Expr& part : comma_parts(all)) {
    if (part->kind != ExprKind::Assign || part->text != "=") return std::nullopt;
    copies.push_back({named_pointer(part->operands[0]), named_pointer(uncast_pointer(part->operands[1]))});
    if (!copies.back().target || !copies.back().source) return std::nullopt;
  }
  return copies;
}

/// The sequences of copies that nothing comes between.
std::vector<Copies> runs_of_copies(const Stmt& region) {
  std::vector<Copies> runs;
  visit_stmts(region, [&](const Stmt& stmt) {
    if (stmt->kind == StmtKind::For && stmt->value) {
      runs.emplace_back();
      for (const Expr& part : comma_parts(stmt->value)) {
        const auto copies = copies_in(evaluate(part));
        copies ? runs.back().push_back(copies->front()) : runs.push_back({});
      }
    }
    if (stmt->kind != StmtKind::Block) return;
    runs.emplace_back();
    for (const Stmt& child : stmt->children) {
      if (const auto copies = copies_in(child))
        runs.back().insert(runs.back().end(), copies->begin(), copies->end());
      else
        runs.emplace_back();
    }
  });
  return runs;
}

/// The pointer whose value before the run this one has after it.
Expr origin(const Copies& run, Expr pointer) {
  for (auto copy = run.rbegin(); copy != run.rend(); ++copy)
    if (equal(copy->target, pointer)) pointer = copy->source;
  return pointer;
}

/// The pointer, its origin, that one's origin and so on, if they lead back to it.
Swapped cycle_from(const Copies& run, const Expr& pointer) {
  Swapped cycle{pointer};
  while (cycle.size() <= run.size()) {
    const Expr next = origin(run, cycle.back());
    if (equal(next, pointer)) return cycle.size() > 1 ? cycle : Swapped{};
    cycle.push_back(next);
  }
  return {};
}

void add_cycle(std::vector<Swapped>& groups, const Swapped& cycle) {
  Swapped joined;
  for (const Expr& pointer : cycle) {
    if (const Swapped* group = group_of(groups, pointer)) {
      joined.insert(joined.end(), group->begin(), group->end());
      groups.erase(groups.begin() + (group - groups.data()));
    } else if (!group_of({joined}, pointer)) {
      joined.push_back(pointer);
    }
  }
  groups.push_back(joined);
}

}  // namespace

const Swapped* group_of(const std::vector<Swapped>& groups, const Expr& pointer) {
  const auto found = std::ranges::find_if(groups, [&](const Swapped& group) {
    return std::ranges::any_of(group, [&](const Expr& member) { return equal(member, pointer); });
  });
  return found == groups.end() ? nullptr : &*found;
}

std::vector<Swapped> find_swapped_pointers(const Stmt& region) {
  std::vector<Swapped> groups;
  std::vector<Expr> swaps;  // The target of each copy that is part of an exchange.
  for (const Copies& run : runs_of_copies(region)) {
    for (const Copy& copy : run) {
      const Swapped cycle = cycle_from(run, copy.target);
      if (cycle.empty()) continue;
      swaps.push_back(copy.target);
      add_cycle(groups, cycle);
    }
  }
  const std::vector<Path> stores = stores_in(region);
  const Stores facts(region);
  std::erase_if(groups, [&](const Swapped& group) {
    return std::ranges::any_of(group, [&](const Expr& member) {
      const Path path = path_of(member).value_or(Path{});
      const auto changes_it = [&](const Path& store) { return may_overlap(store, path); };
      const auto is_it = [&](const Expr& target) { return equal(target, member); };
      return facts.is_declared_inside(path.root) ||
             !same_type(member->type->element, group.front()->type->element) ||
             std::ranges::count_if(stores, changes_it) != std::ranges::count_if(swaps, is_it);
    });
  });
  return groups;
}

}  // namespace floe
