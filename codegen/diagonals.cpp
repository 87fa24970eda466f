#include "codegen/diagonals.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/liveness.h"
#include "polyhedral/nest.h"

namespace floe {
namespace {

/// The search takes the square of this, and more vectors would not stay in registers.
constexpr std::size_t kMostAccesses = 32;

/// An access, with its place in the innermost loop.
struct Slot {
  Statement* statement = nullptr;
  int position = 0;  ///< Of the statement.
  int index = 0;     ///< Among its accesses.

  [[nodiscard]] const Access& access() const { return statement->accesses[index]; }
};

/// An innermost loop at `depth` inside a vectorised one.
class Sweep {
 public:
  Sweep(const Kernel& kernel, Loop& loop, int depth) : kernel_(kernel), loop_(loop), depth_(depth) {
    int position = 0;
    for_each_statement(loop.body, [&](Statement& statement) {
      for (int index = 0; index < std::ssize(statement.accesses); ++index)
        if (statement.accesses[index].array->has_storage()) all_.push_back({&statement, position, index});
      ++position;
    });
    for (const Slot& store : all_)
      if (stores_across_rows(store)) grids_.push_back(store.access().array);
    std::ranges::copy_if(all_, std::back_inserter(slots_), [&](const Slot& slot) {
      return is_exact(slot.access()) && std::ranges::contains(grids_, slot.access().array);
    });
  }

  void note_inheritances() {
    if (slots_.size() > kMostAccesses) return;
    std::vector<Inheritance> found;
    for (int slot = 1; slot <= std::ssize(slots_); ++slot) found.push_back(inheritance_of(slot));
    if (std::ranges::none_of(found, &Inheritance::source)) return;
    for (const Inheritance& inheritance : found) note(slots_[inheritance.slot - 1], inheritance);
  }

 private:
  static bool is_exact(const Access& access) {
    return access.lvalue && access.is_affine && access.is_certain;
  }

  [[nodiscard]] bool stores_across_rows(const Slot& slot) const {
    const Access& access = slot.access();
    const int rank = access.array->rank();
    return access.surely_writes && is_exact(access) && access.array->kind != ArrayKind::Temporary &&
           rank > 1 && moves_along(*slot.statement, without_outputs(access.cells, rank - 1, 1), depth_ - 1);
  }

  /// { x of `a` -> y of `b` : y runs `trips` before x in the same run, and `lanes` further on if that is
  /// given }.
  [[nodiscard]] isl::map earlier(const Slot& a, const Slot& b, int trips, std::optional<int> lanes) const {
    const auto values = [&](const Statement& statement, int back, int across) {
      std::vector<isl::pw_aff> loops = statement.transform;
      loops[depth_] = loops[depth_].add_constant(loop_.is_descending ? back : -back);
      loops[depth_ - 1] = loops[depth_ - 1].add_constant(across);
      if (!lanes) loops.erase(loops.begin() + depth_ - 1);
      return tuple_map(rank_of(statement.domain), loops).intersect_domain(statement.domain);
    };
    return values(*a.statement, trips, lanes.value_or(0))
        .apply_range(values(*b.statement, 0, 0).reverse())
        .intersect_params(kernel_.context);
  }

  /// The stores to the load's cell from the start of the last trip up to the load.
  [[nodiscard]] std::vector<std::pair<const Slot*, isl::map>> recent_stores(const Slot& load) const {
    std::vector<std::pair<const Slot*, isl::map>> stores;
    for (const Slot& store : all_) {
      const auto touching =
          store.access().writes ? conflicts(kernel_, load.access(), store.access()) : std::nullopt;
      if (!touching) continue;
      isl::map now = touching->intersect(earlier(load, store, 0, {}));
      if (store.position >= load.position) now = now.subtract(earlier(load, store, 0, 0));
      const isl::map pairs = now.unite(touching->intersect(earlier(load, store, 1, {})));
      if (!pairs.is_empty()) stores.emplace_back(&store, pairs);
    }
    return stores;
  }

  /// The value is a store's if that is the only recent one, and a load's if there is none. Within a trip,
  /// values pass between the loads of one statement, and in one direction only, so that none waits for
  /// itself.
  [[nodiscard]] Inheritance inheritance_of(int number) const {
    const Slot& load = slots_[number - 1];
    const auto stores = recent_stores(load);
    if (!load.access().reads || stores.size() > 1) return {number};
    for (const auto& [trips, lanes] : {std::pair(1, 0), {1, 1}, {1, -1}, {0, 1}}) {
      for (int source = 1; source <= std::ssize(slots_); ++source) {
        const Slot& other = slots_[source - 1];
        const bool can_have_it =
            stores.empty()
                ? other.access().reads && (trips > 0 || other.position == load.position)
                : trips > 0 && other.access().surely_writes && &stores[0].first->access() == &other.access();
        if (!can_have_it || other.access().array != load.access().array) continue;
        const isl::map pairs = earlier(load, other, trips, lanes);
        if (pairs.is_subset(conflicts(kernel_, load.access(), other.access()).value()) && !pairs.is_empty() &&
            (stores.empty() || stores[0].second.is_subset(pairs)))
          return {number, source, !stores.empty(), lanes, trips};
      }
    }
    return {number};
  }

  static void note(const Slot& slot, const Inheritance& inheritance) {
    const auto noted = [&](const Expr& part) {
      if (part->kind != ExprKind::Access || part->value != slot.index) return part;
      ExprNode node = *part;
      node.facts.inheritance = inheritance;
      return make_expr(std::move(node));
    };
    Stmt& body = slot.statement->body;
    body = map_exprs(body, [&](const Expr& expr) { return rewrite(expr, noted); });
  }

  const Kernel& kernel_;
  const Loop& loop_;
  int depth_;
  std::vector<Slot> all_;
  std::vector<Array> grids_;
  std::vector<Slot> slots_;  ///< The accesses to `grids_`, numbered from 1.
};

}  // namespace

Kernel with_diagonals(Kernel kernel) {
  std::vector<int> sweeps;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    const Loop& loop = *path.back();
    if (path.size() > 1 && path[path.size() - 2]->marks.lanes > 1 && !has_inner_loops(loop) &&
        !loop.depends_on_data() && !loop.role)
      sweeps.push_back(loop.id);
  });
  for (const int id : sweeps) Sweep(kernel, find_loop(kernel, id), depth_of(kernel, id)).note_inheritances();
  return kernel;
}

}  // namespace floe
