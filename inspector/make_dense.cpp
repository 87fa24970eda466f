#include "inspector/make_dense.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "inspector/loads.h"
#include "inspector/prepare.h"
#include "inspector/recount.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/isl.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"

namespace floe {
namespace {

/// A load such as `col[j]`, spelt out. The new counter is its value plus `offset`, so that it starts at 0
/// where the indices start at 1.
struct Index {
  std::string array;
  Expr load;
  std::int64_t offset = 0;
  std::vector<std::string> users = {};  ///< The arrays that it subscripts.
};

std::int64_t offset_in_subscripts(const Statement& statement, const Expr& node) {
  std::int64_t offset = 0;
  for (const Access& user : statement.accesses)
    floe::visit(user.lvalue, [&](const Expr& part) {
      if (part->kind == ExprKind::Index)
        offset = index_constant(index_subtract(part->operands[1], node)).value_or(offset);
    });
  return offset;
}

std::vector<std::string> users_of(const Statement& statement, const Expr& node) {
  std::vector<std::string> names;
  for (const Access& user : statement.accesses)
    if (contains(user.lvalue, [&](const Expr& part) { return equal(part, node); }))
      names.push_back(user.array->name);
  return names;
}

std::vector<Index> indices_in(const Kernel& kernel, const std::vector<Placement>& inside,
                              const Variable& counter) {
  std::vector<Index> found;
  for (const Placement& place : inside) {
    const Statement& statement = *place.statement;
    SureLoads sure;
    sure.add_beside(place);
    for (const Access& access : statement.accesses) {
      if (!is_subscript(statement, access) || !is_integer(access.lvalue->type) || !follows(access, counter))
        continue;
      const Expr node = node_of(statement, access);
      const Expr load = spelt_out(statement, node);
      if (is_known_early(kernel, statement, node) && sure.cover(statement, node) &&
          std::ranges::none_of(found, [&](const Index& other) { return equal(other.load, load); }))
        found.push_back(
            {access.array->name, load, offset_in_subscripts(statement, node), users_of(statement, node)});
    }
  }
  return found;
}

Index chosen_index(std::vector<Index> all, const std::string& by, const Loop& loop) {
  std::vector<std::string> names;
  for (const Index& index : all) names.push_back(index.array);
  std::erase_if(all, [&](const Index& index) {
    return !by.empty() && index.array != by && !std::ranges::contains(index.users, by);
  });
  if (all.size() == 1 || (!by.empty() && !all.empty())) return all.front();
  Refusal refusal(
      names.empty()
          ? fmt::format("no subscript in loop {} comes from an index array that can be inspected", loop.name)
          : fmt::format("make_dense needs one index array of loop {}", loop.name));
  if (names.empty())
    refusal.notes.push_back(
        {loop.location, "it must be read in every iteration, and stay unchanged in the region"});
  else
    refusal.help = fmt::format("choose with {{by = \"{}\"}}", fmt::join(names, "\"} or {by = \""));
  throw Refusal(refusal);
}

std::optional<isl::pw_aff> as_function(Expr index, const std::vector<Variable>& counters) {
  const int rank = static_cast<int>(counters.size());
  isl::pw_aff function = constant_function(rank, 0);
  for (int k = 0; k < rank; ++k) {
    const auto factor = index_coefficient(index, counters[k]);
    if (!factor) return std::nullopt;
    function = function.add(coordinate(rank, k).scale(*factor));
    index = substitute_index(index, counters[k], integer(0));
  }
  const auto rest = index_constant(index);
  return rest ? std::optional(function.add_constant(*rest)) : std::nullopt;
}

/// Tells the cells of the subscripts that have become affine. The access stays irregular, since most values
/// of the new counter name no element.
void tighten(Access& access, const std::vector<Variable>& counters, const Variable& dense) {
  Expr own = access.lvalue;
  for (Expr general = access.array->element; own->kind == general->kind && !own->operands.empty();
       general = general->operands[0], own = own->operands[0]) {
    if (own->kind != ExprKind::Index || !mentions(own->operands[1], dense)) continue;
    const auto& subscripts = access.array->subscripts;
    const auto dimension = std::ranges::find(subscripts, general->operands[1]->variable);
    const auto value = as_function(own->operands[1], counters);
    if (!value || dimension == subscripts.end() || access.array->row_rank > 0) continue;
    const isl::map subscript =
        tuple_map(access.array->rank(),
                  {coordinate(access.array->rank(), static_cast<int>(dimension - subscripts.begin()))});
    access.cells = access.cells.intersect(value->as_map().apply_range(subscript.reverse()));
  }
}

void use_counter(Statement& statement, const Index& index, const Variable& dense) {
  for (std::int64_t k = 0; k < std::ssize(statement.accesses); ++k) {
    const Expr lvalue = statement.accesses[k].lvalue;
    if (lvalue && equal(spelt_out(statement, lvalue), index.load))
      replace_access(statement, k, in_source_type(lvalue->type, index_add(reference(dense), -index.offset)));
  }
  prune_accesses(statement);
  simplify_subscripts(statement);
  for (Access& access : statement.accesses)
    if (mentions(access.lvalue, dense) && access.array->kind != ArrayKind::Temporary)
      tighten(access, statement.counters, dense);
}

/// Adds the counter at `position`, with a loop at `depth`.
void add_counter(Recounter& recounter, Statement& statement, const std::vector<Variable>& identity,
                 const Variable& dense, int position, int depth) {
  const int rank = rank_of(statement.domain) + 1;
  std::vector<isl::pw_aff> old = coordinates(rank, 0, rank);
  old.erase(old.begin() + position);
  NewSpace space{
      statement.counters, tuple_map(rank, old).intersect_range(statement.domain), statement.domain, {}};
  space.counters.insert(space.counters.begin() + position, dense);
  for (int k = 0; k < rank; ++k)
    if (k == position || std::ranges::contains(identity, space.counters[k])) space.identity.push_back(k);
  for (isl::pw_aff& value : statement.transform) value = compose(value, rank, old);
  statement.transform.insert(statement.transform.begin() + depth, coordinate(rank, position));
  recounter.move(statement, space);
}

int make_piece_dense(Kernel& kernel, int piece, Loop outer, const std::string& by) {
  const int depth = depth_of(kernel, piece);
  const std::vector<Placement> inside = placements_in(kernel, piece);
  const Statement first = *inside.front().statement;
  const Variable counter = first.counters[counter_of_loop(inside.front(), depth, true)];
  const Index index = chosen_index(indices_in(kernel, inside, counter), by, find_loop(kernel, piece));
  const Variable dense = make_variable(outer.name, index_type());
  const Bound bound{dense, Bound::Kind::Value, index_add(subscript_index(index.load, false), index.offset)};
  std::vector<Variable> identity;
  for (const int k : entry_counters(first, evaluate(index.load)))
    if (k <= positions_of(first, {counter})[0]) identity.push_back(first.counters[k]);
  if (std::ranges::any_of(first.counters, [&](const Variable& own) {
        return mentions(index.load, own) && !std::ranges::contains(identity, own);
      }))
    throw Refusal(
        fmt::format("{} changes within an iteration of loop {}", index.array, find_loop(kernel, piece).name));

  // The dependences are those of the order with the new loop inside, which is the old one.
  Recounter recounter(kernel, piece, identity);
  Loop& inner = find_loop(kernel, piece);
  const Guard guard{kernel.new_id(), positions_of(first, {counter})[0] + 2, true};
  for_each_statement(inner.body, [&](Statement& statement) {
    const int position = positions_of(statement, {counter})[0] + 1;
    add_counter(recounter, statement, identity, dense, position, depth + 1);
    const auto is_later = [&](const Bound& other) {
      return positions_of(statement, {other.counter})[0] > position;
    };
    statement.bounds.insert(std::ranges::find_if(statement.bounds, is_later), bound);
    statement.guards.push_back(guard);
    use_counter(statement, index, dense);
  });
  outer.is_ragged = true;
  outer.location = inner.location;
  outer.body = std::move(inner.body);
  inner.body = {outer};
  recounter.finish();

  Loop moved = without_body(inner);
  moved.body = std::move(outer.body);
  for_each_statement(moved.body,
                     [&](Statement& own) { std::swap(own.transform[depth], own.transform[depth + 1]); });
  outer.body = {std::move(moved)};
  replace_loop(kernel, piece, {outer});
  return outer.id;
}

}  // namespace

Transformed make_dense(Kernel kernel, const Selection& loop, const std::string& name, const std::string& by) {
  require_changeable(kernel, loop);
  if (!name.empty()) require_loop_names({name}, 1);
  prepare_inspection(kernel);
  const std::string chosen = name.empty() ? numbered_name("k", names_in_nest(kernel, {loop})) : name;
  Selection made;
  for (const int piece : loop) {
    Loop dense = new_loop(kernel, chosen);
    if (!made.empty()) dense.family = made.front();
    made.push_back(make_piece_dense(kernel, piece, std::move(dense), by));
  }
  return {std::move(kernel), {made}};
}

}  // namespace floe
