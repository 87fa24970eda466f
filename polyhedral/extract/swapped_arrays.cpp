#include "polyhedral/extract/swapped_arrays.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "polyhedral/spans.h"

namespace floe {
namespace {

/// The swapped pointer that the lvalue lies behind, or null.
Expr pointer_behind(const Expr& lvalue, const std::vector<Swapped>& groups) {
  for (Expr part = lvalue; !part->operands.empty(); part = part->operands[0])
    if (group_of(groups, part->operands[0])) return part->operands[0];
  return nullptr;
}

/// The array of this shape behind `other`, which is made if the source has none.
Array counterpart(Kernel& kernel, const Array& array, const Expr& pointer, const Expr& other) {
  ArrayNode twin = *array;
  twin.element =
      rewrite(array->element, [&](const Expr& part) { return equal(part, pointer) ? other : part; });
  twin.root = root_variable(other);
  twin.name = to_c(other);
  twin.span = make_variable(identifier_from(twin.name) + "_span", span_type());
  twin.storage = twin.id = kernel.new_id();
  if (array->pointer == pointer->type) twin.pointer = other->type;
  const Path path = path_of(twin.element).value_or(Path{});
  for (const Array& known : kernel.arrays) {
    const auto known_path = path_of(known->element);
    if (!known_path || !same_storage(*known_path, path)) continue;
    if (to_c(known->element) == to_c(twin.element) &&
        known->has_overlapping_rows == twin.has_overlapping_rows)
      return known;
    twin.storage = known->storage;
  }
  return kernel.arrays.emplace_back(std::make_shared<const ArrayNode>(std::move(twin)));
}

}  // namespace

bool share_footprints(Kernel& kernel, const std::vector<Swapped>& groups) {
  std::vector<Access> all;
  for (Access access : *kernel.source_accesses) {
    const Array array = access.array;
    const Expr pointer = pointer_behind(array->element, groups);
    if (!pointer) {
      all.push_back(access);
      continue;
    }
    if (!access.is_affine && array->row_rank > 0) return false;
    access.is_certain = false;
    // What a pointer leads to changes with each swap, even if nothing is stored there.
    access.writes = true;
    for (const Expr& other : *group_of(groups, pointer)) {
      access.array = equal(other, pointer) ? array : counterpart(kernel, array, pointer, other);
      all.push_back(access);
      const std::pair twins{array, access.array};
      if (!access.is_affine && access.array != array && !std::ranges::contains(kernel.twins, twins))
        kernel.twins.push_back(twins);
    }
  }
  kernel.source_accesses = std::make_shared<const std::vector<Access>>(std::move(all));
  return true;
}

}  // namespace floe
