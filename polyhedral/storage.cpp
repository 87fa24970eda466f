#include "polyhedral/storage.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

Expr access_node(const Array& array, int number) {
  return make_expr({.kind = ExprKind::Access, .type = array->element->type, .value = number});
}

bool is_chosen_copy(const Expr& expr, const Array& array) {
  return expr->kind == ExprKind::Verbatim && expr->operands.size() > 1 &&
         expr->operands[0]->variable == array->root;
}

Stmt transfer_body(const Buffer& buffer, Transfer transfer, Fold fold) {
  const Expr original = access_node(buffer.original, 0);
  const Expr copy = access_node(buffer.array, 1);
  switch (transfer) {
    case Transfer::In:
      return evaluate(assign("=", copy, original));
    case Transfer::Out:
      return evaluate(assign("=", original, copy));
    case Transfer::Clear:
      return evaluate(assign("=", copy, identity_of(fold, copy->type)));
    case Transfer::Merge:
      return evaluate(fold_into({fold, original, copy}));
  }
  return nullptr;
}

Access plain_access(const Array& array, Expr lvalue, const isl::map& cells, bool reads, bool writes) {
  return {.array = array,
          .lvalue = std::move(lvalue),
          .cells = cells,
          .text = array->name,
          .reads = reads,
          .writes = writes,
          .surely_writes = writes};
}

/// The coordinates at these positions.
isl::map selection(int rank, const std::vector<int>& positions) {
  std::vector<isl::pw_aff> kept;
  kept.reserve(positions.size());
  for (const int position : positions) kept.push_back(coordinate(rank, position));
  return tuple_map(rank, kept);
}

/// One output of a single-valued map, without the conditions that its domain implies.
isl::pw_aff output_function(const isl::map& map, int position) {
  const isl::map output = map.apply_range(selection(range_rank(map), {position}));
  return output.as_pw_multi_aff().at(0).gist(map.domain()).coalesce();
}

isl::map place_in(const Buffer& buffer, const Statement& statement, const isl::map& cells) {
  std::vector<isl::pw_aff> iteration;
  for (const int depth : buffer.distinguishing) iteration.push_back(statement.transform[depth]);
  return side_by_side(tuple_map(rank_of(statement.domain), iteration), cells.apply_range(buffer.layout));
}

/// Its space is (o, s) without the parts of o that follow from the rest, such as the tiles that hold s:
/// isl's work grows steeply with the number of dimensions.
Statement transfer_statement(Kernel& kernel, const Buffer& buffer, const isl::map& cells, Transfer transfer,
                             Fold fold) {
  const ArrayNode& original = *buffer.original;
  const std::vector<int> free = essential_outputs(cells.reverse());
  const int rank = static_cast<int>(free.size()) + original.rank();
  const isl::map to_iteration = side_by_side(selection(buffer.depth, free), cells).reverse().coalesce();
  const bool fills = transfer == Transfer::In || transfer == Transfer::Clear;
  Statement statement{.id = kernel.new_id(),
                      .names = {unused_name(kernel, buffer.array->name + (fills ? "_in" : "_out"))},
                      .domain = to_iteration.domain().coalesce(),
                      .body = transfer_body(buffer, transfer, fold),
                      .guards = buffer.guards,
                      .is_source = false};
  for (int depth = 0; depth < buffer.depth; ++depth) {
    const auto kept = std::ranges::find(free, depth);
    if (kept != free.end())
      statement.counters.push_back(make_variable(buffer.loop_names[depth], index_type()));
    statement.transform.push_back(kept != free.end() ? coordinate(rank, static_cast<int>(kept - free.begin()))
                                                     : output_function(to_iteration, depth));
  }
  Expr element = original.element;
  for (const Variable& subscript : original.subscripts) {
    statement.counters.push_back(make_variable(subscript->name, index_type()));
    element = substitute_index(element, subscript, reference(statement.counters.back()));
  }
  const isl::map cell = tuple_map(rank, coordinates(rank, rank - original.rank(), original.rank()));
  statement.accesses = {
      plain_access(buffer.original, element, cell, transfer == Transfer::In || transfer == Transfer::Merge,
                   !fills),
      plain_access(buffer.array, buffer.array->element, place_in(buffer, statement, cell), !fills, fills)};
  return statement;
}

}  // namespace

bool is_plain(const Access& access) {
  return access.is_affine && access.lvalue && (access.reads || access.writes) &&
         !access.array->element->type->is_volatile;
}

Array make_temporary(Kernel& kernel, const std::string& name, const Type& element, int rank, int padding) {
  const Variable root = make_variable(name, with_const(element, false));
  const int id = kernel.new_id();
  ArrayNode array{.id = id,
                  .name = name,
                  .kind = ArrayKind::Temporary,
                  .root = root,
                  .element = reference(root),
                  .expanded_rank = rank,
                  .padding = padding,
                  .storage = id,
                  .is_live_after = false};
  for (int k = 0; k < rank; ++k)
    array.subscripts.push_back(make_variable(fmt::format("s{}", k), index_type()));
  return kernel.arrays.emplace_back(std::make_shared<const ArrayNode>(std::move(array)));
}

Expr with_chosen_copy(const Expr& lvalue, const Array& array, std::vector<Expr> subscripts) {
  std::string text = "$0";
  for (std::size_t k = 1; k <= subscripts.size(); ++k) text += fmt::format("[${}]", k);
  subscripts.insert(subscripts.begin(), reference(array->root));
  return substitute(lvalue, {{array->root, verbatim(text, array->root->type, std::move(subscripts))}});
}

Expr chosen_copy(const Expr& lvalue, const Array& array, int dimension) {
  Expr found;
  floe::visit(lvalue, [&](const Expr& part) {
    if (is_chosen_copy(part, array)) found = part->operands[dimension + 1];
  });
  return found;
}

Expr without_chosen_copy(const Expr& lvalue, const Array& array) {
  return rewrite(lvalue,
                 [&](const Expr& part) { return is_chosen_copy(part, array) ? part->operands[0] : part; });
}

Nodes& body_of(Kernel& kernel, int loop) { return loop == 0 ? kernel.body : find_loop(kernel, loop).body; }

int depth_inside(const Kernel& kernel, int loop) { return loop == 0 ? 0 : depth_of(kernel, loop) + 1; }

std::vector<Placement> placements_in(const Kernel& kernel, int loop) {
  std::vector<Placement> inside = placements(kernel.body);
  std::erase_if(inside, [&](const Placement& place) {
    return loop != 0 && !std::ranges::contains(place.loops, loop, &Loop::id);
  });
  return inside;
}

Buffer outline_buffer(Kernel& kernel, int loop, const Array& original, const isl::map& layout) {
  Buffer buffer{.original = original, .array = nullptr, .layout = layout, .loop_names = {}};
  if (loop == 0) return buffer;
  for (const Loop* around : path_to(kernel, loop)) {
    buffer.loop_names.push_back(around->name);
    ++buffer.depth;
    if (around->depends_on_data()) buffer.guards.push_back({around->lineage.front(), buffer.depth});
  }
  buffer.distinguishing =
      essential_outputs(as_relation(iterations(find_loop(kernel, loop).body, buffer.depth), 0));
  return buffer;
}

Buffer make_buffer(Kernel& kernel, int loop, const Array& original, const std::string& name,
                   const isl::map& layout, int padding) {
  Buffer buffer = outline_buffer(kernel, loop, original, layout);
  const int rank = static_cast<int>(buffer.distinguishing.size()) + range_rank(layout);
  buffer.array = make_temporary(kernel, name, original->element->type, rank, padding);
  return buffer;
}

isl::map compact_layout(const isl::map& cells) {
  if (!is_bounded(cells.reverse().apply_range(cells).deltas())) {
    Refusal refusal("the copy would have no known size: data decide how often a loop inside it runs");
    refusal.help = "name a loop further in";
    throw Refusal(refusal);
  }
  return selection(range_rank(cells), essential_outputs(cells));
}

void redirect(Nodes& nodes, const Buffer& buffer, const AccessFilter& chosen) {
  for_each_statement(nodes, [&](Statement& statement) {
    for (Access& access : statement.accesses) {
      if (access.array != buffer.original || (chosen && !chosen(access))) continue;
      access.array = buffer.array;
      access.lvalue = buffer.array->element;
      access.cells = place_in(buffer, statement, access.cells);
    }
  });
}

Node transfer_nest(Kernel& kernel, const Buffer& buffer, const isl::map& cells, Transfer transfer,
                   Fold fold) {
  Statement statement = transfer_statement(kernel, buffer, cells, transfer, fold);
  const int rank = rank_of(statement.domain);
  const isl::pw_multi_aff place = buffer.layout.as_pw_multi_aff();
  const int loops = range_rank(buffer.layout);
  for (int k = 0; k < loops; ++k)
    statement.transform.push_back(compose(
        place.at(k), rank, coordinates(rank, rank - buffer.original->rank(), buffer.original->rank())));
  Node nest = std::move(statement);
  for (int k = loops - 1; k >= 0; --k) {
    Loop loop = new_loop(kernel, fmt::format("{}_{}", buffer.array->name, k + 1));
    loop.body.push_back(std::move(nest));
    nest = std::move(loop);
  }
  return nest;
}

Nodes transfer_nests(Kernel& kernel, const Buffer& buffer, const isl::map& cells, Transfer transfer) {
  Nodes nests;
  for (const isl::set& part : convex_parts(as_tuples(cells).intersect_params(kernel.context)))
    nests.push_back(transfer_nest(kernel, buffer, as_relation(part, buffer.depth), transfer));
  return nests;
}

isl::map loosened(const isl::map& map) {
  if (isl_map_n_basic_map(map.get()) < 2) return map;
  const isl::map hull = isl::manage(isl_map_simple_hull(map.copy()));
  return is_bounded(as_tuples(hull)) || !is_bounded(as_tuples(map)) ? hull : map;
}

std::vector<isl::set> convex_parts(const isl::set& set) {
  std::vector<isl::set> parts;
  isl::manage(isl_set_make_disjoint(set.coalesce().release()))
      .foreach_basic_set([&](const isl::basic_set& part) {
        if (!part.is_empty()) parts.emplace_back(part);
      });
  return parts;
}

std::string unused_name(const Kernel& kernel, const std::string& base) {
  std::set<std::string> taken;
  for (const Array& array : kernel.arrays) taken.insert(array->name);
  for_each_loop(kernel.body, [&](const LoopPath& path) { taken.insert(path.back()->name); });
  for_each_statement(kernel.body, [&](const Statement& statement) {
    taken.insert(statement.names.begin(), statement.names.end());
  });
  std::string name = base;
  for (int number = 2; taken.contains(name); ++number) name = base + std::to_string(number);
  return name;
}

}  // namespace floe
