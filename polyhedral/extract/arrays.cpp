#include "polyhedral/extract/arrays.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/extract/flat.h"
#include "polyhedral/isl.h"
#include "polyhedral/spans.h"

namespace floe {
namespace {

/// The mentions of one array, and what has been made of their paths so far.
struct Group {
  Path path;
  std::vector<Mention*> mentions = {};
  std::vector<Subscripts> subscripts = {};      ///< For each mention.
  std::vector<std::vector<Expr>> strides = {};  ///< For each step.
  Array array = {};
};

bool is_known(const std::optional<isl::pw_aff>& subscript) { return subscript.has_value(); }

isl::map cells_of(const Subscripts& subscripts, const Scope& scope) {
  isl::map cells = all_pairs(scope.rank(), 0);
  for (const auto& subscript : subscripts)
    cells = side_by_side(cells, subscript ? subscript->as_map() : all_pairs(scope.rank(), 1));
  return cells.intersect_domain(scope.where);
}

/// `t->cell` for `t->cell[i].value`.
std::string array_name(const Path& path) {
  std::size_t length = path.steps.size();
  for (std::size_t k = length; k-- > 0;)
    if (path.steps[k].subscript && index_constant(path.steps[k].subscript) != 0) length = k;
  std::string name = path.root->name;
  for (std::size_t k = 0; k < length; ++k)
    if (!path.steps[k].subscript)
      name += (k > 0 && path.steps[k - 1].follows_pointer() ? "->" : ".") + path.steps[k].field;
  return name;
}

class ArrayBuilder {
 public:
  ArrayBuilder(Kernel& kernel, const DeclarationDepths& declared, AffineReader& reader, Stores& stores)
      : kernel_(kernel), declared_(declared), reader_(reader), stores_(stores) {}

  void build(std::vector<Draft>& drafts) {
    for (Draft& draft : drafts)
      for (Mention& mention : draft.mentions) group_of(mention.path).mentions.push_back(&mention);
    for (Group& group : groups_) build_array(group);
    for (Draft& draft : drafts) {
      for (const Mention& mention : draft.mentions) draft.statement.accesses.push_back(mention.access);
      for (const Implied& implied : draft.implied) add_implied(draft.statement, implied);
    }
  }

 private:
  /// A variable that the region declares is one array, whatever parts of it are named.
  [[nodiscard]] Path representative(const Path& path) const {
    if (!declared_.contains(path.root)) return path;
    Path whole{path.root};
    for (Type type = path.root->type; type->kind == TypeKind::Array; type = type->element)
      whole.steps.push_back({.base = type, .type = type->element, .subscript = integer(0)});
    return whole;
  }

  Group& group_of(const Path& mentioned) {
    const Path path = representative(mentioned);
    const auto found = std::ranges::find_if(groups_, [&](const Group& group) {
      return group.path.root == path.root && group.path.pattern() == path.pattern();
    });
    return found != groups_.end() ? *found : groups_.emplace_back(Group{path});
  }

  [[nodiscard]] ArrayNode outline(const Path& path) {
    const auto declared = declared_.find(path.root);
    const int id = kernel_.new_id();
    ArrayNode array{.id = id, .root = path.root, .storage = id};
    if (declared != declared_.end()) {
      array.kind = ArrayKind::Temporary;
      array.expanded_rank = declared->second;
    } else if (!path.is_in_memory()) {
      array.kind = ArrayKind::Variable;
    }
    array.is_live_after = array.kind == ArrayKind::Memory || (array.kind == ArrayKind::Variable &&
                                                              kernel_.region->live_after.contains(path.root));
    if (path.pointer_steps() > 0) array.pointer = path.steps[path.pointer_steps() - 1].base;
    for (const Group& other : groups_)
      if (other.array && same_storage(other.path, path)) array.storage = other.array->storage;
    return array;
  }

  static Expr new_subscript(ArrayNode& array) {
    return reference(
        array.subscripts.emplace_back(make_variable(fmt::format("s{}", array.rank()), index_type())));
  }

  void build_array(Group& group) {
    ArrayNode array = outline(group.path);
    for (const Mention* mention : group.mentions) {
      const std::vector<isl::pw_aff> iteration = coordinates(mention->scope.rank(), 0, array.expanded_rank);
      group.subscripts.emplace_back(iteration.begin(), iteration.end());
    }
    while (array.rank() < array.expanded_rank) new_subscript(array);
    Path element = group.path;
    group.strides.resize(element.steps.size());
    for (std::size_t step = 0; step < element.steps.size(); ++step) {
      if (step + 1 == element.pointer_steps()) array.row_rank = array.rank();
      if (element.steps[step].subscript) element.steps[step].subscript = add_dimensions(group, step, array);
    }
    array.element = element.lvalue();
    array.name = array_name(element);
    array.span = make_variable(identifier_from(array.name) + "_span", span_type());
    group.array = kernel_.arrays.emplace_back(std::make_shared<const ArrayNode>(std::move(array)));
    finish_accesses(group);
    add_views(group);
  }

  /// Reads one step's subscripts, and returns that step's subscript in the array's own terms.
  Expr add_dimensions(Group& group, std::size_t step, ArrayNode& array) {
    std::vector<FlatUse> uses;
    for (const Mention* mention : group.mentions) {
      const bool is_given = step < mention->path.steps.size();
      uses.push_back({is_given ? mention->path.steps[step].subscript : verbatim("any", int_type(), {}),
                      &mention->scope});
    }
    const Type& base = group.path.steps[step].base;
    const auto is_zero = [](const FlatUse& use) { return index_constant(use.subscript) == 0; };
    if (base->kind == TypeKind::Pointer && std::ranges::all_of(uses, is_zero)) return integer(0);
    // What is only read has no dependences, so it matters little which subscripts name the same element.
    const bool is_only_read =
        array.rank() == 0 && step + 1 == group.path.steps.size() && stores_.is_unchanged(group.path);
    FlatShape shape = recover_shape(uses, reader_, stores_, array.root->name, !is_only_read);
    array.has_overlapping_rows = shape.has_overlapping_rows;
    const bool is_inner = base->kind == TypeKind::Array && array.rank() > array.expanded_rank;
    for (std::size_t k = 0; k < uses.size(); ++k) {
      Subscripts& own = group.subscripts[k];
      // A subscript that may run on into the next row says nothing of the rows.
      if (is_inner && shape.strides.size() == 1 &&
          !stays_in_row(shape.uses[k][0], base, *uses[k].scope, array)) {
        std::fill(own.begin() + array.expanded_rank, own.end(), std::nullopt);
        shape.uses[k][0].reset();
      }
      own.insert(own.end(), shape.uses[k].begin(), shape.uses[k].end());
    }
    Expr subscript = integer(0);
    for (const Expr& stride : shape.strides)
      subscript = index_add(subscript, index_multiply(new_subscript(array), stride));
    group.strides[step] = shape.strides;
    return subscript;
  }

  /// C demands it, but programs do walk through a matrix from `&A[0][0]`.
  bool stays_in_row(const std::optional<isl::pw_aff>& subscript, const Type& row, const Scope& scope,
                    const ArrayNode& array) {
    const auto extent = subscript && row->extent ? reader_.value(row->extent, scope) : std::nullopt;
    if (!subscript || !extent) return true;
    const isl::set outside =
        subscript->lt_set(constant_function(scope.rank(), 0)).unite(subscript->ge_set(*extent));
    return reader_.rule_out(outside.intersect(scope.where), scope.where,
                            "a subscript of " + array.root->name + " leaves its row",
                            index_constant(row->extent).has_value());
  }

  /// Listing its rows would follow pointers out of a table that the source follows only for some data.
  static bool may_follow_stale_pointers(const Group& group) {
    const auto is_certain = [](const Mention* mention) {
      return mention->access.is_certain && mention->scope.is_certain;
    };
    return std::ranges::count_if(group.path.steps, &PathStep::follows_pointer) > 2 &&
           !std::ranges::all_of(group.mentions, is_certain);
  }

  /// An access such as `a[k]` beside `a[i * n + j]` is in no known row, but others of its kind can be told
  /// apart.
  std::optional<isl::map> flat_offsets(const Group& group, const Mention& mention) {
    const ArrayNode& array = *group.array;
    for (std::size_t step = 0;
         array.rank() > 1 && step < mention.path.steps.size() && step < group.strides.size(); ++step) {
      if (std::ssize(group.strides[step]) != array.rank() || array.row_rank > 0) continue;
      if (const auto offset = reader_.value(mention.path.steps[step].subscript, mention.scope))
        return offset->as_map().intersect_domain(mention.scope.where);
    }
    return std::nullopt;
  }

  void finish_accesses(Group& group) {
    const auto all_known = [](const Subscripts& subscripts) {
      return std::ranges::all_of(subscripts, is_known);
    };
    // Rows can only be shown to be apart if it is known which parts of which are used.
    const bool rows_are_unknown =
        group.array->row_rank > 0 &&
        (!std::ranges::all_of(group.subscripts, all_known) || may_follow_stale_pointers(group));
    for (std::size_t k = 0; k < group.mentions.size(); ++k) {
      Mention& mention = *group.mentions[k];
      Access& access = mention.access;
      const Subscripts subscripts = rows_are_unknown ? Subscripts(group.array->rank()) : group.subscripts[k];
      access.array = group.array;
      access.cells = cells_of(subscripts, mention.scope);
      access.is_affine = all_known(subscripts) && mention.path.steps.size() == group.path.steps.size();
      access.surely_writes = access.surely_writes && access.is_affine;
      if (!access.is_affine) access.offsets = flat_offsets(group, mention);
      Path shown = mention.path;
      for (std::size_t step = 0; step < shown.steps.size(); ++step) {
        Expr& subscript = shown.steps[step].subscript;
        if (!subscript) continue;
        subscript = all_known(subscripts)
                        ? affine_subscript_index(reader_.with_parameters(subscript, mention.scope))
                        : subscript_index(mention.shown[step], false);
      }
      access.lvalue = shown.lvalue();
    }
  }

  void add_views(const Group& group) {
    for (const Group& other : groups_) {
      if (&other == &group) break;
      const bool may_mix_rows = other.array->storage == group.array->storage &&
                                group.array->row_rank + other.array->row_rank > 0 &&
                                !have_same_rows(other, group);
      if (may_mix_rows || may_overlap(other.path, group.path))
        kernel_.aliases.push_back({other.array, group.array, may_mix_rows ? 0 : shared_rank(other, group)});
    }
  }

  /// The test on entry then takes each row of both together.
  static bool have_same_rows(const Group& a, const Group& b) {
    const auto is_affine = [](const Mention* mention) { return mention->access.is_affine; };
    return a.array->row_rank == b.array->row_rank && shared_rank(a, b) >= a.array->row_rank &&
           std::ranges::all_of(a.mentions, is_affine) && std::ranges::all_of(b.mentions, is_affine);
  }

  static int shared_rank(const Group& a, const Group& b) {
    std::size_t rank = 0;
    for (std::size_t step = 0; step < std::min(a.strides.size(), b.strides.size()); ++step) {
      if (a.path.steps[step].base->is_union || a.path.steps[step].field != b.path.steps[step].field ||
          !std::ranges::equal(a.strides[step], b.strides[step], equal))
        break;
      rank += a.strides[step].size();
    }
    return static_cast<int>(rank);
  }

  Array token(Array& token, const char* name) {
    if (!token) token = add_token(kernel_, ArrayKind::Token, name, 0);
    return token;
  }

  void add_implied(Statement& statement, const Implied& implied) {
    const int rank = rank_of(statement.domain);
    const auto add = [&](const Array& array, bool writes) {
      if (array->expanded_rank > rank) return;
      const isl::map cells = side_by_side(tuple_map(rank, coordinates(rank, 0, array->expanded_rank)),
                                          all_pairs(rank, array->rank() - array->expanded_rank));
      statement.accesses.push_back({.array = array,
                                    .lvalue = nullptr,
                                    .cells = cells.intersect_domain(statement.domain),
                                    .text = implied.text,
                                    .reads = true,
                                    .writes = writes,
                                    .is_affine = false,
                                    .is_certain = false,
                                    .location = implied.location});
    };
    if (implied.is_ordered) add(token(hidden_state_, "hidden state"), true);
    for (const Group& group : groups_)
      if (implied.is_swap && stores_.is_behind_swapped(group.path)) add(group.array, true);
    if (!implied.reads_memory) return;
    for (const Group& group : groups_)
      if (group.path.is_in_memory() && is_in_reach(group, statement)) add(group.array, implied.writes_memory);
    add(token(other_memory_, "other memory"), implied.writes_memory);
  }

  /// A variable of the region exists only inside the loops around its declaration.
  static bool is_in_reach(const Group& group, const Statement& statement) {
    const auto loops = static_cast<std::size_t>(group.array->expanded_rank);
    return loops == 0 || (loops <= statement.counters.size() &&
                          statement.counters[loops - 1] == group.mentions[0]->scope.counters[loops - 1]);
  }

  Kernel& kernel_;
  const DeclarationDepths& declared_;
  AffineReader& reader_;
  Stores& stores_;
  std::vector<Group> groups_;
  Array hidden_state_;
  Array other_memory_;
};

}  // namespace

Array add_token(Kernel& kernel, ArrayKind kind, const std::string& name, int rank) {
  const Variable root = make_variable(name, int_type());
  const int id = kernel.new_id();
  return kernel.arrays.emplace_back(
      std::make_shared<const ArrayNode>(ArrayNode{.id = id,
                                                  .name = name,
                                                  .kind = kind,
                                                  .root = root,
                                                  .element = reference(root),
                                                  .subscripts = std::vector(rank, root),
                                                  .storage = id}));
}

void build_arrays(Kernel& kernel, std::vector<Draft>& drafts, const DeclarationDepths& declared,
                  AffineReader& reader, Stores& stores) {
  ArrayBuilder(kernel, declared, reader, stores).build(drafts);
}

}  // namespace floe
