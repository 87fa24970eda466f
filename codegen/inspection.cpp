#include "codegen/inspection.h"

#include <algorithm>
#include <ranges>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "codegen/inspected_data.h"
#include "codegen/plan_memory.h"
#include "polyhedral/nest.h"

namespace floe {
namespace {

Branches with_branch(Branches within, const Choice& choice, int number) {
  within.push_back({choice.parameter, number});
  return within;
}

Stmt commented(const Stmt& stmt, const std::string& comment) {
  StmtNode node = *stmt;
  node.comment = comment;
  return make_stmt(std::move(node));
}

Stmt unless_failed(const Inspector& inspector, const Stmt& code) {
  return if_then(unary("!", obstacle_in(inspector.memory)), code);
}

Stmt inspect_branch(const Inspector& inspector, const Branches& within);

Stmt settle(const Inspector& inspector, const Choice& choice) {
  const Variable mark = make_variable("blocks_before", with_const(index_type(), true));
  std::vector<Stmt> code{declare(mark, verbatim("$0.count_", index_type(), {reference(inspector.memory)}))};
  for (int number = 0; number < std::ssize(choice.names); ++number) {
    const Stmt steps = inspect_branch(inspector, with_branch(choice.within, choice, number));
    const Stmt choose = evaluate(assign("=", reference(choice.parameter), integer(number)));
    const Expr retries = memory_call("floe_retry", int_type(), inspector.memory, {reference(mark)});
    const std::string& name = choice.names[number];
    code.push_back(
        commented(number == 0 ? section(Role::Whole, steps) : if_then(retries, block({choose, steps})),
                  name.empty() ? "" : "Try " + floe::quoted(name) + "."));
  }
  return unless_failed(inspector, block(code));
}

Stmt inspect_branch(const Inspector& inspector, const Branches& within) {
  std::vector<Stmt> code;
  for (const InspectorStep& step : inspector.steps) {
    for (std::size_t k = 0; step.within == within && k < step.parts.size(); ++k)
      if (!step.parts[k]->children.empty())
        code.push_back(commented(unless_failed(inspector, step.parts[k]), k == 0 ? step.purpose : ""));
  }
  for (const Choice& choice : inspector.choices)
    if (choice.within == within) code.push_back(settle(inspector, choice));
  return block(code);
}

Expr is_chosen(const Branches& within) {
  Expr test;
  for (const Branch& branch : within) {
    const Expr own = binary("==", reference(branch.choice), integer(branch.number));
    test = test ? binary("&&", test, own) : own;
  }
  return test;
}

Stmt in_branches(const Branches& within, const Stmt& code) {
  return within.empty() ? code : if_then(is_chosen(within), code);
}

/// Whether both can be chosen in one run.
bool go_together(const Branches& a, const Branches& b) {
  return std::ranges::none_of(a, [&](const Branch& own) {
    return std::ranges::any_of(
        b, [&](const Branch& other) { return own.choice == other.choice && own != other; });
  });
}

std::vector<Branches> branches_that_read(const Kernel& kernel, const Variable& array) {
  std::vector<Branches> readers;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    const auto reads_it = [&](const Access& access) { return access.array->root == array; };
    const auto limits_it = [&](const Bound& bound) { return mentions(bound.value, array); };
    if (std::ranges::any_of(statement.accesses, reads_it) || std::ranges::any_of(statement.bounds, limits_it))
      readers.push_back(branches_of(kernel, statement));
  });
  return readers;
}

bool is_needed(const Kernel& kernel, const Variable& array, const Branches& within) {
  std::vector<Branches> readers = branches_that_read(kernel, array);
  for (const InspectorStep& step : kernel.inspector->steps)
    if (step.update && step.copied != array && mentions(step.update, array)) readers.push_back(step.within);
  return std::ranges::any_of(readers, [&](const Branches& reader) { return go_together(within, reader); });
}

Expr format_within(const Inspector& inspector, const Branches& within, const std::string& so_far) {
  const auto choice = std::ranges::find(inspector.choices, within, &Choice::within);
  if (choice == inspector.choices.end())
    return constant(floe::quoted(so_far.empty() ? "as the recipe says" : so_far), text_type());
  Expr format;
  for (int number = static_cast<int>(choice->names.size()); number-- > 0;) {
    const std::string& name = choice->names[number];
    const Expr own = format_within(inspector, with_branch(within, *choice, number),
                                   so_far + (so_far.empty() || name.empty() ? "" : ", ") + name);
    format = format ? conditional(is_chosen(with_branch({}, *choice, number)), own, format) : own;
  }
  return format;
}

}  // namespace

Kernel with_copies_placed(Kernel kernel) {
  if (!kernel.inspector) return kernel;
  Inspector inspector = *kernel.inspector;
  // Later steps read what earlier ones have copied.
  for (std::size_t number = inspector.steps.size(); number-- > 0;) {
    const Variable array = inspector.steps[number].copied;
    if (!array) continue;
    std::vector<Branches> readers = branches_that_read(kernel, array);
    for (const InspectorStep& later : inspector.steps | std::views::drop(number + 1))
      if (mentions(block(later.parts), array)) readers.push_back(later.within);
    if (readers.empty()) {
      inspector.steps.erase(inspector.steps.begin() + static_cast<long>(number));
      continue;
    }
    Branches& shared = inspector.steps[number].within = readers.front();
    for (const Branches& reader : readers)
      shared.erase(std::ranges::mismatch(shared, reader).in1, shared.end());
  }
  kernel.inspector = std::make_shared<const Inspector>(std::move(inspector));
  return kernel;
}

Stmt declare_results(const Inspector& inspector) {
  std::vector<Stmt> code{declare(inspector.memory, constant("{0}", inspector.memory->type))};
  for (const Variable& result : inspector.results)
    code.push_back(
        declare(result, result->type->kind == TypeKind::Record ? constant("{0}", result->type) : integer(0)));
  return block(code);
}

Stmt inspect(const Kernel& kernel) {
  const Inspector& inspector = *kernel.inspector;
  bool may_be_skipped = false;
  for_each_loop(kernel.body,
                [&](const LoopPath& path) { may_be_skipped = may_be_skipped || path.back()->is_pinned; });
  // Data may keep the source from ever touching the matrix, which can then be null.
  Expr is_null;
  for (const Expr& scalar : may_be_skipped ? inspected_data(kernel).scalars : std::vector<Expr>{})
    if (scalar->type->kind == TypeKind::Pointer)
      is_null = is_null ? binary("||", is_null, unary("!", scalar)) : unary("!", scalar);
  return block(
      {is_null ? if_then(is_null, fail(inspector.memory, "an array of the matrix is null")) : nullptr,
       inspect_branch(inspector, {})});
}

Stmt update_values(const Inspector& inspector) {
  // Steps that give up come first, since what the others would fill may have been dropped.
  std::vector<InspectorStep> steps = inspector.steps;
  std::ranges::stable_partition(steps, [](const InspectorStep& step) {
    return step.update && step.update->kind == StmtKind::Expression;
  });
  std::vector<Stmt> code;
  for (const InspectorStep& step : steps)
    if (step.update) code.push_back(in_branches(step.within, unless_failed(inspector, step.update)));
  return block(code);
}

Stmt drop_spent_arrays(const Kernel& kernel) {
  std::vector<Stmt> code;
  for (const InspectorStep& step : kernel.inspector->steps)
    for (const Variable& array : step.spent)
      if (!is_needed(kernel, array, step.within))
        code.push_back(in_branches(
            step.within,
            evaluate(memory_call("floe_drop", void_type(), kernel.inspector->memory, {reference(array)}))));
  return block(code);
}

Stmt free_results(const Inspector& inspector) {
  return evaluate(memory_call("floe_release", void_type(), inspector.memory, {integer(0), integer(0)}));
}

Expr chosen_format(const Inspector& inspector) { return format_within(inspector, {}, ""); }

}  // namespace floe
