#include "codegen/cuda/barriers.h"

#include <algorithm>
#include <utility>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "codegen/cuda/runtime.h"
#include "polyhedral/isl.h"

namespace floe::cuda {
namespace {

constexpr const char* kSynchronise = "__syncthreads";

/// Whatever such a loop has done lies before a barrier.
bool ends_in_barrier(const Node& node) {
  const Statement* last = node.loop() ? node.loop()->body.back().statement() : nullptr;
  return last && last->thread.empty();
}

class BarrierPlacer {
 public:
  BarrierPlacer(Kernel& kernel, const Launch& launch) : kernel_(kernel), launch_(launch) {}

  /// `loop` is the one whose body the nodes are, unless they are the block's.
  void place(Nodes& nodes, int depth, const Loop* loop) {
    for (Node& node : nodes)
      if (node.loop()) place(node.loop()->body, depth + 1, node.loop());
    std::vector<std::size_t> before;  // The nodes that a barrier precedes.
    for (std::size_t second = 1; second < nodes.size(); ++second) {
      std::size_t first = before.empty() ? 0 : before.back();
      while (first < second && !must_wait(nodes[first], nodes[second], depth, nullptr)) ++first;
      if (first < second) before.push_back(second);
    }
    if (loop && loop->marks.trips != 1 && has_open_carry(nodes, depth, *loop, before))
      before.push_back(nodes.size());
    const isl::set domain = before.empty() ? all_tuples(depth) : iterations(nodes, depth);
    for (auto position = before.rbegin(); position != before.rend(); ++position) {
      Statement barrier = statement_over(kernel_, domain, depth);
      barrier.body = barrier_code();
      nodes.insert(nodes.begin() + static_cast<long>(*position), std::move(barrier));
    }
  }

 private:
  /// Whether a node after the last barrier meets one before the first in a later iteration.
  bool has_open_carry(const Nodes& nodes, int depth, const Loop& loop,
                      const std::vector<std::size_t>& before) const {
    for (std::size_t first = before.empty() ? 0 : before.back(); first < nodes.size(); ++first)
      for (std::size_t second = 0; second < (before.empty() ? nodes.size() : before.front()); ++second)
        if (must_wait(nodes[first], nodes[second], depth - 1, &loop)) return true;
    return false;
  }

  /// Within one iteration of `depth` loops and, with a `carrier`, from one of its iterations to a later one.
  bool must_wait(const Node& first, const Node& second, int depth, const Loop* carrier) const {
    if (ends_in_barrier(first)) return false;
    const Nodes earlier{first};
    const Nodes later{second};
    for (const Placement& a : placements(earlier))
      for (const Placement& b : placements(later))
        for (const Access& x : a.statement->accesses)
          for (const Access& y : b.statement->accesses)
            if (must_wait(a, x, b, y, depth, carrier)) return true;
    return false;
  }

  bool must_wait(const Placement& a, const Access& x, const Placement& b, const Access& y, int depth,
                 const Loop* carrier) const {
    // What is still a temporary is one thread's own.
    if (x.array->kind == ArrayKind::Temporary || (x.is_atomic && y.is_atomic && x.fold == y.fold))
      return false;
    const auto all = meetings(kernel_, *a.statement, x, *b.statement, y);
    if (!all) return false;
    isl::map pairs = in_same_iteration(a, b, *all, depth);
    if (carrier)
      pairs = pairs.intersect(isl::manage((carrier->is_descending ? isl_pw_aff_gt_map : isl_pw_aff_lt_map)(
          a.statement->transform[depth].copy(), b.statement->transform[depth].copy())));
    // An asynchronous copy has only landed after a barrier, even for the thread that asked for it.
    if (x.array->device.is_filled_ahead) return !pairs.is_empty();
    return crosses_threads(pairs, *a.statement, *b.statement, launch_.shape);
  }

  [[nodiscard]] Stmt barrier_code() const {
    const auto call = [](const char* name) {
      return evaluate(call_helper(builtin(name), void_type(), {}, Effects::Unknown));
    };
    const auto is_filled_ahead = [](const Array& array) { return array->device.is_filled_ahead; };
    return block({std::ranges::any_of(launch_.shared, is_filled_ahead)
                      ? evaluate(call_runtime("floe_await_copies", void_type(), {}))
                      : nullptr,
                  call(kSynchronise)});
  }

  Kernel& kernel_;
  const Launch& launch_;
};

}  // namespace

void add_barriers(DeviceModel& model, const Launch& launch) {
  if (threads_in(launch.shape) > 1 || !launch.shared.empty())
    BarrierPlacer(model.kernel, launch).place(model.body_of(launch), launch.body_depth(), nullptr);
}

bool has_barrier(const Stmt& code) {
  return contains_stmt(code, [](const Stmt& stmt) {
    return stmt->value && stmt->value->callee && stmt->value->callee->name == kSynchronise;
  });
}

void require_uniform_barriers(const Stmt& code, std::set<Variable> own) {
  const auto varies = [&](const Expr& expr) {
    return contains(expr, [&](const Expr& part) { return own.contains(part->variable); });
  };
  visit_stmts(code, [&](const Stmt& stmt) {
    if (!varies(stmt->value) && !varies(stmt->condition) && !varies(stmt->limit)) return;
    if (stmt->variable) own.insert(stmt->variable);
    if (!has_barrier(stmt)) return;
    Refusal refusal(
        "threads would have to wait for each other in a loop that they run a different number of times",
        stmt->location);
    refusal.help = "give each block one row, or keep what the threads share outside that loop";
    throw Refusal(refusal);
  });
}

}  // namespace floe::cuda
