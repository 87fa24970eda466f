// The one check that every reordering and every mark goes through.
#pragma once
#include "polyhedral/nest.h"

namespace floe {

/// Pairs of a dependence that the kernel's order and marks do not keep in order.
struct Violation {
  const Dependence* dependence = nullptr;
  Placement source;
  Placement sink;
  isl::map pairs;
  int depth = 0;         ///< Of the loop that decides their order; the number of shared loops if none does.
  bool is_race = false;  ///< That loop is parallel, and they are in different iterations of it.
};

/// Let D hold the pairs (x, y) of a dependence, and T give the values of the loops around an instance. Going
/// inwards, a loop with T(y) before T(x) breaks a pair, and one with T(y) after T(x) settles it, unless it is
/// parallel. A jammed or vectorised loop runs a strip of iterations in lockstep, so it settles only the pairs
/// that are further apart than a strip is wide. What no loop settles, the order of the statements must.
/// Calls `report` for each violation of the chosen dependences, until it returns false.
void find_violations(const Kernel& kernel, const std::function<bool(const Dependence&)>& chosen,
                     const std::function<bool(const Violation&)>& report);

/// A Refusal with two real iterations as its witness.
class Illegal : public Refusal {
 public:
  using Refusal::Refusal;
  /// The loops that both iterations share, from the outermost to the one that decides their order.
  std::vector<int> loops;
  bool is_reduction = false;
};

/// Throws Illegal if `command` has left a dependence broken, and Refusal if marks contradict each other.
/// What is just as it was in the legal kernel `before` is not checked again.
void check_legality(const Kernel& kernel, const std::string& command, const Kernel* before = nullptr);

/// Whether the loop's iterations are independent as the kernel stands, reorderable updates aside.
[[nodiscard]] bool can_be_parallel(const Kernel& kernel, int loop);

/// How much later in its loop at `depth` the second of each pair is, on the tuples (first, second).
[[nodiscard]] isl::pw_aff lead_at(const Placement& source, const Placement& sink, int depth);

/// Calls `action` with each pair of pieces that a dependence joins, and the pairs (first, second) between
/// them.
void for_each_dependent_pair(
    const std::vector<Placement>& all, const Dependence& dependence,
    const std::function<void(const Placement&, const Placement&, const isl::set&)>& action);

}  // namespace floe
