#include "codegen/cuda/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "codegen/cuda/dialect.h"
#include "polyhedral/extract/path.h"
#include "polyhedral/footprint.h"
#include "polyhedral/isl.h"
#include "polyhedral/overlap.h"

namespace floe::cuda {
namespace {

/// The part of an lvalue that follows its last pointer, or is its variable.
Expr outermost_object(Expr lvalue) {
  while (!lvalue->operands.empty() && lvalue->operands[0]->type->kind != TypeKind::Pointer)
    lvalue = lvalue->operands[0];
  return lvalue;
}

const Parameter* table_behind(const Kernel& kernel, const Expr& element) {
  const Expr object = outermost_object(element);
  if (object->operands.empty() || object->operands[0]->kind != ExprKind::Index) return nullptr;
  const auto table =
      std::ranges::find(kernel.parameters, object->operands[0]->operands[0]->variable, &Parameter::variable);
  return table == kernel.parameters.end() ? nullptr : &*table;
}

[[noreturn]] void refuse_element(const Expr& lvalue, const std::string& reason) {
  throw Refusal(fmt::format("{} cannot be moved to a GPU: {}", to_c(lvalue), reason), lvalue->location);
}

}  // namespace

Expr origin_of(const Expr& element) {
  if (element->operands.empty()) return element;
  const Expr& whole = element->operands[0];
  const Expr base = whole->type->kind == TypeKind::Pointer ? whole : origin_of(whole);
  return element->kind == ExprKind::Member ? with_operands(element, {base}) : subscript(base, integer(0));
}

std::vector<Expr> behind_each_member(const Kernel& kernel, const Expr& element) {
  const Parameter* table = table_behind(kernel, element);
  std::vector<Expr> elements;
  for (const Expr& member : table ? table->definition->operands : std::vector<Expr>{}) {
    const Expr entry = outermost_object(element)->operands[0];
    elements.push_back(
        rewrite(element, [&](const Expr& part) { return equal(part, entry) ? member : part; }));
  }
  return elements;
}

Array rows_behind(const Kernel& kernel, const Expr& origin) {
  const auto found = std::ranges::find_if(kernel.arrays, [&](const Array& array) {
    const Expr& element = array->element;
    return array->row_rank == 1 && array->rank() == 2 && element->kind == ExprKind::Index &&
           element->operands[0]->kind == ExprKind::Index && !table_behind(kernel, element) &&
           equal(origin_of(element->operands[0]), origin);
  });
  return found == kernel.arrays.end() ? nullptr : *found;
}

Arguments::Arguments(const DeviceModel& model) : model_(model) {
  for_each_statement(model.kernel.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses)
      if (access.writes && access.array->has_storage()) changed_.insert(access.array->root);
  });
  for (const Variable& parameter : model.kernel.region->function.parameters) {
    Expr value = reference(parameter);
    while (value->type->element && value->type->kind != TypeKind::Vector)
      value = subscript(value, integer(0));
    const bool is_flat = is_arithmetic(value->type) && value->type->bytes <= 8 &&
                         outermost_object(value)->operands.size() == 2 &&
                         outermost_object(value)->operands[0]->variable;
    const Expr entry = parameter->type->element ? subscript(reference(parameter), integer(0)) : nullptr;
    if (entry && rows_behind(model.kernel, entry)) std::ignore = pointer(entry, false);
    if (is_flat && !parameter->name.empty()) std::ignore = pointer(value, false);
    if (is_arithmetic(parameter->type) && parameter->type->bytes <= 8 && !parameter->name.empty() &&
        !changed_.contains(parameter))
      std::ignore = by_value(value, parameter->name);
  }
}

Stmt Arguments::relocated(const Stmt& code, const std::set<Variable>& own) {
  local_ = own;
  visit_stmts(code, [&](const Stmt& stmt) { local_.insert(stmt->variable); });
  local_.erase(nullptr);
  return map_exprs(code, [&](const Expr& expr) {
    try {
      return relocated(expr, false);
    } catch (Refusal& refusal) {
      if (!refusal.location.file) refusal.location = expr->location;
      throw;
    }
  });
}

Expr Arguments::relocated(const Expr& expr, bool is_target) {
  if (is_named_constant(expr, *model_.kernel.region))
    return by_value(expr, identifier_from(expr->text) + "_value");
  if (is_lvalue(expr) && !local_.contains(root_variable(expr))) {
    if (expr->type->kind == TypeKind::Pointer)
      refuse_element(expr,
                     "pointers can only change in a swap of variables that the function no longer needs "
                     "afterwards, in a loop that sizes end");
    if (!is_arithmetic(expr->type) || is_bit_field(expr))
      refuse_element(expr, "only integers, float and double can be, and no bit fields");
    const auto is_its = [&](const Array& scratch) { return scratch->root == expr->variable; };
    if (expr->variable && !changed_.contains(expr->variable) && std::ranges::none_of(model_.scratch, is_its))
      return by_value(expr, expr->variable->name);
    return element(expr, is_target);
  }
  std::vector<Expr> operands = expr->operands;
  const bool may_store = is_store(expr) || (expr->kind == ExprKind::Unary && expr->text == "&");
  for (Expr& operand : operands) operand = relocated(operand, may_store && &operand == operands.data());
  return with_operands(expr, std::move(operands));
}

Expr Arguments::element(const Expr& lvalue, bool is_target) {
  if (lvalue->kind == ExprKind::Index && rows_behind(model_.kernel, origin_of(lvalue->operands[0])) &&
      lvalue->operands[0]->kind == ExprKind::Index)
    return subscript(element(lvalue->operands[0], is_target), relocated(lvalue->operands[1], false));
  const std::vector<Expr> members = behind_each_member(model_.kernel, lvalue);
  Expr base = pointer(members.empty() ? lvalue : members.back(), is_target);
  for (int k = static_cast<int>(members.size()) - 2; k >= 0; --k) {
    const Expr turn = relocated(outermost_object(lvalue)->operands[0]->operands[1], false);
    base = conditional(index_binary("==", turn, integer(k)), pointer(members[k], is_target), base);
  }
  return subscript(base, offset_of(lvalue, lvalue->type));
}

/// In elements of the type `unit`, from the origin. By Horner's rule, as a flat array's subscript is written.
Expr Arguments::offset_of(const Expr& lvalue, const Type& unit) {
  std::vector<Expr> parts;
  for (Expr part = lvalue; !part->operands.empty(); part = part->operands[0]) {
    if (part->kind == ExprKind::Index) parts.push_back(part);
    if (part->operands[0]->type->kind == TypeKind::Pointer) break;
  }
  Expr total = integer(0);
  Expr run = integer(0);  // Of the subscripts since the last member.
  for (const Expr& part : parts | std::views::reverse) {
    run = index_add(run, relocated(part->operands[1], false));
    if (part->type->kind == TypeKind::Array) {
      run = index_multiply(run, units_in(part, part->type->element));
    } else {
      total = index_add(total, index_multiply(run, units_in(part, unit)));
      run = integer(0);
    }
  }
  return total;
}

/// An extent may have changed since its array was declared, and then only `sizeof` still knows it.
Expr Arguments::units_in(const Expr& part, const Type& unit) {
  const Type& type = part->type;
  if (type->kind != TypeKind::Array) {
    if (type->bytes % unit->bytes != 0) refuse_element(part, "its members are not aligned");
    return integer(type->bytes / unit->bytes);
  }
  const Expr extent = unconverted(type->extent);
  const Region& region = *model_.kernel.region;
  if (extent->kind == ExprKind::Integer && !is_named_constant(extent, region)) return integer(extent->value);
  if (std::ranges::contains(model_.scratch, root_variable(part), &ArrayNode::root))
    return relocated(type->extent, false);
  const auto may_change = [&](const Expr& own) {
    if (!own->variable) return own->kind != ExprKind::Integer && !is_binary(own, {"+", "-", "*"});
    return !std::ranges::contains(region.function.parameters, own->variable) || own->variable->is_addressed ||
           changed_.contains(own->variable) || region.changed_before.contains(own->variable);
  };
  if (!contains(extent, may_change)) return relocated(extent, false);
  const Expr length =
      verbatim("(long)(sizeof($0) / sizeof($0[0]))", integer_type(8, true), {origin_of(part)});
  return by_value(length, root_variable(part)->name + "_row");
}

Expr Arguments::by_value(const Expr& value, const std::string& name) {
  const auto is_same = [&](const Argument& known) {
    return !known.is_pointer() && equal(known.source, value);
  };
  if (const auto known = std::ranges::find_if(arguments_, is_same); known != arguments_.end())
    return reference(known->variable);
  const Type type = cuda_type(with_const(value->type, false), value->location);
  return reference(arguments_.emplace_back(Argument{make_variable(name, type), value}).variable);
}

Expr Arguments::pointer(const Expr& lvalue, bool is_target) {
  const Expr origin = origin_of(lvalue);
  const auto is_local = [&](const Expr& part) { return local_.contains(part->variable); };
  if (contains(origin, is_local))
    refuse_element(lvalue, "of rows behind pointers, only those of the form a[i][j] can be");
  auto argument = std::ranges::find_if(
      arguments_, [&](const Argument& known) { return known.is_pointer() && equal(known.source, origin); });
  if (argument == arguments_.end()) {
    std::string name = to_c(origin);
    for (std::size_t zero = 0; (zero = name.find("[0]")) != std::string::npos;) name.erase(zero, 3);
    const Type type = pointer_to(cuda_type(origin->type, lvalue->location));
    const bool is_scratch = std::ranges::contains(model_.scratch, root_variable(origin), &ArrayNode::root);
    argument = arguments_.insert(argument, {make_variable(identifier_from(name), type), origin, false,
                                            is_scratch, constant_cells(origin)});
  }
  argument->is_written |= is_target;
  return reference(argument->variable);
}

std::int64_t Arguments::constant_cells(const Expr& origin) {
  const Kernel& kernel = model_.kernel;
  const auto chosen = std::ranges::find_if(
      kernel.constant_arrays, [&](const Array& array) { return equal(origin_of(array->element), origin); });
  if (chosen == kernel.constant_arrays.end()) return 0;
  const Array& array = *chosen;
  const isl::set cells = source_footprint(kernel, array).intersect_params(kernel.context);
  const isl::set always = cells.project_out_all_params();
  const auto offset_at = [&](const isl::set& cell) {
    Expr element = array->element;
    for (int k = 0; k < array->rank(); ++k)
      element = substitute_index(element, array->subscripts[k], integer(cell.dim_max_val(k).num_si()));
    return index_constant(offset_of(element, element->type));
  };
  if (has_declared_size(array) && array->root->type->bytes > 0 && array->element->kind == ExprKind::Index)
    return array->root->type->bytes / origin->type->bytes;
  const bool is_fixed =
      !always.is_empty() && is_bounded(always) && always.intersect_params(cells.params()).is_subset(cells);
  const auto last = is_fixed && offset_at(always.lexmin()) == 0 ? offset_at(always.lexmax()) : std::nullopt;
  if (!last)
    refuse_element(origin, "constant memory needs the same elements, from the first on, at every size");
  return *last + 1;
}

std::vector<Argument> Arguments::all() const { return arguments_; }

Variable Arguments::passed(const Variable& variable) const {
  const auto found = std::ranges::find_if(arguments_, [&](const Argument& known) {
    return !known.is_pointer() && known.source->variable == variable;
  });
  return found == arguments_.end() ? nullptr : found->variable;
}

}  // namespace floe::cuda
