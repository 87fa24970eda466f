#include "harness/subject.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "polyhedral/footprint.h"
#include "polyhedral/isl.h"
#include "polyhedral/rows_apart.h"

namespace floe::harness {
namespace {

/// Variables in the order in which they were first added, which unlike that of their addresses is repeatable.
using Variables = std::vector<Variable>;

void add_variables_of(const Expr& expr, Variables& variables);

/// Adds those that its type's extents name before the variable itself.
void add_variable(const Variable& variable, Variables& variables) {
  if (std::ranges::contains(variables, variable)) return;
  for (Type type = variable->type; type; type = type->element) add_variables_of(type->extent, variables);
  variables.push_back(variable);
}

void add_variables_of(const Expr& expr, Variables& variables) {
  visit(expr, [&](const Expr& node) {
    if (node->kind == ExprKind::Variable) add_variable(node->variable, variables);
  });
}

std::set<Variable> declared_in(const Stmt& body) {
  std::set<Variable> declared;
  visit_stmts(body, [&](const Stmt& stmt) {
    if (stmt->kind == StmtKind::Declare) declared.insert(stmt->variable);
  });
  return declared;
}

Scope scope_of(const Variable& variable, const Region& region) {
  if (variable->storage == Storage::Parameter) return Scope::Parameter;
  const Location& place = variable->location;
  const bool is_in_function = place.file == region.location.file &&
                              place.offset > region.function.location.offset &&
                              place.offset < region.location.offset;
  return variable->storage == Storage::Local || is_in_function ? Scope::Function : Scope::File;
}

bool is_constant(const Type& type) {
  return type->is_const || (type->kind == TypeKind::Array && is_constant(type->element));
}

bool is_stream(const Type& type) {
  return type->kind == TypeKind::Pointer &&
         (type->element->name == "FILE" || type->element->name == "struct _IO_FILE");
}

/// The program's own value must stay: the driver cannot or should not replace it.
bool is_fixed_global(const Variable& variable, const Region& region) {
  return scope_of(variable, region) == Scope::File &&
         (is_constant(variable->type) || is_stream(variable->type));
}

bool can_allocate(const Type& pointee) {
  if (pointee->kind == TypeKind::Record) return !pointee->fields.empty();
  return pointee->kind != TypeKind::Other || pointee->bytes > 0;
}

CellKind kind_of(const Type& type) {
  switch (type->kind) {
    case TypeKind::Bool:
      return CellKind::Bool;
    case TypeKind::Integer:
      if (type->bytes > 8) return CellKind::Opaque;
      return type->is_signed ? CellKind::Signed : CellKind::Unsigned;
    case TypeKind::Floating:
      return type->bytes >= 4 ? CellKind::Floating : CellKind::Opaque;
    case TypeKind::Pointer:
      if (is_stream(type)) return CellKind::Stream;
      return can_allocate(type->element) ? CellKind::Pointer : CellKind::Opaque;
    default:
      return type->name.contains("omplex") ? CellKind::Complex : CellKind::Opaque;
  }
}

Cells part_of(Cells whole, const std::string& field, const Type& type) {
  whole.steps.push_back({whole.type, field, whole.path() + (field.empty() ? "[]" : "." + field)});
  whole.type = type;
  return whole;
}

void add_cells(Cells cells, Input& input);

void add_fields(const Cells& record, const Type& type, Input& input) {
  for (const Field& field : type->fields) {
    if (field.is_bit_field) continue;
    if (field.name.empty()) {
      add_fields(record, field.type, input);
    } else {
      add_cells(part_of(record, field.name, field.type), input);
    }
  }
}

/// A bit-field has no address, so it is compared as part of its record, where that can be done exactly.
bool is_compared_whole(const Type& record) {
  return std::ranges::any_of(record->fields, &Field::is_bit_field) &&
         std::ranges::all_of(record->fields, [](const Field& field) {
           return is_integer(field.type) || field.type->kind == TypeKind::Bool;
         });
}

void add_cells(Cells cells, Input& input) {
  const Type type = cells.type;
  if (type->kind == TypeKind::Array) {
    add_cells(part_of(cells, "", type->element), input);
  } else if (type->kind == TypeKind::Record) {
    add_fields(cells, type, input);
    cells.kind = CellKind::Opaque;
    if (is_compared_whole(type)) input.cells.push_back(cells);
  } else if (type->kind != TypeKind::Pointer || input.scope < Scope::Region) {
    cells.kind = kind_of(type);
    input.cells.push_back(cells);
    cells.is_compared = true;
    if (cells.kind == CellKind::Pointer) add_cells(part_of(cells, "", type->element), input);
  }
}

bool is_dead(const Cells& cells, const Kernel& kernel) {
  return std::ranges::any_of(kernel.arrays, [&](const Array& array) {
    if (array->is_live_after || !array->element) return false;
    const auto path = path_of(array->element);
    return path && path->path == cells.path();
  });
}

Input make_input(const Variable& variable, Scope scope, const Kernel& kernel) {
  Input input{.variable = variable, .scope = scope};
  const bool outlives_call =
      variable->storage == Storage::Static || variable->storage == Storage::ThreadLocal;
  const bool is_live = outlives_call || scope == Scope::Result || variable->is_addressed ||
                       kernel.region->live_after.contains(variable);
  add_cells({.root = variable->name, .type = variable->type, .is_compared = is_live}, input);
  for (Cells& cells : input.cells) cells.is_compared = cells.is_compared && !is_dead(cells, kernel);
  return input;
}

/// The variables that the region declares and later code reads, if their types can be spelt outside it.
Variables results_declared_in(const Region& region, const std::set<Variable>& declared) {
  Variables results;
  for (const Stmt& stmt : region.body->children) {
    if (stmt->kind != StmtKind::Declare || !region.live_after.contains(stmt->variable)) continue;
    Variables needed;
    add_variable(stmt->variable, needed);
    const auto inside =
        std::ranges::count_if(needed, [&](const Variable& v) { return declared.contains(v); });
    if (inside == 1) results.push_back(stmt->variable);
  }
  return results;
}

std::vector<Input> find_inputs(const Kernel& kernel) {
  const Region& region = *kernel.region;
  const std::set<Variable> declared = declared_in(region.body);
  const Variables results = results_declared_in(region, declared);
  Variables variables;
  for (const Variable& parameter : region.function.parameters) add_variable(parameter, variables);
  visit_exprs(region.body, [&](const Expr& expr) {
    if (expr->kind == ExprKind::Variable) add_variable(expr->variable, variables);
  });
  for (const Variable& result : results) add_variable(result, variables);

  std::vector<Input> inputs;
  for (const Variable& variable : variables) {
    const bool is_result = std::ranges::contains(results, variable);
    if ((declared.contains(variable) && !is_result) || is_fixed_global(variable, region)) continue;
    // The driver declares them all in one scope, where only the last of a name is of any use.
    std::erase_if(inputs, [&](const Input& input) { return input.variable->name == variable->name; });
    inputs.push_back(make_input(variable, is_result ? Scope::Region : scope_of(variable, region), kernel));
  }
  std::ranges::stable_sort(inputs, {}, &Input::scope);
  return inputs;
}

bool is_assigned(const Variable& variable, const Stmt& body) {
  bool is_found = false;
  visit_exprs(body, [&](const Expr& expr) {
    if (!is_store(expr)) return;
    const Expr& target = expr->operands.front();
    is_found = is_found || (root_variable(target) == variable && variable->type->kind != TypeKind::Pointer);
  });
  return is_found;
}

void add_size(const Expr& lvalue, const std::string& isl_name, Subject& subject) {
  const Variable root = root_variable(lvalue);
  const auto input = std::ranges::find(subject.inputs, root, &Input::variable);
  if (!is_integer(lvalue->type) || input == subject.inputs.end() || input->scope >= Scope::Region) return;
  const std::string name = to_c(lvalue);
  if (std::ranges::contains(subject.sizes, name, &Size::name)) return;
  subject.sizes.push_back({name, isl_name.empty() ? name : isl_name, lvalue});
}

void add_sizes_in(const Expr& expr, Subject& subject) {
  visit(expr, [&](const Expr& node) {
    if (is_lvalue(node)) add_size(node, "", subject);
  });
}

void add_strides(const Array& array, Subject& subject) {
  for (const Subscript& subscript : path_of(array->element).value_or(LvaluePath()).subscripts) {
    add_sizes_in(subscript.index, subject);
  }
}

void find_sizes(Subject& subject) {
  std::vector<Parameter> parameters = subject.transformed->parameters;
  std::erase_if(parameters, [](const Parameter& parameter) { return parameter.is_inspected; });
  for (const Parameter& parameter : parameters) {
    const Expr meaning = parameter.definition ? uncast(parameter.definition) : reference(parameter.variable);
    if (is_lvalue(meaning)) add_size(meaning, parameter.variable->name, subject);
  }
  for (const Parameter& parameter : parameters) add_sizes_in(parameter.definition, subject);
  for (const Footprint& footprint : subject.footprints) add_strides(footprint.array, subject);
  for (const Input& input : subject.inputs) {
    for (Type type = input.variable->type; type; type = type->element) add_sizes_in(type->extent, subject);
    if (input.scope == Scope::Parameter || !is_assigned(input.variable, subject.region().body)) {
      add_size(reference(input.variable), "", subject);
    }
  }
  std::ranges::stable_sort(subject.sizes, {}, [&](const Size& size) {
    return std::ranges::find(subject.inputs, root_variable(size.lvalue), &Input::variable);
  });
}

bool is_sized_by_matrix(const Array& array, const Subject& subject) {
  const std::string path = path_of(array->element).value_or(LvaluePath()).path;
  return std::ranges::any_of(
      subject.matrices, [&](const SparseStructure& matrix) { return matrix.sized_arrays.contains(path); });
}

void add_footprints(const Kernel& kernel, Subject& subject) {
  std::vector<Footprint> footprints;
  for (const Access& access : *kernel.source_accesses) {
    const Array& array = access.array;
    if (!array->element || array->kind == ArrayKind::Inspected ||
        std::ranges::contains(footprints, array, &Footprint::array))
      continue;
    const auto is_certain = [](const Access& other) { return other.is_affine && other.is_certain; };
    const isl::set all = source_footprint(kernel, array);
    footprints.push_back(
        {array, all, source_footprint(kernel, array, is_certain),
         is_sized_by_matrix(array, subject) ? source_footprint(kernel, array, &Access::is_affine) : all});
  }
  subject.footprints.append_range(footprints);
}

bool has_hidden_accesses(const Subject& subject) {
  const Stmt& body = subject.region().body;
  bool is_found = contains_stmt(body, [](const Stmt& stmt) {
    return stmt->kind == StmtKind::Declare && stmt->variable->type->kind == TypeKind::Pointer;
  });
  visit_exprs(body, [&](const Expr& expr) {
    is_found = is_found || (expr->callee && expr->callee->effects != Effects::None) ||
               (is_store(expr) && expr->operands.front()->type->kind == TypeKind::Pointer);
  });
  return is_found || std::ranges::any_of(subject.footprints, [](const Footprint& footprint) {
           return !path_of(footprint.array->element);
         });
}

bool is_worth_calling(const Subject& subject) {
  const Function& function = subject.region().function;
  const auto parameters = std::ranges::count(subject.inputs, Scope::Parameter, &Input::scope);
  if (function.name == "main" || parameters != std::ssize(function.parameters)) return false;
  return function.result->kind != TypeKind::Void || !subject.region().named_after.empty() ||
         std::ranges::any_of(subject.inputs, [&](const Input& input) {
           return input.scope == Scope::Function && is_assigned(input.variable, subject.region().body);
         });
}

}  // namespace

std::string Cells::lvalue(const std::vector<std::string>& subscripts) const {
  std::string text = root;
  auto subscript = subscripts.begin();
  for (const Step& step : steps) text += step.field.empty() ? "[" + *subscript++ + "]" : "." + step.field;
  return text;
}

std::vector<std::string> Cells::dimensions() const {
  std::vector<std::string> paths;
  for (const Step& step : steps) {
    if (step.field.empty()) paths.push_back(step.path);
  }
  return paths;
}

Subject make_subject(std::size_t index, std::string name, const Kernel& original, const Kernel& transformed) {
  Subject subject{.index = index,
                  .name = std::move(name),
                  .original = &original,
                  .transformed = &transformed,
                  .inputs = find_inputs(original),
                  .sizes = {},
                  .matrices = find_sparse_structures(original),
                  .footprints = {}};
  add_footprints(with_rows_apart(original), subject);
  // The nest that a flat loop has become may show what the source's own model could not.
  const auto is_unknown = [](const Footprint& footprint) { return !is_bounded(footprint.beyond_matrices); };
  if (transformed.source_accesses != original.source_accesses &&
      std::ranges::any_of(subject.footprints, is_unknown))
    add_footprints(with_rows_apart(transformed), subject);
  find_sizes(subject);
  subject.has_hidden_accesses = has_hidden_accesses(subject);
  subject.is_worth_calling = is_worth_calling(subject);
  const Type& result = subject.region().function.result;
  if (subject.is_worth_calling && (is_arithmetic(result) || result->kind == TypeKind::Record)) {
    subject.inputs.push_back(make_input(make_variable("floe_test_result", result), Scope::Result, original));
  }
  return subject;
}

Values completed(const Subject& subject, Values values) {
  for (const Size& size : subject.sizes) values[size.isl_name] = values.at(size.name);
  for (const Kernel* kernel : {subject.original, subject.transformed}) {
    for (const Parameter& parameter : kernel->parameters) {
      const auto value = parameter.definition ? evaluate_at(parameter.definition, values) : std::nullopt;
      if (value) values[parameter.variable->name] = *value;
    }
  }
  return values;
}

std::optional<LvaluePath> path_of(const Expr& lvalue) {
  if (lvalue->kind == ExprKind::Variable) return LvaluePath{.path = lvalue->variable->name};
  if (!is_lvalue(lvalue)) return {};
  const Expr& base = lvalue->operands.front();
  auto whole = path_of(base);
  if (!whole) return {};
  if (lvalue->kind == ExprKind::Member) {
    if (!lvalue->text.empty()) whole->path += "." + lvalue->text;
  } else {
    whole->path += "[]";
    const Expr index = lvalue->kind == ExprKind::Index ? lvalue->operands[1] : integer(0);
    whole->subscripts.push_back({whole->path, base->type, index});
  }
  return whole;
}

}  // namespace floe::harness
