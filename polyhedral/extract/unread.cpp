#include "polyhedral/extract/unread.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/affine.h"
#include "polyhedral/isl.h"
#include "polyhedral/nest.h"

namespace floe {
namespace {

/// The integer or pointer variable that is all that the statement changes, or null.
Array sole_target(const Statement& statement) {
  Array target;
  for (const Access& access : statement.accesses) {
    if (!access.writes) continue;
    const Type& type = access.array->element->type;
    if ((target && target != access.array) || !access.lvalue || !access.lvalue->variable ||
        type->is_volatile || !(is_integer(type) || type->kind == TypeKind::Pointer))
      return nullptr;
    target = access.array;
  }
  return target;
}

/// Whether any statement but its own assignments reads it or takes its address.
bool has_readers(const Kernel& kernel, const Array& array) {
  bool found = false;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses)
      found = found || (access.array == array && sole_target(statement) != array);
  });
  return found;
}

void clear_assignments(Kernel& kernel, const Array& array) {
  remove_statements(kernel.body, [&](const Statement& statement) {
    return statement.names.empty() && sole_target(statement) == array;
  });
  for_each_statement(kernel.body, [&](Statement& statement) {
    if (sole_target(statement) != array) return;
    statement.body = block({});
    statement.accesses.clear();
  });
}

/// Instance to its place in the order of the source, as a tuple of `length` numbers.
std::vector<isl::pw_aff> time_of(const Kernel& kernel, const Placement& place, int length) {
  const int rank = rank_of(place.statement->domain);
  std::vector<isl::pw_aff> time;
  const Nodes* siblings = &kernel.body;
  for (int depth = 0; depth <= rank; ++depth) {
    const auto position = std::ranges::find_if(*siblings, [&](const Node& node) {
      return depth < rank ? node.loop() == place.loops[depth] : node.statement() == place.statement;
    });
    time.push_back(constant_function(rank, position - siblings->begin()));
    if (depth == rank) break;
    time.push_back(coordinate(rank, depth).scale(place.loops[depth]->is_descending ? -1 : 1));
    siblings = &place.loops[depth]->body;
  }
  time.resize(length, constant_function(rank, 0));
  return time;
}

/// The value of the last assignment, if only loops assign to it and always affine values.
std::optional<isl::pw_aff> final_value(Kernel& kernel, const Array& array, Stores& stores) {
  std::vector<Placement> writers = placements(kernel.body);
  std::erase_if(writers, [&](const Placement& place) { return sole_target(*place.statement) != array; });
  int length = 0;
  for (const Placement& place : writers)
    length = std::max(length, 2 * static_cast<int>(place.loops.size()) + 1);
  isl::set timed_values = isl::set::empty(tuple_space(length + 1));
  AffineReader reader(kernel, stores);
  for (const Placement& place : writers) {
    const Statement& statement = *place.statement;
    const Expr& store = statement.body->value;
    if (!statement.names.empty() || !statement.guards.empty() || statement.accesses.size() > 1 ||
        store->text != "=")
      return std::nullopt;
    const auto value = reader.value(store->operands[1], {statement.counters, statement.domain});
    if (!value) return std::nullopt;
    std::vector<isl::pw_aff> tuple = time_of(kernel, place, length);
    tuple.push_back(*value);
    timed_values = timed_values.unite(statement.domain.apply(tuple_map(rank_of(statement.domain), tuple)));
  }
  return timed_values.lexmax_pw_multi_aff().at(length).coalesce();
}

bool is_assigned(const Kernel& kernel, const Array& array) {
  return std::ranges::any_of(placements(kernel.body),
                             [&](const Placement& place) { return sole_target(*place.statement) == array; });
}

}  // namespace

void remove_unread_assignments(Kernel& kernel, Stores& stores) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const Array& array : kernel.arrays) {
      if (!is_assigned(kernel, array) || has_readers(kernel, array)) continue;
      if (array->is_live_after) {
        const auto value =
            stores.is_only_named(array->root) ? final_value(kernel, array, stores) : std::nullopt;
        if (!value) continue;
        kernel.final_values.push_back({array->root, *value});
      }
      clear_assignments(kernel, array);
      has_changed = true;
    }
  }
}

}  // namespace floe
