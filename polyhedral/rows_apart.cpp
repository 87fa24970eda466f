#include "polyhedral/rows_apart.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/pointer_tables.h"
#include "polyhedral/footprint.h"
#include "polyhedral/isl.h"
#include "polyhedral/overlap.h"
#include "polyhedral/spans.h"

namespace floe {
namespace {

/// The number of tests grows with the square of this.
constexpr int kMostRows = 5;

isl::set rows_between(const Array& array, int first, int last) {
  const isl::pw_aff row = coordinate(array->rank(), 0);
  return row.ge_set(constant_function(array->rank(), first))
      .intersect(row.le_set(constant_function(array->rank(), last)));
}

/// The `u[s0]` of `u[s0][s1]`, if that is how the element starts and it is a pointer.
Expr first_pointer(const ArrayNode& array) {
  Expr part = array.element;
  while (!part->operands.empty() && !part->operands[0]->variable) part = part->operands[0];
  const bool is_entry = array.row_rank > 0 && part->kind == ExprKind::Index &&
                        part->type->kind == TypeKind::Pointer &&
                        part->operands[1]->variable == array.subscripts[0];
  return is_entry ? part : nullptr;
}

bool has_few_rows(const Kernel& kernel, const Array& array) {
  return array->kind == ArrayKind::Memory && first_pointer(*array) && !has_alias(kernel, array) &&
         !has_irregular_extent(kernel, array) &&
         std::ranges::all_of(*kernel.source_accesses, [&](const Access& access) {
           return access.array != array ||
                  access.cells.range().is_subset(rows_between(array, 0, kMostRows - 1));
         });
}

Expr pointer_to_row(const Kernel& kernel, const ArrayNode& array, int row) {
  const auto table = std::ranges::find(kernel.parameters, array.root, &Parameter::variable);
  if (table == kernel.parameters.end()) return subscript(reference(array.root), integer(row));
  const Expr& member = table->definition->operands.at(row);
  const Expr bare = uncast_pointer(member);
  return same_type(bare->type->element, member->type->element) ? bare : member;
}

Array row_as_array(Kernel& kernel, ArrayNode array, int row, int storage) {
  const Expr entry = first_pointer(array);
  const Expr pointer = pointer_to_row(kernel, array, row);
  array.id = kernel.new_id();
  array.name = to_c(pointer);
  array.root = root_variable(pointer);
  array.element = rewrite(array.element, [&](const Expr& part) { return part == entry ? pointer : part; });
  array.subscripts.erase(array.subscripts.begin());
  if (--array.row_rank == 0 && array.pointer == entry->type && pointer->type->kind == TypeKind::Pointer)
    array.pointer = pointer->type;
  array.storage = storage;
  array.span = make_variable(identifier_from(array.name) + "_span", span_type());
  return std::make_shared<const ArrayNode>(std::move(array));
}

}  // namespace

Kernel with_rows_apart(Kernel kernel) {
  std::set<int> whole;  // Fields of the same rows are taken apart together or not at all.
  for (const Array& array : kernel.arrays)
    if (!has_few_rows(kernel, array)) whole.insert(array->storage);
  std::vector<Array> arrays;
  std::vector<Access> accesses;
  std::ranges::copy_if(*kernel.source_accesses, std::back_inserter(accesses),
                       [&](const Access& access) { return whole.contains(access.array->storage); });
  std::map<std::pair<int, int>, int> storages;
  for (const Array& array : kernel.arrays) {
    if (whole.contains(array->storage)) arrays.push_back(array);
    for (int row = 0; row < kMostRows && !whole.contains(array->storage); ++row) {
      Array own;
      for (Access access : *kernel.source_accesses) {
        if (access.array != array) continue;
        access.cells = without_outputs(access.cells.intersect_range(rows_between(array, row, row)), 0, 1);
        if (access.cells.is_empty()) continue;
        const int storage = storages.try_emplace({array->storage, row}, kernel.new_id()).first->second;
        if (!own) own = arrays.emplace_back(row_as_array(kernel, *array, row, storage));
        access.array = own;
        accesses.push_back(std::move(access));
      }
    }
  }
  kernel.arrays = std::move(arrays);
  kernel.source_accesses = std::make_shared<const std::vector<Access>>(std::move(accesses));
  return kernel;
}

}  // namespace floe
