// Moving statements to a new iteration space, whose relation to the old one data decide.
#pragma once
#include <map>

#include "ast/rewrite.h"
#include "inspector/entries.h"

namespace floe {

struct NewSpace {
  std::vector<Variable> counters;
  isl::map origin;  ///< From each new instance to the old ones that it may stand for.
  /// The old instances, in its domain or not, for which a new one may come to run.
  isl::set reached;
  Positions identity;  ///< The new counters that tell apart what the old `identity` did.
};

/// Whether the statements write the array, and conflict in it only where `position` gives them the same
/// tuple.
[[nodiscard]] bool is_kept_apart(const Kernel& kernel, const Array& array,
                                 const std::vector<Placement>& statements,
                                 const std::function<isl::map(const Statement&)>& position);

/// Keeps what was known of the arrays in a loop. Let two instances conflict in an array only if they agree in
/// the old identity. Then they do so only if they agree in the new, and a temporary can be indexed by that.
class Recounter {
 public:
  Recounter(Kernel& kernel, int loop, std::vector<Variable> identity);

  /// Gives the statement the space, and its accesses their cells in it. Its code still has the old counters.
  void move(Statement& statement, const NewSpace& space);
  /// Statements moved from now on get temporaries of their own.
  void start_part() { successors_.clear(); }
  /// Derives the dependences of the statements that have moved, from their order in the kernel.
  void finish();

 private:
  void study(const Array& array, const std::vector<Placement>& inside, const std::vector<Placement>& all);
  void move_temporary(const Statement& old, Access& access, const NewSpace& space, const isl::map& identity);

  Kernel& kernel_;
  std::vector<Variable> identity_;
  std::vector<Array> arrays_;
  std::map<Array, std::shared_ptr<const isl::map>> private_;
  /// The temporaries that only this loop uses, with those of their copies' subscripts that the identity
  /// fixes.
  std::map<Array, std::vector<bool>> local_;
  std::map<Array, Array> successors_;
};

/// Adds a read of an inspector's array at these functions of the instance, and returns it as an index
/// expression.
[[nodiscard]] Expr read_inspected(const Kernel& kernel, Statement& statement, const Array& array,
                                  const std::vector<isl::pw_aff>& subscripts);
/// The same for subscripts that data decide.
[[nodiscard]] Expr read_inspected(Statement& statement, const Array& array,
                                  const std::vector<Expr>& subscripts, const isl::map& cells);
/// Applies to the statement's code and to its lvalues.
void edit_code(Statement& statement, const ExprRewriter& rewriter);
void replace_counter(Statement& statement, const Variable& counter, const Expr& value);
void replace_access(Statement& statement, std::int64_t number, const Expr& value);
/// Drops the casts that are left where index expressions have taken the place of loads.
void simplify_subscripts(Statement& statement);
/// Drops the accesses that the code no longer has.
void prune_accesses(Statement& statement);

}  // namespace floe
