#include "polyhedral/extract/extract.h"
#include "polyhedral/extract/block_copies.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/dependences.h"
#include "polyhedral/expansion.h"
#include "polyhedral/extract/control.h"
#include "polyhedral/extract/swapped_arrays.h"
#include "polyhedral/extract/unread.h"
#include "polyhedral/extract/walk.h"
#include "polyhedral/isl.h"
#include "polyhedral/nest.h"
#include "polyhedral/overlap.h"

namespace floe {
namespace {

constexpr int kMostStatements = 2000;

void check_size(const Region& region) {
  int statements = 0;
  visit_stmts(region.body, [&](const Stmt& stmt) { statements += stmt->kind == StmtKind::Block ? 0 : 1; });
  if (statements > kMostStatements)
    throw Refusal(
        fmt::format("the region has {} statements, and the limit is {}", statements, kMostStatements),
        region.location);
}

/// Bounds and substituted values are read on the understanding that nothing overwrites them. The test on
/// entry sees to that, but not for an array that may alias another.
bool may_overwrite_integers(const Kernel& kernel, std::size_t first_alias) {
  return std::any_of(kernel.aliases.begin() + static_cast<long>(first_alias), kernel.aliases.end(),
                     [](const Alias& alias) {
                       return alias.first->element->type->kind != TypeKind::Floating ||
                              alias.second->element->type->kind != TypeKind::Floating;
                     });
}

/// Whether a statement of the source that assigns to the pointer is still in the model, or one in a loop.
bool is_still_swapped(const Kernel& kernel, const Expr& pointer) {
  return std::ranges::any_of(placements(kernel.body), [&](const Placement& place) {
    const Statement& statement = *place.statement;
    return (!statement.names.empty() || !place.loops.empty()) &&
           std::ranges::any_of(statement.accesses, [&](const Access& access) {
             return access.writes && access.lvalue && equal(access.lvalue, pointer);
           });
  });
}

/// An irregular subscript in one of a table's rows would count as one in any, and tie a product's two
/// vectors.
bool is_indexed_by_entries(const Kernel& kernel, const PointerTables& tables, const Expr& pointer) {
  const auto is_behind_it = [&](const Access& access) {
    return !access.is_affine && std::ranges::any_of(tables.all(), [&](const PointerTables::Table& table) {
      return table.variable == access.array->root && group_of({table.members}, pointer);
    });
  };
  return std::ranges::any_of(placements(kernel.body), [&](const Placement& place) {
    return !place.statement->bounds.empty() && std::ranges::any_of(place.statement->accesses, is_behind_it);
  });
}

/// Swapped pointers are read in the best of three ways that works: as entries of a table, with no swap left;
/// as arrays of their own, which each swap reads and writes; or as unknown pointers.
class Extractor {
 public:
  Extractor(const Region& region, const std::set<std::size_t>& offsets, int last_id)
      : region_(std::make_shared<const Region>(region)),
        source_(with_copy_nests(with_nests(with_idioms_rewritten(region.body), region, offsets), offsets)),
        last_id_(last_id),
        tabled_(find_swapped_pointers(region.body)) {
    keep_swaps_if([](const Expr& pointer) { return !pointer->variable; });
  }

  Kernel run() {
    // Each round knows more stores or tables than the last, or expects less of a swap.
    for (Stores stores(region_->body, swapped_);;) {
      try {
        Kernel kernel = try_to_model(stores);
        if (stores.confirm()) return kernel;
      } catch (const StartAgain&) {
        stores = Stores(region_->body, swapped_);
      }
    }
  }

 private:
  /// Gives up on a table for each group with such a pointer, and returns whether there was one.
  bool keep_swaps_if(const std::function<bool(const Expr&)>& is_needed) {
    const auto moved = std::erase_if(tabled_, [&](const Swapped& group) {
      if (std::ranges::none_of(group, is_needed)) return false;
      swapped_.push_back(group);
      return true;
    });
    if (moved == 0 && !tables_.all().empty()) return false;
    tables_ = {};
    for (const Swapped& group : tabled_) tables_.join(group);
    return moved > 0;
  }

  Kernel try_to_model(Stores& stores) {
    Kernel kernel;
    kernel.region = region_;
    kernel.context = all_parameters();
    kernel.last_id = last_id_;
    model_region(kernel, source_, stores, tables_);
    const auto is_needed = [&](const Expr& pointer) {
      return is_still_swapped(kernel, pointer) || is_indexed_by_entries(kernel, tables_, pointer);
    };
    if (keep_swaps_if(is_needed)) throw StartAgain();
    if (!share_footprints(kernel, swapped_)) {
      swapped_.clear();
      throw StartAgain();
    }
    remove_unread_assignments(kernel, stores);
    expand_scalars(kernel);
    const std::size_t views = kernel.aliases.size();
    plan_overlap_tests(kernel);
    if (may_overwrite_integers(kernel, views)) stores.add_wild_access(true);
    return kernel;
  }

  std::shared_ptr<const Region> region_;
  Nested source_;
  int last_id_;
  std::vector<Swapped> tabled_;
  std::vector<Swapped> swapped_;
  PointerTables tables_;
};

}  // namespace

Kernel extract(const Region& region) { return extract_nested(region, {}, 0); }

Kernel extract_nested(const Region& region, const std::set<std::size_t>& offsets, int last_id) {
  check_size(region);
  Kernel kernel;
  try {
    with_isl_budget("this region", [&] {
      kernel = Extractor(region, offsets, last_id).run();
      derive_dependences(kernel, kernel.arrays);
    });
  } catch (Refusal& refusal) {
    if (!refusal.location.file) refusal.location = region.location;
    throw;
  }
  return kernel;
}

}  // namespace floe
