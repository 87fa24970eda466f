#include "polyhedral/extract/periodic.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "polyhedral/extract/control.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// More time levels than any scheme has.
constexpr std::size_t kLongestCycle = 12;

using Variables = std::set<Variable>;

bool is_pointer(const Variable& variable) { return variable->type->kind == TypeKind::Pointer; }

/// Nothing unless the statement only assigns to variables.
std::vector<Assignment> assignments_in(const Stmt& stmt) {
  if (stmt->kind == StmtKind::Declare) return {assignment_in(stmt)};
  if (stmt->kind != StmtKind::Expression) return {};
  std::vector<Assignment> all;
  for (const Expr& part : comma_parts(stmt->value))
    if (!all.emplace_back(assignment_in(evaluate(part))).target) return {};
  return all;
}

/// A copy of one of these pointers, or arithmetic on these integers.
bool is_within(const Assignment& assignment, const Variables& variables) {
  const auto& [target, value] = assignment;
  if (!variables.contains(target) || !value) return variables.contains(target);
  if (is_pointer(target)) return variables.contains(uncast_pointer(value)->variable);
  return !contains(value, [&](const Expr& part) {
    return !is_integer(part->type) || part->callee || is_store(part) ||
           (is_lvalue(part) && !variables.contains(part->variable));
  });
}

bool is_within(const Stmt& stmt, const Variables& variables) {
  const std::vector<Assignment> all = assignments_in(stmt);
  return !all.empty() && std::ranges::all_of(all, [&](const auto& one) { return is_within(one, variables); });
}

/// The largest part of `variables` that the body computes from that part alone.
Variables closed_part(const Stmt& body, Variables variables) {
  for (std::size_t size = 0; size != variables.size();) {
    size = variables.size();
    for (const Stmt& stmt : body->children)
      if (!is_within(stmt, variables))
        for (const Variable& variable : variables_set_in(stmt)) variables.erase(variable);
  }
  return variables;
}

/// Those that the body reads before it sets them, in the order of their assignments.
std::vector<Variable> carried_among(const Stmt& body, const Variables& variables) {
  Variables read;
  Variables set;
  std::vector<Variable> carried;
  const auto note_read = [&](const Expr& part) {
    if (!set.contains(part->variable)) read.insert(part->variable);
  };
  for (const Stmt& stmt : body->children) {
    if (!is_within(stmt, variables)) {
      visit_exprs(stmt, note_read);
      continue;
    }
    for (const auto& [target, value] : assignments_in(stmt)) {
      floe::visit(value, note_read);
      if (value && set.insert(target).second && read.contains(target)) carried.push_back(target);
    }
  }
  return carried;
}

/// The variables that the body's assignments connect with this one, which depend on nothing else.
Variables connected_to(const Variable& variable, const Stmt& body, const Variables& variables) {
  Variables found{variable};
  for (std::size_t size = 0; size != found.size();) {
    size = found.size();
    for (const Stmt& stmt : body->children) {
      const Variables set = variables_set_in(stmt);
      if (std::ranges::none_of(set, [&](const Variable& one) { return found.contains(one); })) continue;
      found.insert(set.begin(), set.end());
      visit_exprs(stmt, [&](const Expr& part) {
        if (variables.contains(part->variable)) found.insert(part->variable);
      });
    }
  }
  return found;
}

/// The value that an assignment gives its target, if `lookup` gives those of the variables.
Expr assigned_value(const Assignment& assignment, const ExprRewriter& lookup) {
  const Type type = with_const(assignment.target->type, false);
  if (!is_pointer(assignment.target)) return spelt_as(type, lookup(assignment.value));
  const Expr pointer = uncast_pointer(lookup(uncast_pointer(assignment.value)));
  return same_type(pointer->type->element, type->element) ? pointer : cast(type, pointer);
}

void run_once(const Stmt& body, const Variables& variables, Substitution& state) {
  for (const Stmt& stmt : body->children)
    if (is_within(stmt, variables))
      for (const Assignment& assignment : assignments_in(stmt))
        if (assignment.value)
          state[assignment.target] =
              assigned_value(assignment, [&](const Expr& expr) { return substitute(expr, state); });
}

/// The number that an expression without variables stands for, or null.
Expr folded(const Expr& expr, AffineReader& reader) {
  const auto value =
      expr && !contains(expr, is_lvalue) ? reader.value(expr, {{}, all_tuples(0)}) : std::nullopt;
  const auto number = value ? as_constant(*value) : std::nullopt;
  return number ? cast(expr->type, integer(*number)) : nullptr;
}

/// The variable's values, trip after trip, until all that it depends on is back where it started. A pointer's
/// value is the variable that first held it.
std::vector<Expr> orbit(const Variable& variable, const Stmt& body, const Variables& variables,
                        const Values& before, AffineReader& reader) {
  const Variables connected = connected_to(variable, body, variables);
  Substitution start;
  for (const Variable& carried : carried_among(body, connected))
    if (!(start[carried] =
              is_pointer(carried) ? reference(carried) : folded(before.value_of(carried), reader)))
      return {};
  std::vector<Expr> values;
  for (Substitution state = start; values.size() < kLongestCycle;) {
    values.push_back(state.at(variable));
    run_once(body, connected, state);
    bool is_back = true;
    for (const auto& [carried, first] : start) {
      if (!is_pointer(carried) && !(state[carried] = folded(state[carried], reader))) return {};
      is_back = is_back && equal(state[carried], first);
    }
    if (is_back) return values;
  }
  return {};
}

/// The pointers of an orbit as entries of a table; nothing if their values before the loop are not known.
std::vector<Expr> as_entries(std::vector<Expr> pointers, const Values& before, Stores& stores) {
  for (Expr& pointer : pointers)
    if (!(pointer = pointer->variable ? before.value_of(pointer->variable) : nullptr)) return {};
  return before.tables().entries_for(pointers, stores);
}

/// `values[trips % k]`, as one remainder if they count round from 0 to k - 1.
Expr cycled(const std::vector<Expr>& values, const Expr& trips) {
  const std::int64_t length = std::ssize(values);
  const auto number = [&](std::int64_t k) { return index_constant(subscript_index(values[k], false)); };
  for (std::int64_t step = 1; step < length && number(0); ++step) {
    bool counts = true;
    for (std::int64_t k = 0; k < length; ++k)
      counts = counts && number(k) == (*number(0) + k * step) % length;
    if (counts && *number(0) >= 0)
      return index_binary("%", index_add(index_multiply(integer(step), trips), *number(0)), integer(length));
  }
  Expr value = subscript_index(values.back(), false);
  for (std::int64_t k = length - 1; k-- > 0;)
    value = conditional(index_binary("==", index_binary("%", trips, integer(length)), integer(k)),
                        subscript_index(values[k], false), value);
  return value;
}

}  // namespace

PeriodicVariables::PeriodicVariables(const Stmt& body, const Values& before, AffineReader& reader,
                                     Stores& stores) {
  Variables variables = variables_set_in(body);
  std::erase_if(variables, [&](const Variable& variable) {
    return !(is_integer(variable->type) || is_pointer(variable)) || !stores.is_only_named(variable);
  });
  Variables needed;
  // One that has no cycle takes with it those that are computed from it.
  for (std::size_t size = variables.size() + 1; size != variables.size();) {
    variables = closed_part(body, variables);
    size = variables.size();
    cycles_.clear();
    needed.clear();
    for (const Variable& variable : carried_among(body, variables)) {
      std::vector<Expr> values = orbit(variable, body, variables, before, reader);
      if (is_pointer(variable) && !values.empty()) values = as_entries(values, before, stores);
      if (values.empty()) {
        variables.erase(variable);
        break;
      }
      cycles_.push_back({variable, values});
      needed.merge(connected_to(variable, body, variables));
    }
  }
  std::ranges::copy_if(body->children, std::back_inserter(statements_),
                       [&](const Stmt& stmt) { return is_within(stmt, needed); });
}

std::vector<Assignment> PeriodicVariables::carried_after(const Expr& trips) const {
  std::vector<Assignment> all;
  for (auto [variable, values] : cycles_) {
    const Expr table = is_pointer(variable) ? values.front()->operands[0] : nullptr;
    for (Expr& value : values) value = table ? value->operands[1] : value;
    const Expr index = cycled(values, trips);
    all.push_back({variable, table ? subscript(table, index) : in_source_type(variable->type, index)});
  }
  return all;
}

std::vector<Assignment> PeriodicVariables::temporaries_after(const Expr& trips) const {
  Substitution state;
  for (const auto& [variable, value] : carried_after(index_add(trips, -1))) state[variable] = value;
  const Stmt body = block(statements_);
  const Variables variables = variables_set_in(body);
  run_once(body, variables, state);
  for (const Cycle& cycle : cycles_) state.erase(cycle.variable);
  std::vector<Assignment> all;
  for (const Stmt& stmt : statements_) {
    for (const Assignment& assignment : assignments_in(stmt)) {
      const auto last = state.extract(assignment.target);
      if (last && stmt->kind != StmtKind::Declare) all.push_back({assignment.target, last.mapped()});
    }
  }
  return all;
}

bool PeriodicVariables::absorb(const Stmt& stmt, Values& values) const {
  if (!std::ranges::contains(statements_, stmt)) return false;
  const auto lookup = [&](const Expr& expr) { return values.with_counters(expr); };
  for (const Assignment& assignment : assignments_in(stmt))
    if (assignment.value) values.bind_counter(assignment.target, assigned_value(assignment, lookup));
  return true;
}

}  // namespace floe
