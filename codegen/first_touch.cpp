#include "codegen/first_touch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/entry_tests.h"
#include "codegen/first_users.h"
#include "codegen/lower/lower_loops.h"
#include "codegen/names.h"
#include "codegen/openmp/progress.h"
#include "codegen/openmp/threads.h"
#include "codegen/outside.h"
#include "codegen/tidy.h"
#include "polyhedral/extract/stores.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/relaxation.h"

namespace floe {
namespace {

// Only a write gives a page memory. No system has pages of less than 4 KiB.
const auto kTouch = std::make_shared<const Helper>(Helper{
    "floe_touch",
    R"(// Writes a byte back atomically, unless it lies in the page that was touched last. Gives its page.
static inline long floe_touch(const volatile void *cell_, long last_page_) {
  const __UINTPTR_TYPE__ address_ = (__UINTPTR_TYPE__)cell_;
  if ((long)(address_ >> 12) != last_page_) __atomic_fetch_or((volatile char *)address_, 0, __ATOMIC_RELAXED);
  return (long)(address_ >> 12);
})"});

Stmt touch(const Expr& cell) {
  return evaluate(call_helper(kTouch, index_type(), {unary("&", cell), integer(-1)}, Effects::Unknown));
}

bool is_touch(const Expr& expr) { return expr->callee && expr->callee->helper == kTouch; }

/// Whether the routine can tell the variable, or the table of swapped pointers, from its arguments.
bool is_reachable(const Kernel& kernel, const Variable& root) {
  const auto table = std::ranges::find(kernel.parameters, root, &Parameter::variable);
  const Expr source =
      table != kernel.parameters.end() && table->definition ? table->definition : reference(root);
  return !contains(source, [&](const Expr& part) {
    return part->variable && !is_known_outside(*kernel.region, part->variable);
  });
}

/// Tables of pointers are filled already, a constant object cannot be written, and a bit-field has no
/// address.
bool holds_fresh_data(const Array& array) {
  const Expr& cell = array->element;
  return cell->type->kind != TypeKind::Pointer && !cell->type->is_volatile && !is_bit_field(cell) &&
         (array->pointer || !cell->type->is_const);
}

Statement touching(Kernel& kernel, const FirstUse& use) {
  const Statement& user = *use.statement;
  const isl::pw_multi_aff subscripts = use.cells.as_pw_multi_aff();
  Expr cell = use.array->element;
  for (int k = 0; k < use.array->rank(); ++k)
    cell = substitute_index(cell, use.array->subscripts[k],
                            value_expr(subscripts.at(k), names_of(kernel.parameters), user.counters));
  return {.id = kernel.new_id(),
          .counters = user.counters,
          .domain = use.cells.domain(),
          .transform = user.transform,
          .body = touch(cell),
          .is_source = false};
}

/// A statement with an instance for each tuple of the loops' values.
Statement at_each(Kernel& kernel, const isl::set& values, std::vector<Variable> counters, Stmt body) {
  return {.id = kernel.new_id(),
          .counters = std::move(counters),
          .domain = values,
          .transform = coordinates(rank_of(values), 0, rank_of(values)),
          .body = std::move(body),
          .is_source = false};
}

/// Goes through all cells in order. Threads take equal parts, as they mostly do in the kernel.
Node sweep_over(Kernel& kernel, const Array& array, const isl::set& cells) {
  Node nest = at_each(kernel, cells, array->subscripts, touch(array->element));
  for (int depth = array->rank(); depth-- > 0;) {
    Loop loop = new_loop(kernel, depth + 1 == array->rank()   ? "cell"
                                 : depth + 2 == array->rank() ? "row"
                                                              : "plane");
    loop.marks.parallel = depth == 0;
    if (depth == 0) loop.meaning = fmt::format("Any pages of {} that are left.", array->name);
    loop.body.push_back(std::move(nest));
    nest = std::move(loop);
  }
  return nest;
}

/// Threads share a loop by strips if it is unrolled or vectorised. Only explicit chunks make that matter.
LoopMarks thread_marks(const LoopMarks& marks) {
  if (marks.schedule.starts_with("dynamic") || marks.schedule.starts_with("guided"))
    throw Refusal(fmt::format("first_touch cannot tell which thread gets what under the schedule \"{}\"",
                              marks.schedule));
  return {.parallel = marks.parallel,
          .schedule = marks.schedule,
          .collapse = marks.collapse,
          .unroll = marks.parallel ? marks.unroll * marks.lanes : 1};
}

/// Rewrites a kernel's loops so that they only touch, and so that every thread keeps its share.
class Toucher {
 public:
  Toucher(const Kernel& kernel, std::vector<FirstUse> uses)
      : kernel_(kernel), uses_(std::move(uses)), dealt_(with_progress_counters(kernel)) {}

  Stmt code() {
    Kernel kernel = dealt_.kernel;
    kernel.body = touches_for(dealt_.kernel.body);
    std::set<Array> swept;
    for (const FirstUse& use : uses_) {
      if (!swept.insert(use.array).second) continue;
      if (const isl::set cells = touchable_cells(kernel_, use.array); is_bounded(cells))
        kernel.body.push_back(sweep_over(dealt_.kernel, use.array, cells));
    }
    kernel.arrays.clear();
    const Stmt loops = rewrite_stmts(scan(std::move(kernel), dealt_.frames), [&](const Stmt& stmt) {
      return stmt->kind == StmtKind::Directive ? block({}) : with_possible_collapse(stmt);
    });
    return block({dealt_.counters, loops});
  }

 private:
  Nodes touches_for(const Nodes& nodes) {
    Nodes result;
    for (const Node& node : nodes) {
      if (node.loop()) {
        if (Loop loop = touches_for(*node.loop()); !loop.body.empty()) result.emplace_back(std::move(loop));
        continue;
      }
      const Statement& statement = *node.statement();
      for (const FirstUse& use : uses_)
        if (use.statement && use.statement->id == statement.id &&
            use.statement->domain.is_equal(statement.domain))
          result.emplace_back(touching(dealt_.kernel, use));
    }
    return result;
  }

  Loop touches_for(const Loop& loop) {
    path_.push_back(&loop);
    Loop result = loop;
    result.body = touches_for(loop.body);
    if (!result.body.empty()) {
      result.marks = thread_marks(loop.marks);
      if (thread_depth(path_) == std::ssize(path_)) keep_owners(loop, result.body);
    }
    path_.pop_back();
    return result;
  }

  /// A dealt loop keeps the header that picks a thread's turns. OpenMP divides the whole range of a parallel
  /// loop, so a statement that leaves no code holds that open, in the outer iterations that touch something.
  void keep_owners(const Loop& loop, Nodes& touches) {
    const int depth = static_cast<int>(path_.size());
    if (loop.marks.is_dealt) {
      if (const Statement* first = loop.body.front().statement(); first && first->is_header) {
        Statement header = *first;
        header.domain = header.domain.intersect(relaxed_iterations(touches, depth, kernel_.context));
        touches.insert(touches.begin(), std::move(header));
      }
      return;
    }
    const auto is_parallel = [](const Loop* outer) { return outer->marks.parallel; };
    const int outside = static_cast<int>(std::ranges::find_if(path_, is_parallel) - path_.begin());
    const isl::set range =
        iterations(loop.body, depth)
            .intersect(extended(relaxed_iterations(touches, outside, kernel_.context), depth - outside));
    touches.emplace_back(at_each(dealt_.kernel, range, {}, directive("")));
    for (const Loop* shared : std::span(path_).subspan(outside)) shared_loops_.insert(shared->id);
  }

  /// isl leaves out a loop of one trip.
  [[nodiscard]] Stmt with_possible_collapse(const Stmt& stmt) const {
    if (stmt->marks.collapse == 1) return stmt;
    StmtNode node = *stmt;
    node.marks.collapse = 0;
    for (Stmt loop = stmt; loop && shared_loops_.contains(loop->loop); ++node.marks.collapse) {
      const std::vector<Stmt>& inside = loop->children[0]->children;
      loop = inside.size() == 1 ? inside[0] : nullptr;
    }
    return make_stmt(std::move(node));
  }

  const Kernel& kernel_;
  std::vector<FirstUse> uses_;
  WithProgress dealt_;
  LoopPath path_;
  std::set<int> shared_loops_;
};

/// Each touch in an innermost loop remembers its last page, so that few cost an atomic write.
Stmt with_pages_remembered(const Stmt& code) {
  return rewrite_stmts(code, [](const Stmt& stmt) {
    const auto is_loop = [](const Stmt& part) { return part->kind == StmtKind::Range; };
    if (!is_loop(stmt) || stmt->marks.parallel || contains_stmt(stmt->children[0], is_loop)) return stmt;
    std::vector<Stmt> pages;
    const Stmt loop = map_exprs(stmt, [&](const Expr& expr) {
      if (!is_touch(expr)) return expr;
      const Variable page =
          make_variable(root_variable(expr->operands[0]->operands[0])->name + "_page", index_type());
      pages.push_back(declare(page, expr->operands[1]));
      return assign("=", reference(page), with_operands(expr, {expr->operands[0], reference(page)}));
    });
    return block({block(pages), loop});
  });
}

/// Where the kernel would fall back on the original loops, its model says nothing of which cells exist.
Stmt under_requirements(Kernel kernel, const Stmt& code) {
  kernel.arrays.clear();
  kernel.extent_probe = std::make_shared<const Nodes>();
  const Variable obstacle = make_variable("obstacle", pointer_to(with_const(void_type(), true)));
  const Stmt tests = entry_tests(kernel, obstacle);
  std::vector<Stmt> constants;
  for (const auto& [variable, value] : kernel.region->known_on_entry)
    if (variable->storage == Storage::Local) constants.push_back(declare(variable, integer(value)));
  return block({block(constants), define_parameters(kernel),
                tests->children.empty() ? code
                                        : block({declare(obstacle, integer(0)), tests,
                                                 if_then(unary("!", reference(obstacle)), code)})});
}

void require_known_sizes(const Region& region, const Stmt& code) {
  for (const Variable& variable : free_variables(code)) {
    if (is_known_outside(region, variable)) continue;
    Refusal refusal(fmt::format("first_touch needs {}, whose value it cannot tell from the arguments of {}",
                                variable->name, region.function.name),
                    variable->location);
    refusal.help = "move the loops into a function that takes it as a parameter, and leaves it unchanged";
    throw Refusal(refusal);
  }
}

/// Names the arrays that the routine leaves out, and keeps compilers from warning of unused parameters.
Stmt with_omissions(const Function& function, const std::set<std::string>& unreachable, const Stmt& code) {
  std::vector<Stmt> statements{uses_of_idle_parameters(function, code)};
  if (!unreachable.empty())
    statements.push_back(
        directive(fmt::format("// Out of reach from here: {}.", fmt::join(unreachable, ", "))));
  return block({block(statements), code});
}

}  // namespace

Stmt first_touch_code(const Kernel& kernel, const SourceFile& source) {
  const Region& region = *kernel.region;
  if (kernel.inspector) throw Refusal("first_touch cannot follow loops that need an inspector");
  std::vector<FirstUse> uses = first_uses(kernel);
  std::set<std::string> unreachable;
  std::erase_if(uses, [&](const FirstUse& use) {
    if (!holds_fresh_data(use.array)) return true;
    if (is_reachable(kernel, use.array->root)) return false;
    unreachable.insert(use.array->name);
    return true;
  });
  if (uses.empty()) {
    Refusal refusal("first_touch finds no array that threads divide and that the arguments lead to");
    refusal.help =
        unreachable.empty()
            ? "it follows the loops of parallel, pipeline and time_tile"
            : fmt::format("pass {} as a parameter that the function leaves unchanged", *unreachable.begin());
    throw Refusal(refusal);
  }
  const Stmt loops = lower_loops(without_unread_variables(Toucher(kernel, std::move(uses)).code()));
  const Stmt threaded = with_openmp(with_pages_remembered(loops), [](int, int) { return true; });
  const Stmt code = without_unread_variables(under_requirements(kernel, threaded));
  require_known_sizes(region, code);
  std::set<std::string> reserved = source.reserved_names;
  for (const Variable& parameter : region.function.parameters) reserved.insert(parameter->name);
  std::set<std::string> reusable;
  for (const Variable& variable : variables_set_in(region.body)) reusable.insert(variable->name);
  return with_omissions(region.function, unreachable, with_distinct_names(code, reserved, reusable));
}

}  // namespace floe
