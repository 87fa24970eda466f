#include "codegen/cuda/host_loops.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/cuda/dialect.h"
#include "codegen/cuda/runtime.h"
#include "codegen/scan.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"

namespace floe::cuda {
namespace {

Expr stream() { return constant("stream", pointer_to(void_type())); }

Expr axis_of(const std::optional<BlockRange>& range, const Kernel& kernel,
             const std::vector<Variable>& counters) {
  if (!range) return constant("{}", void_type());
  const auto spelt = [&](const isl::pw_aff& end) {
    return value_expr(end, names_of(kernel.parameters), counters);
  };
  return verbatim("{$0, $1, $2}", void_type(),
                  {spelt(range->first), spelt(range->last), integer(range->step)});
}

/// Each kernel has its own constant arrays, which one caller at a time may fill and use.
Stmt fill_constants(const KernelCode& code, const std::string& name, const Arguments& arguments) {
  std::vector<Stmt> copies;
  for (const Argument& argument : constants_of(code, arguments)) {
    const Expr symbol = constant(constant_name(name, argument), void_type());
    copies.push_back(evaluate(
        call_runtime("floe_fill_constant", void_type(), {symbol, reference(argument.variable), stream()})));
  }
  return copies.empty()
             ? nullptr
             : block({evaluate(verbatim("const floe_constant_turn turn($0)", int_type(), {stream()})),
                      block(copies)});
}

/// The statement that stands for a launch among the host's loops.
Statement launch_statement(Kernel& kernel, const Launch& launch, const KernelCode& code,
                           const std::string& name, const Arguments& arguments) {
  Statement statement =
      statement_over(kernel, iterations(find_loop(kernel, launch.loop).body, launch.depth), launch.depth);
  Expr function = constant(name + "<long>", void_type());
  if (code.narrow_limit) {
    std::vector<Expr> sizes{integer(*code.narrow_limit)};
    for (const Variable& size : code.sizes) sizes.push_back(reference(size));
    function = conditional(call_runtime("floe_are_within", int_type(), sizes),
                           constant(name + "<int>", void_type()), function);
  }
  std::vector<Expr> operands{function};
  for (const auto& range : code.grid) operands.push_back(axis_of(range, kernel, statement.counters));
  operands.push_back(constant(fmt::format("dim3({})", fmt::join(launch.shape, ", ")), void_type()));
  operands.push_back(stream());
  for (const Variable& parameter : parameters_of(code, arguments)) operands.push_back(reference(parameter));
  Substitution counters;
  for (int depth = 0; depth < launch.depth; ++depth)
    counters[code.host_counters[depth]] = reference(statement.counters[depth]);
  statement.body =
      block({fill_constants(code, name, arguments),
             substitute(evaluate(call_runtime("floe_launch", void_type(), operands)), counters)});
  if (statement.body->children.size() > 1) statement.body = section(Role::Whole, statement.body);
  return statement;
}

/// The host reaches the device's memory by copies.
Expr through_copies(const Expr& expr) {
  const auto address = [](const Expr& cell) {
    return unary("&", with_operands(cell, {cell->operands[0], through_copies(cell->operands[1])}));
  };
  if (expr->kind == ExprKind::Index) return call_runtime("floe_fetch", expr->type, {address(expr), stream()});
  std::vector<Expr> operands = expr->operands;
  for (Expr& operand : operands) operand = through_copies(operand);
  if (!is_store(expr) || expr->operands[0]->kind != ExprKind::Index)
    return with_operands(expr, std::move(operands));
  const Expr change = expr->kind == ExprKind::Assign ? operands[1] : integer(1);
  const Expr value =
      expr->text == "=" ? change : binary(expr->text.substr(0, expr->text.size() - 1), operands[0], change);
  return call_runtime(expr->kind == ExprKind::Postfix ? "floe_exchange" : "floe_put", expr->type,
                      {address(expr->operands[0]), value, stream()});
}

/// A caller of the launcher itself has no other loops to fall back on.
Stmt requirement_tests(const Kernel& kernel) {
  std::vector<Stmt> tests;
  for (const Requirement& requirement : kernel.requirements) {
    if (is_universe(requirement.holds)) continue;
    StmtNode test =
        *if_then(test_expr(requirement.holds.complement(), all_parameters(), names_of(kernel.parameters)),
                 evaluate(constant("return cudaErrorInvalidValue", int_type())));
    tests.push_back(make_stmt(std::move(test)));
  }
  return block(tests);
}

Stmt scratch_memory(const DeviceModel& model, const Arguments& arguments) {
  std::vector<Stmt> code;
  for (const Argument& argument : arguments.all()) {
    if (!argument.is_scratch) continue;
    const auto array = std::ranges::find(model.scratch, root_variable(argument.source), &ArrayNode::root);
    Expr count = integer(1);
    for (Type type = (*array)->root->type; type->element; type = type->element)
      count = index_multiply(count, type->extent);
    const std::string name = fmt::format("floe_scratch<{}>", argument.variable->type->element->name);
    const auto type = std::make_shared<const TypeNode>(
        TypeNode{.kind = TypeKind::Record, .name = name, .helper = runtime(name)});
    const Variable memory = make_variable(argument.variable->name + "_memory", type);
    code.push_back(declare(memory, verbatim("{$0, stream}", type, {count})));
    code.push_back(
        declare(argument.variable, verbatim("$0.data", argument.variable->type, {reference(memory)})));
  }
  return block(code);
}

}  // namespace

std::vector<Argument> constants_of(const KernelCode& kernel, const Arguments& arguments) {
  std::vector<Argument> all = arguments.all();
  std::erase_if(all, [&](const Argument& argument) {
    return argument.constant_cells == 0 || !mentions(kernel.body, argument.variable);
  });
  return all;
}

std::string constant_name(const std::string& kernel, const Argument& argument) {
  return kernel + "_" + argument.variable->name;
}

std::vector<Variable> parameters_of(const KernelCode& kernel, const Arguments& arguments) {
  std::vector<Variable> parameters;
  for (const Argument& argument : arguments.all())
    if (argument.constant_cells == 0) parameters.push_back(argument.variable);
  parameters.append_range(kernel.host_counters);
  std::erase_if(parameters, [&](const Variable& parameter) { return !mentions(kernel.body, parameter); });
  return parameters;
}

Stmt host_loops(const DeviceModel& model, const std::vector<KernelCode>& kernels,
                const std::vector<std::string>& names, Arguments& arguments) {
  Kernel host = model.kernel;
  for (std::size_t k = 0; k < kernels.size(); ++k)
    replace_loop(host, model.launches[k].loop,
                 {launch_statement(host, model.launches[k], kernels[k], names[k], arguments)});
  std::set<Variable> own;
  for (const Argument& argument : arguments.all()) own.insert(argument.variable);
  const Stmt loops = map_exprs(arguments.relocated(with_calls_resolved(scan(host)), own), through_copies);
  const Stmt start =
      arguments.relocated(block({requirement_tests(host), scratch_memory(model, arguments)}), own);
  return block({start, with_cuda_types(loops)});
}

}  // namespace floe::cuda
