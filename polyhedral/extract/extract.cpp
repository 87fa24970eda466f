#include "polyhedral/extract/extract.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/dependences.h"
#include "polyhedral/expansion.h"
#include "polyhedral/extract/unread.h"
#include "polyhedral/extract/walk.h"
#include "polyhedral/isl.h"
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

Kernel try_to_model(const std::shared_ptr<const Region>& region, Stores& stores) {
  Kernel kernel;
  kernel.region = region;
  kernel.context = all_parameters();
  model_region(kernel, stores);
  remove_unread_assignments(kernel, stores);
  expand_scalars(kernel);
  const std::size_t views = kernel.aliases.size();
  plan_overlap_tests(kernel);
  if (may_overwrite_integers(kernel, views)) stores.add_wild_access(true);
  return kernel;
}

}  // namespace

Kernel extract(const Region& region) {
  check_size(region);
  const auto shared = std::make_shared<const Region>(region);
  Stores stores(region.body);
  Kernel kernel;
  try {
    with_isl_budget("this region", [&] {
      // Each round knows more stores than the last, and there are only so many.
      do {
        kernel = try_to_model(shared, stores);
      } while (!stores.confirm());
      derive_dependences(kernel, kernel.arrays);
    });
  } catch (Refusal& refusal) {
    if (!refusal.location.file) refusal.location = region.location;
    throw;
  }
  return kernel;
}

}  // namespace floe
