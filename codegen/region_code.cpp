#include "codegen/region_code.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "codegen/contraction.h"
#include "codegen/cuda/cuda_code.h"
#include "codegen/diagonals.h"
#include "codegen/entry_tests.h"
#include "codegen/inspection.h"
#include "codegen/lifetimes.h"
#include "codegen/lower/held_loads.h"
#include "codegen/lower/lower_loops.h"
#include "codegen/lower/rotation.h"
#include "codegen/lower/row_loads.h"
#include "codegen/lower/share_values.h"
#include "codegen/names.h"
#include "codegen/openmp/balance.h"
#include "codegen/openmp/buffers.h"
#include "codegen/openmp/progress.h"
#include "codegen/openmp/threads.h"
#include "codegen/plan.h"
#include "codegen/plan_memory.h"
#include "codegen/reductions.h"
#include "codegen/scan.h"
#include "codegen/steady_loads.h"
#include "codegen/tidy.h"
#include "polyhedral/dependences.h"
#include "polyhedral/extract/mentions.h"
#include "polyhedral/grid.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/nest.h"

namespace floe {
namespace {

const auto kTrace = std::make_shared<const Helper>(Helper{"floe_trace", R"(#ifdef FLOE_TRACE
#include <stdio.h>
static void floe_trace(const char *function_, const char *obstacle_) {
  if (obstacle_) fprintf(stderr, "floe: %s: original (%s)\n", function_, obstacle_);
  else fprintf(stderr, "floe: %s: transformed\n", function_);
}
#else
#define floe_trace(function, obstacle) ((void)0)
#endif)"});

/// Temporaries count as in conflict wherever they are shared, since contraction reuses their storage.
bool loops_conflict(const Kernel& kernel, int first, int second) {
  const LoopPath path = path_to(kernel, first);
  const int depth = shared_depth({nullptr, path}, {nullptr, path_to(kernel, second)});
  if (first == second || depth + 1 != std::ssize(path)) return true;
  for (const Placement& a : placements(path.back()->body)) {
    for (const Placement& b : placements(path_to(kernel, second).back()->body)) {
      for (const Access& x : a.statement->accesses) {
        for (const Access& y : b.statement->accesses) {
          const auto pairs = x.writes || y.writes ? conflicts(kernel, x, y) : std::nullopt;
          if (pairs &&
              (x.array->kind == ArrayKind::Temporary ||
               !pairs->intersect_domain(a.statement->domain).intersect_range(b.statement->domain).is_empty()))
            return true;
        }
      }
    }
  }
  return false;
}

Stmt final_values(const Kernel& kernel) {
  const IslNames names = names_of(kernel.parameters);
  std::vector<Stmt> statements;
  for (const auto& [variable, value] : kernel.final_values) {
    const Stmt store =
        evaluate(assign("=", reference(variable), convert(variable->type, value_expr(value, names))));
    const isl::set is_set = value.domain().params();
    statements.push_back(
        kernel.context.is_subset(is_set) ? store : if_then(test_expr(is_set, kernel.context, names), store));
  }
  return block(statements);
}

/// Where a loop of one trip has gone, the next in line was never proved parallel and must not be collapsed.
Stmt with_proved_collapse(const Kernel& kernel, const Stmt& code) {
  return rewrite_stmts(code, [&](const Stmt& stmt) {
    if (stmt->kind != StmtKind::Range || stmt->marks.collapse == 1) return stmt;
    StmtNode node = *stmt;
    node.marks.collapse = 1;
    for (Stmt outer = stmt; node.marks.collapse < stmt->marks.collapse; ++node.marks.collapse) {
      const std::vector<Stmt>& inside = outer->children[0]->children;
      const Loop* proved = path_to(kernel, outer->loop).back()->body.front().loop();
      if (inside.size() != 1 || !proved || inside[0]->loop != proved->id) break;
      outer = inside[0];
    }
    return make_stmt(std::move(node));
  });
}

WithBuffers transformed_loops(const Kernel& kernel) {
  const Kernel stored = with_local_arrays_taken_over(with_safe_reductions(kernel));
  const Kernel safe = with_diagonals(with_lifetimes(with_steady_loads(stored)));
  const WithProgress dealt = with_progress_counters(safe);
  Stmt code = with_tests_hoisted(
      with_array_assignments_spelt(block({dealt.counters, scan(dealt.kernel, dealt.frames)})));
  code = with_rotating_registers(lower_loops(without_unread_variables(code)));
  code = with_loads_held(without_unread_variables(with_rows_loaded_once(with_values_shared(code))));
  WithBuffers result = move_buffers_to_heap(with_proved_collapse(safe, code));
  code = with_openmp(with_balanced_threads(result.code),
                     [&](int first, int second) { return loops_conflict(safe, first, second); });
  result.code = block({code, final_values(kernel)});
  return result;
}

/// The region's own text, `levels` further in. If it declares what later code uses, it is printed anew
/// instead.
Stmt original_loops(const Region& region, const PrintStyle& style, int levels) {
  if (!region.named_after.empty()) {
    return with_array_assignments_spelt(rewrite_stmts(region.body, [&](const Stmt& stmt) {
      if (stmt->kind != StmtKind::Declare || !region.named_after.contains(stmt->variable)) return stmt;
      return stmt->value ? evaluate(assign("=", reference(stmt->variable),
                                           assignable(stmt->variable->type, stmt->value)))
                         : block({});
    }));
  }
  const llvm::StringRef text =
      llvm::StringRef(region.location.file->bytes).substr(region.location.offset, region.location.length);
  std::string margin;
  for (int level = 0; level < levels; ++level) margin += style.indent;
  std::string moved;
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    line.consume_back("\r");
    const bool is_continued = moved.ends_with("\\\n");
    moved += (moved.empty() || line.empty() || is_continued ? "" : margin) + line.str() + "\n";
  }
  moved.pop_back();
  return make_stmt({.kind = StmtKind::Directive, .text = moved, .location = region.location});
}

Stmt escaping_declarations(const Region& region) {
  std::vector<Stmt> declarations;
  for (const Stmt& stmt : region.body->children) {
    if (stmt->kind != StmtKind::Declare || !region.named_after.contains(stmt->variable)) continue;
    const Variable& variable = stmt->variable;
    // It is about to be declared earlier than it was, where it must not hide anything.
    const std::vector<Variable> outer = free_variables(region.body);
    if (std::ranges::contains(outer, variable->name, &VariableNode::name))
      throw Refusal("this declaration hides another variable that the region uses; rename one of them",
                    variable->location);
    declarations.push_back(declare(make_variable(variable->name, with_const(variable->type, false))));
  }
  return block(declarations);
}

/// Keeps compilers from warning of what only the original loops used.
Stmt uses_of_the_unused(const Stmt& source, const Stmt& code) {
  const auto names_in = [](const Stmt& stmt) {
    std::set<std::string> names;
    for (const Variable& variable : free_variables(stmt)) names.insert(variable->name);
    visit_exprs(stmt, [&](const Expr& expr) {
      if (expr->kind == ExprKind::Call && expr->callee->body) names.insert(expr->callee->name);
    });
    return names;
  };
  const std::set<std::string> used = names_in(code);
  std::vector<Stmt> uses;
  for (const std::string& name : names_in(source))
    if (!used.contains(name)) uses.push_back(evaluate(cast(void_type(), constant(name, int_type()))));
  return block(uses);
}

bool has_const_member(const Type& type) {
  if (type->kind == TypeKind::Array) return has_const_member(type->element);
  return std::ranges::any_of(
      type->fields, [](const Field& field) { return field.type->is_const || has_const_member(field.type); });
}

void require_assignable(const Stmt& code) {
  visit_exprs(code, [](const Expr& expr) {
    if (expr->kind == ExprKind::Assign && has_const_member(expr->type))
      throw Refusal("a " + expr->type->name + " would have to be assigned to here, but it has a const member",
                    expr->operands[1]->location);
  });
}

Stmt trace(const Region& region, const Expr& obstacle) {
  return evaluate(call_helper(kTrace, void_type(),
                              {constant(floe::quoted(region.function.name), obstacle->type), obstacle},
                              Effects::Stream));
}

/// How a region comes by its inspector's results, and what it does around its loops.
struct Inspection {
  Stmt start = {};
  Stmt run = {};  ///< After the tests of the parameters. It leaves any obstacle in the inspector's memory.
  Stmt finish = {};
  std::string before_loops = {};
};

Stmt tests_around(const Kernel& kernel, const Variable& obstacle, const Inspection& inspection) {
  if (!kernel.inspector) return entry_tests(kernel, obstacle);
  const Stmt overlaps = overlap_tests(kernel, obstacle);
  const Stmt note = evaluate(assign("=", reference(obstacle), obstacle_in(kernel.inspector->memory)));
  return after_parameter_tests(
      kernel, obstacle,
      block({inspection.run, note,
             overlaps->children.empty() ? nullptr : if_then(unary("!", reference(obstacle)), overlaps)}));
}

/// At sizes where the loops do nothing, their pointers need not lead anywhere.
Stmt attempt_on_gpu(const Kernel& kernel, const cuda::Offload& offload, const Variable& obstacle) {
  isl::set has_work = all_parameters().complement();
  for (const Placement& place : placements(*kernel.source_body))
    has_work = has_work.unite(place.statement->domain.params());
  const Expr test = test_expr(has_work.coalesce(), kernel.context, names_of(kernel.parameters));
  const Expr is_clear = unary("!", reference(obstacle));
  return if_then(equal(test, integer(1)) ? is_clear : binary("&&", is_clear, test),
                 block({offload.preparation, evaluate(assign("=", reference(obstacle), offload.call)),
                        offload.cleanup}));
}

Stmt offloaded(const Kernel& kernel, const cuda::Offload& offload, const PrintStyle& style,
               const Inspection& inspection) {
  const Variable obstacle = make_variable("obstacle", text_type());
  const Stmt attempt = attempt_on_gpu(kernel, offload, obstacle);
  return block(
      {inspection.start, declare(obstacle, integer(0)), tests_around(kernel, obstacle, inspection),
       inspection.before_loops.empty() ? attempt : directive(inspection.before_loops, block({attempt})),
       trace(*kernel.region, reference(obstacle)),
       if_then(reference(obstacle), original_loops(*kernel.region, style, 2), final_values(kernel)),
       inspection.finish});
}

Stmt guarded(const Kernel& kernel, const WithBuffers& transformed, const PrintStyle& style,
             const Inspection& inspection) {
  const Region& region = *kernel.region;
  const Variable obstacle = make_variable("obstacle", text_type());
  const Stmt tests = tests_around(kernel, obstacle, inspection);
  // Only the original loops use the variables that their OpenMP pragmas make private.
  const bool has_pragmas = contains_stmt(region.body, [](const Stmt& stmt) { return stmt->marks.parallel; });
  if (tests->children.empty() && transformed.allocations.empty() && !has_pragmas)
    return block(
        {uses_of_the_unused(region.body, transformed.code), trace(region, integer(0)), transformed.code});
  std::vector<Stmt> before{inspection.start, declare(obstacle, integer(0)), tests};
  std::vector<Stmt> after{inspection.finish};
  const Expr is_clear = unary("!", reference(obstacle));
  for (const auto& [memory, call] : transformed.allocations) {
    before.push_back(declare(memory, conditional(reference(obstacle), integer(0), call)));
    before.push_back(
        if_then(binary("&&", is_clear, unary("!", reference(memory))), give_up(obstacle, "out of memory")));
    after.push_back(evaluate(verbatim("__builtin_free($0)", void_type(), {reference(memory)})));
  }
  const Stmt loops = inspection.before_loops.empty() ? transformed.code
                                                     : directive(inspection.before_loops, transformed.code);
  return block({block(before), trace(region, reference(obstacle)),
                if_then(is_clear, loops, original_loops(region, style, 2)), block(after)});
}

}  // namespace

Stmt finished(const Stmt& code, const Region& region, const SourceFile& source) {
  std::set<std::string> reserved = source.reserved_names;
  reserved.insert({"omp_get_thread_num", "omp_get_max_threads", "sched_yield"});
  std::set<std::string> reusable;
  for (const Variable& variable : variables_set_in(region.body)) reusable.insert(variable->name);
  const Stmt tidy = with_initialisers(without_unread_variables(code));
  require_assignable(tidy);
  return with_distinct_names(tidy, reserved, reusable);
}

RegionCode region_code(const Kernel& kernel, const SourceFile& source, const PrintStyle& style,
                       const std::string& before_executor, std::set<std::string>& in_cuda) {
  const Region& region = *kernel.region;
  const auto offload =
      has_grid(kernel) ? std::optional(cuda::offload(kernel, source, style, in_cuda)) : std::nullopt;
  const WithBuffers loops = offload ? WithBuffers{} : transformed_loops(kernel);
  const auto with = [&](const Inspection& inspection) {
    const Stmt code =
        offload ? offloaded(kernel, *offload, style, inspection) : guarded(kernel, loops, style, inspection);
    return finished(block({define_parameters(kernel), code}), region, source);
  };
  RegionCode code{escaping_declarations(region), nullptr, nullptr, offload ? offload->text : ""};
  const Inspector* inspector = kernel.inspector.get();
  const auto plan =
      inspector && inspector->is_worth_keeping ? std::make_optional<Plan>(kernel, source) : std::nullopt;
  if (!inspector) {
    code.body = with({});
  } else if (!plan || !plan->obstacle().empty()) {
    code.body = with({declare_results(*inspector), inspect(kernel), free_results(*inspector),
                      plan ? before_executor : ""});
  } else {
    code.body = with({plan->make_own(), nullptr, free_results(*inspector), before_executor});
    code.planned = with({plan->take_given(), plan->check_sizes()});
  }
  return code;
}

}  // namespace floe
