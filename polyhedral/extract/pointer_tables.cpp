#include "polyhedral/extract/pointer_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

bool has(const std::vector<Expr>& members, const Expr& pointer) {
  return std::ranges::any_of(members, [&](const Expr& member) { return equal(member, pointer); });
}

bool is_read_only(const Type& type) {
  return type->is_const || (type->kind == TypeKind::Array && is_read_only(type->element));
}

bool leads_to_data(const Expr& pointer) {
  const Type& element = pointer->type->element;
  return element && element->kind != TypeKind::Void && element->kind != TypeKind::Other &&
         !element->is_volatile;
}

Variable table_variable(const std::vector<Expr>& members) {
  std::vector<std::string> names;
  Type element = members.front()->type->element;
  for (const Expr& member : members) {
    names.push_back(identifier_from(to_c(member)));
    if (is_read_only(element)) element = member->type->element;
  }
  return make_variable(fmt::format("{}", fmt::join(names, "_")),
                       array_of(with_const(pointer_to(element), true), integer(std::ssize(members))));
}

/// Whether it names only what exists on entry, and reads nothing that may not exist.
bool can_be_evaluated_on_entry(const Expr& pointer, const Stores& stores) {
  if (pointer->kind == ExprKind::Unary && pointer->text == "&") {
    const auto path = path_of(pointer->operands[0]);
    return path && path->pointer_steps() <= 1 && can_be_evaluated_on_entry(reference(path->root), stores) &&
           std::ranges::all_of(path->steps, [&](const PathStep& step) {
             return step.subscript && can_be_evaluated_on_entry(step.subscript, stores);
           });
  }
  if (const Variable& variable = pointer->variable)
    return variable->location.file && !stores.is_declared_inside(variable);
  const bool is_safe = pointer->kind == ExprKind::Integer || is_conversion(pointer) ||
                       (pointer->kind == ExprKind::Binary && pointer->text != "/" && pointer->text != "%");
  return is_safe && std::ranges::all_of(pointer->operands, [&](const Expr& operand) {
           return can_be_evaluated_on_entry(operand, stores);
         });
}

}  // namespace

Expr uncast_pointer(Expr pointer) {
  while (is_conversion(pointer) && pointer->type->element && pointer->operands[0]->type->element)
    pointer = pointer->operands[0];
  return pointer;
}

void PointerTables::join(const std::vector<Expr>& members) {
  std::vector<Expr> joined;
  std::erase_if(tables_, [&](const Table& table) {
    if (std::ranges::none_of(members, [&](const Expr& member) { return has(table.members, member); }))
      return false;
    joined.append_range(table.members);
    return true;
  });
  for (const Expr& member : members)
    if (!has(joined, member)) joined.push_back(member);
  tables_.push_back({table_variable(joined), joined});
}

const PointerTables::Table* PointerTables::table_of(const Expr& entry) const {
  if (entry->kind != ExprKind::Index) return nullptr;
  const auto table = std::ranges::find(tables_, entry->operands[0]->variable, &Table::variable);
  return table == tables_.end() ? nullptr : &*table;
}

Expr PointerTables::entry_of(const Expr& member) const {
  for (const Table& table : tables_)
    for (int k = 0; k < std::ssize(table.members); ++k)
      if (equal(table.members[k], member)) return subscript(reference(table.variable), integer(k));
  return nullptr;
}

/// An expression that has the resolved pointer's value on entry, or null.
Expr PointerTables::on_entry(const Expr& pointer, Stores& stores) const {
  if (!leads_to_data(pointer) || !stores.is_stable(pointer)) return nullptr;
  const Expr member = rewrite(pointer, [&](const Expr& part) {
    const Table* table = table_of(part);
    const auto row = table ? index_constant(part->operands[1]) : std::nullopt;
    return row && *row >= 0 && *row < std::ssize(table->members) ? table->members[*row] : part;
  });
  return can_be_evaluated_on_entry(member, stores) && root_variable(member) ? member : nullptr;
}

std::vector<Expr> PointerTables::entries_for(const std::vector<Expr>& pointers, Stores& stores) {
  std::vector<Expr> members;
  std::vector<Expr> entries;
  for (const Expr& given : pointers) {
    const Expr bare = uncast_pointer(given);
    if (!leads_to_data(given) || !same_type(given->type->element, pointers.front()->type->element)) return {};
    const Expr pointer = same_type(bare->type->element, given->type->element) ? bare : given;
    const Table* table = table_of(pointer);
    members.push_back(table ? table->members.front() : on_entry(pointer, stores));
    if (!members.back()) return {};
    entries.push_back(table ? pointer : entry_of(members.back()));
  }
  const auto is_with_first = [&](const Expr& entry) {
    return entry && table_of(entry) == table_of(entries.front());
  };
  if (std::ranges::all_of(entries, is_with_first)) return entries;
  join(members);
  throw StartAgain();
}

Expr PointerTables::with_choices_as_entries(const Expr& resolved, Stores& stores) {
  return rewrite(resolved, [&](const Expr& part) {
    if (part->kind != ExprKind::Conditional || !part->type->element) return part;
    const std::vector<Expr> entries = entries_for({part->operands[2], part->operands[1]}, stores);
    if (entries.empty()) return part;
    const auto row = [&](int k) { return convert(index_type(), entries[k]->operands[1]); };
    return subscript(entries[0]->operands[0], conditional(part->operands[0], row(1), row(0)));
  });
}

void PointerTables::declare_in(Kernel& kernel) const {
  for (const auto& [variable, members] : tables_) {
    const Type& entry = variable->type->element;
    std::vector<std::string> places;
    std::vector<Expr> values;
    for (const Expr& member : members) {
      places.push_back(fmt::format("${}", places.size()));
      const bool fits = is_read_only(entry->element) || !is_read_only(member->type->element);
      values.push_back(fits ? member : cast(with_const(entry, false), member));
    }
    kernel.parameters.push_back(
        {variable, verbatim(fmt::format("{{{}}}", fmt::join(places, ", ")), variable->type, values),
         all_parameters()});
  }
}

}  // namespace floe
