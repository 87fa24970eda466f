#include "codegen/openmp/team_calls.h"

#include "ast/build.h"

namespace floe {
namespace {

using HelperPointer = std::shared_ptr<const Helper>;

/// Processors fetch cache lines in pairs, so counters lie 128 bytes apart.
constexpr int kCounterStride = 16;

HelperPointer helper(const char* name, const char* definition, std::vector<HelperPointer> needs = {}) {
  return std::make_shared<const Helper>(Helper{name, definition, std::move(needs)});
}

const auto kThreads = helper("floe_threads", R"(#ifdef _OPENMP
int omp_get_max_threads(void), omp_get_thread_num(void);
#define floe_threads() omp_get_max_threads()
#define floe_thread() omp_get_thread_num()
#else
#define floe_threads() 1
#define floe_thread() 0
#endif)");
const auto kThread = helper("floe_thread", "", {kThreads});

const auto kTeam = helper(
    "floe_team",
    R"(// Each thread reports the position of the step that it has reached, having finished all its earlier ones.
typedef struct { long (*progress_)[16], thread_, threads_; } floe_team;
static inline void floe_reach(floe_team team_, long position_) {
  __atomic_store_n(team_.progress_[team_.thread_], position_, __ATOMIC_RELEASE);
}
static inline floe_team floe_join(long (*progress_)[16]) {
  floe_team team_ = {progress_, floe_thread(), 1};
  floe_reach(team_, -__LONG_MAX__);
#ifdef _OPENMP
  int omp_get_num_threads(void);
  team_.threads_ = omp_get_num_threads();
#pragma omp barrier
#endif
  return team_;
}
#define floe_has_turn(team, turn) ((turn) % (team).threads_ == (team).thread_))",
    {kThreads});
const auto kReach = helper("floe_reach", "", {kTeam});
const auto kJoin = helper("floe_join", "", {kTeam});
const auto kHasTurn = helper("floe_has_turn", "", {kTeam});

// A thousand loads take about as long as one switch of threads.
const auto kAwait = helper(
    "floe_await",
    R"(// Waits until the thread whose turn it is has passed a position. It may need this core to get there.
int sched_yield(void);
static inline void floe_await(floe_team team_, long turn_, long position_) {
  const long *const counter_ = team_.progress_[turn_ % team_.threads_];
  for (unsigned looks_ = 1; __atomic_load_n(counter_, __ATOMIC_ACQUIRE) <= position_; looks_++)
    if (looks_ % 1024 == 0) sched_yield();
})",
    {kTeam});
const auto kAwaitAll =
    helper("floe_await_all", R"(static inline void floe_await_all(floe_team team_, long position_) {
  for (long turn_ = 0; turn_ < team_.threads_; turn_++) floe_await(team_, turn_, position_);
})",
           {kAwait});

Stmt call(const HelperPointer& function, std::vector<Expr> arguments) {
  return evaluate(call_helper(function, void_type(), std::move(arguments), Effects::Unknown));
}

}  // namespace

Expr most_threads() { return call_helper(kThreads, int_type(), {}); }

Expr thread_number() { return call_helper(kThread, int_type(), {}); }

Variable make_progress_counters() {
  return make_variable("progress", array_of(array_of(index_type(), integer(kCounterStride)), most_threads()));
}

Variable make_team_member() {
  return make_variable("team", std::make_shared<const TypeNode>(
                                   TypeNode{.name = kTeam->name, .is_const = true, .helper = kTeam}));
}

Stmt join_team(const Variable& member, const Variable& counters) {
  const Expr first = unary("&", subscript(reference(counters), integer(0)));
  return declare(member, call_helper(kJoin, member->type, {first}, Effects::Unknown));
}

Stmt leave_team(const Variable& member) {
  return report_position(member, constant("__LONG_MAX__", index_type()));
}

Expr has_turn(const Variable& member, const Expr& turn) {
  return call_helper(kHasTurn, int_type(), {reference(member), turn});
}

Stmt report_position(const Variable& member, const Expr& position) {
  return call(kReach, {reference(member), position});
}

Stmt await_turn(const Variable& member, const Expr& turn, const Expr& position) {
  return call(kAwait, {reference(member), turn, position});
}

Stmt await_all(const Variable& member, const Expr& position) {
  return call(kAwaitAll, {reference(member), position});
}

}  // namespace floe
