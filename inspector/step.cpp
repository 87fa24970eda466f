#include "inspector/step.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/plan_memory.h"
#include "polyhedral/isl.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

Variable add_result(const Kernel& kernel, Inspector& inspector, const std::string& base, const Type& type) {
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::contains(inspector.results, name, &VariableNode::name) ||
           std::ranges::any_of(kernel.parameters,
                               [&](const Parameter& p) { return p.variable->name == name; });
  };
  std::string name = base;
  for (int number = 2; is_taken(name); ++number) name = base + std::to_string(number);
  return inspector.results.emplace_back(make_variable(name, type));
}

}  // namespace

std::shared_ptr<Inspector> own_inspector(Kernel& kernel) {
  const auto own = std::make_shared<Inspector>(
      kernel.inspector ? *kernel.inspector : Inspector{make_variable("memory", plan_memory_type())});
  kernel.inspector = own;
  return own;
}

Variable add_inspected_parameter(Kernel& kernel, Inspector& inspector, const std::string& name) {
  const Variable variable = add_result(kernel, inspector, name, int_type());
  kernel.parameters.push_back({variable, nullptr, all_parameters(), true});
  return variable;
}

StepBuilder::StepBuilder(Kernel& kernel, const Statement& user, std::string purpose)
    : kernel_(kernel), inspector_(own_inspector(kernel)), number_(inspector_->steps.size()) {
  inspector_->steps.push_back({branches_of(kernel, user), std::move(purpose)});
}

Variable StepBuilder::count(const std::string& name, const Type& type) {
  return add_result(kernel_, inspector(), name, type);
}

Variable StepBuilder::pointer(const std::string& name, const Type& element) {
  return count(name, pointer_to(with_const(element, false)));
}

Variable StepBuilder::parameter(const std::string& name) {
  return add_inspected_parameter(kernel_, inspector(), name);
}

Array StepBuilder::array(const std::string& name, const Type& element, const std::vector<Expr>& extents) {
  const int id = kernel_.new_id();
  ArrayNode array{.id = id, .kind = ArrayKind::Inspected, .storage = id, .is_live_after = false};
  array.root = pointer(unused_name(kernel_, name), element);
  array.name = array.root->name;
  array.pointer = array.root->type;
  Expr position = integer(0);
  for (std::size_t k = 0; k <= extents.size(); ++k) {
    array.subscripts.push_back(make_variable(fmt::format("s{}", k), index_type()));
    position = index_add(k == 0 ? position : index_multiply(position, extents[k - 1]),
                         reference(array.subscripts.back()));
  }
  array.element = at(array.root, position);
  return kernel_.arrays.emplace_back(std::make_shared<const ArrayNode>(std::move(array)));
}

Stmt StepBuilder::take(const Variable& pointer, const Expr& count, bool is_zeroed) const {
  const Expr size = verbatim("sizeof *$0", index_type(), {reference(pointer)});
  return set(pointer, memory_call(is_zeroed ? "floe_take_zeros" : "floe_take", pointer->type, memory(),
                                  {count, size}));
}

Stmt StepBuilder::drop(const Variable& pointer) const {
  return evaluate(memory_call("floe_drop", void_type(), memory(), {reference(pointer)}));
}

Expr StepBuilder::checked(const Expr& value) const {
  return memory_call("floe_int", int_type(), memory(), {value});
}

Expr StepBuilder::call(const HelperPointer& helper, const std::string& function, const Type& result,
                       std::vector<Expr> arguments) const {
  return call_with_memory(helper, function, result, memory(), std::move(arguments));
}

void StepBuilder::then(const std::vector<Stmt>& code) { step().parts.push_back(block(code)); }

Expr at(const Variable& array, const Expr& index) {
  return subscript(reference(array), simplify_index(index));
}

Stmt set(const Expr& target, const Expr& value) { return evaluate(assign("=", target, value)); }

Stmt set(const Variable& target, const Expr& value) { return set(reference(target), value); }

Stmt increment(const Variable& counter) {
  return evaluate(make_expr(
      {.kind = ExprKind::Postfix, .type = counter->type, .text = "++", .operands = {reference(counter)}}));
}

Stmt raise_to(const Expr& target, const Expr& value) { return set(target, index_max(target, value)); }

Stmt run(const HelperPointer& helper, const std::string& function, std::vector<Expr> arguments) {
  return evaluate(call_helper(std::make_shared<const Helper>(Helper{function, "", {helper}}), void_type(),
                              std::move(arguments), Effects::Unknown));
}

}  // namespace floe
