// What generated code calls to learn about its threads, and to keep them in order without barriers.
#pragma once
#include "ast/tree.h"

namespace floe {

[[nodiscard]] Expr most_threads();
[[nodiscard]] Expr thread_number();

/// An array with a counter for each thread, which holds the position of the step that it has reached.
[[nodiscard]] Variable make_progress_counters();
/// A thread's own view of its team.
[[nodiscard]] Variable make_team_member();

/// Declares the member. All threads must do so together.
[[nodiscard]] Stmt join_team(const Variable& member, const Variable& counters);
[[nodiscard]] Stmt leave_team(const Variable& member);
[[nodiscard]] Expr has_turn(const Variable& member, const Expr& turn);
[[nodiscard]] Stmt report_position(const Variable& member, const Expr& position);
/// These return once the thread whose turn it is, or every thread, has reported a later position.
[[nodiscard]] Stmt await_turn(const Variable& member, const Expr& turn, const Expr& position);
[[nodiscard]] Stmt await_all(const Variable& member, const Expr& position);

}  // namespace floe
