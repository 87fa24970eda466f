#include "codegen/cuda/transfers.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "codegen/cuda/dialect.h"
#include "codegen/cuda/runtime.h"
#include "codegen/extents.h"
#include "codegen/plan_memory.h"
#include "codegen/scan.h"
#include "polyhedral/expansion.h"
#include "polyhedral/inspector.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/overlap.h"
#include "polyhedral/spans.h"

namespace floe::cuda {
namespace {

/// The cells of one of the model's arrays that lie behind one pointer.
struct Portion {
  Array array;
  Array spelling;  ///< The same, with its element behind that pointer.
  isl::set cells;
};

/// Null stands for an empty span.
struct Spans {
  Expr all = {};
  Expr in = {};
  Expr out = {};
  std::vector<Expr> box = {};  ///< Width, rows, pitch and plane.
};

std::shared_ptr<const Helper> extent_helper() {
  return std::make_shared<const Helper>(
      Helper{"floe_extent",
             R"(static inline floe_span floe_extent(const floe_memory *memory_, const void *data_) {
  for (const floe_block *block_ = memory_->blocks_; block_; block_ = block_->next_)
    if (block_->data_ == data_) return (floe_span){(long)data_, (long)data_ + block_->bytes_};
  return floe_no_span;
})",
             {plan_memory_helper(), span_type()->helper}});
}

Expr joined(const Expr& a, const Expr& b) {
  return !a || !b ? (a ? a : b) : equal(a, b) ? a : span_hull(a, b);
}

/// A `floe_cells`. That of a table of rows has one more for each row.
Expr initialiser(const Expr& origin, Spans spans, const Expr& each = nullptr) {
  std::vector<Expr> fields{unary("&", origin)};
  for (const Expr& span : {spans.all, spans.in, spans.out}) fields.push_back(span ? span : empty_span());
  spans.box.resize(4, integer(0));
  fields.append_range(spans.box);
  fields.insert(fields.end(), {integer(each ? 1 : 0), each ? each : integer(0)});
  return verbatim("{$0, $1, $2, $3, $4, $5, $6, $7, $8, $9}", cells_type(), fields);
}

[[noreturn]] void refuse_unknown_extent(const Array& array, bool is_only_guarded = false) {
  Refusal refusal(
      fmt::format("Floe cannot tell in advance which elements of {} to copy to the GPU", array->name));
  refusal.help = is_only_guarded ? fmt::format(
                                       "a test on data decides; if they all exist, declare the parameter "
                                       "with its extent, as in {}[n]",
                                       array->name)
                                 : "make it an array of a fixed size, or let its subscripts and the tests "
                                   "around them depend only on exact "
                                   "arithmetic with data that the region leaves unchanged";
  throw Refusal(refusal);
}

/// A GPU may fuse a product with a sum, and rounds the library's functions its own way. The host then cannot
/// tell which elements it will reach.
bool may_round_otherwise(const Expr& expr, bool is_product_safe = false) {
  const bool is_real = expr->type->kind == TypeKind::Floating;
  if (is_real && !is_product_safe && (is_binary(expr, {"*"}) || expr->text == "*=")) return true;
  if (is_real && expr->kind == ExprKind::Call && !is_exact_function(expr->callee->name)) return true;
  const bool ends_products = !is_real || expr->kind == ExprKind::Call || is_binary(expr, {"*", "/"});
  return std::ranges::any_of(
      expr->operands, [&](const Expr& operand) { return may_round_otherwise(operand, ends_products); });
}

bool may_round_otherwise(const Stmt& code) {
  return contains_stmt(code, [](const Stmt& stmt) {
    return (stmt->value && may_round_otherwise(stmt->value)) ||
           (stmt->condition && may_round_otherwise(stmt->condition));
  });
}

bool may_round_otherwise(const Nodes& probe) {
  return std::ranges::any_of(placements(probe), [](const Placement& place) {
    const auto in_subscripts = [](const Access& access) {
      return access.lvalue && may_round_otherwise(access.lvalue);
    };
    return may_round_otherwise(place.statement->body) ||
           std::ranges::any_of(place.statement->accesses, in_subscripts);
  });
}

bool is_surely_written(const Access& access) {
  return access.surely_writes && access.is_affine && access.is_certain;
}

/// The product of the ranges of the subscripts.
isl::set bounding_box(const isl::set& cells) {
  isl::set box = all_tuples(rank_of(cells));
  const isl::map values = as_relation(cells, 0);
  for (int k = 0; k < rank_of(cells); ++k) {
    const isl::pw_aff subscript = coordinate(rank_of(cells), k);
    box = box.intersect(subscript.ge_set(extended(least_output(values, k), rank_of(cells))))
              .intersect(subscript.le_set(extended(greatest_output(values, k), rank_of(cells))));
  }
  return box;
}

class TransferPlanner {
 public:
  explicit TransferPlanner(const Kernel& kernel) : kernel_(kernel), source_(source_kernel(kernel)) {}

  Expr cells_of(const Argument& pointer) {
    if (const Array rows = rows_behind(kernel_, pointer.source)) return table_cells(rows, pointer.source);
    const Variable root = root_variable(pointer.source);
    Spans spans;
    if (kernel_.inspector && std::ranges::contains(kernel_.inspector->results, root))
      spans.all = spans.in =
          named(root->name, call_with_memory(extent_helper(), "floe_extent", span_type(),
                                             kernel_.inspector->memory, {reference(root)}));
    for (const Portion& portion : portions_behind(pointer.source)) {
      const Spans own = spans_of(portion);
      spans = {joined(spans.all, own.all), joined(spans.in, own.in), joined(spans.out, own.out),
               spans.out ? std::vector<Expr>{} : own.box};
      if (own.out && spans.out != own.out) spans.in = spans.all;
    }
    return initialiser(pointer.source, spans);
  }

  [[nodiscard]] Stmt cleanup() const { return block(cleanup_); }

  [[nodiscard]] Stmt measuring() const {
    std::vector<Stmt> code;
    for (const Array& array : kernel_.arrays)
      if (probed_.contains(array) || is_passed_over(array))
        code.push_back(declare(array->span, first_span(array)));
    Kernel probe = source_;
    probe.body = probe_of(source_, probed_).value_or(Nodes{});
    return block({block(code), kernel_.extent_pass ? kernel_.extent_pass->code : nullptr,
                  probe.body.empty() ? nullptr : scan(std::move(probe)), block(named_)});
  }

 private:
  [[nodiscard]] bool is_passed_over(const Array& array) const {
    return kernel_.extent_pass && std::ranges::contains(kernel_.extent_pass->arrays, array);
  }

  [[nodiscard]] std::vector<Portion> portions_behind(const Expr& origin) const {
    std::vector<Portion> portions;
    for (const Array& array : kernel_.arrays) {
      if (array->kind != ArrayKind::Memory && array->kind != ArrayKind::Variable) continue;
      const isl::set all = all_tuples(array->rank());
      if (equal(origin_of(array->element), origin)) portions.push_back({array, array, all});
      const std::vector<Expr> members = behind_each_member(kernel_, array->element);
      for (int k = 0; k < std::ssize(members); ++k) {
        if (!equal(origin_of(members[k]), origin)) continue;
        ArrayNode spelling = *array;
        spelling.element = members[k];
        portions.push_back({array, std::make_shared<const ArrayNode>(std::move(spelling)),
                            coordinate(array->rank(), 0).eq_set(constant_function(array->rank(), k))});
      }
    }
    return portions;
  }

  /// Each row goes in from its first to its last cell that is touched.
  Expr table_cells(const Array& array, const Expr& origin) {
    const Portion whole{array, array, all_tuples(2)};
    const isl::map cells = as_relation(touched(whole, {}), 1);
    if (!is_bounded(as_tuples(cells))) refuse_unknown_extent(array);
    if (cells.is_empty()) return initialiser(origin, {});
    const IslNames names = names_of(kernel_.parameters);
    const isl::map rows = as_relation(cells.domain(), 0);
    const Expr first = value_expr(least_output(rows, 0), names);
    const Expr end = conditional(test_expr(rows.domain().params(), kernel_.context, names),
                                 value_expr(greatest_output(rows, 0).add_constant(1), names), first);
    const Variable& row = array->subscripts[0];
    const auto span = [&](const isl::map& some) -> Expr {
      if (some.is_empty()) return nullptr;
      return conditional(test_expr(some.domain(), cells.domain(), names, {row}),
                         span_of_cells(kernel_, array, some), empty_span());
    };
    const Expr list =
        reference(make_variable(identifier_from(array->name) + "_rows", pointer_to(cells_type())));
    const Expr count = index_subtract(end, first);
    const Expr in = span_of_cells(kernel_, array, cells);
    const Expr own = initialiser(
        origin_of(array->element),
        {in, in, span(as_relation(touched(whole, [](const Access& access) { return access.writes; }), 1))});
    const Stmt fill = evaluate(assign("=", subscript(list, index_subtract(reference(row), first)),
                                      verbatim("(floe_cells)" + own->text, own->type, own->operands)));
    const isl::set all_rows = all_tuples(1).intersect_params(kernel_.context);
    named_.push_back(declare(list->variable, verbatim("__builtin_calloc($0, sizeof(floe_cells))", list->type,
                                                      {index_add(count, 1)})));
    named_.push_back(if_then(
        list, range(row, first, end, 1, if_then(test_expr(cells.domain(), all_rows, names, {row}), fill))));
    cleanup_.push_back(evaluate(verbatim("__builtin_free($0)", void_type(), {list})));
    const auto entry = [&](const Expr& number) {
      return substitute_index(array->element->operands[0], row, number);
    };
    const Expr table = conditional(index_binary(">", count, integer(0)),
                                   span_between(entry(first), entry(index_add(end, -1))), empty_span());
    return initialiser(origin, {table}, list);
  }

  [[nodiscard]] isl::set touched(const Portion& portion, const AccessFilter& chosen) const {
    return source_footprint(kernel_, portion.array, chosen)
        .intersect(portion.cells)
        .intersect_params(kernel_.context)
        .coalesce();
  }

  /// What is known before any probe has run.
  [[nodiscard]] Expr first_span(const Array& array) const {
    const bool is_all_probed = probed_.contains(array);
    const isl::set cells = touched({array, array, all_tuples(array->rank())}, [&](const Access& access) {
      return access.is_affine && (access.reads || access.writes) &&
             (access.is_certain || !is_all_probed || is_in_bounds(array));
    });
    return span_of_set(kernel_, array, cells);
  }

  [[nodiscard]] bool is_in_bounds(const Array& array) const {
    return std::ranges::any_of(placements(source_.body), [&](const Placement& place) {
      return std::ranges::any_of(place.statement->bounds,
                                 [&](const Bound& bound) { return mentions(bound.value, array->root); });
    });
  }

  /// Whether a test on data may keep the source from cells that need not exist.
  [[nodiscard]] bool may_be_shorter(const Array& array) const {
    const auto is_unsure = [&](const Placement& place) {
      return std::ranges::any_of(place.statement->accesses, [&](const Access& access) {
        return access.array == array && !touches_existing_cells(source_, *place.statement, access);
      });
    };
    return array->row_rank == 0 && !(array->pointer && array->pointer->extent) &&
           std::ranges::any_of(placements(source_.body), is_unsure);
  }

  /// The span of an array whose cells data decide; null for any other.
  Expr measured_span(const Array& array) {
    if (has_declared_size(array)) return nullptr;
    if (is_passed_over(array) && may_round_otherwise(kernel_.extent_pass->code)) refuse_unknown_extent(array);
    if (is_passed_over(array)) return reference(array->span);
    const bool is_irregular = has_irregular_extent(kernel_, array);
    if (!is_irregular && !may_be_shorter(array)) return nullptr;
    std::set<Array> more = probed_;
    more.insert(array);
    const auto probe = array->row_rank == 0 && !(is_irregular && is_in_bounds(array))
                           ? probe_of(source_, more)
                           : std::nullopt;
    if (!probe || may_round_otherwise(*probe)) refuse_unknown_extent(array, !is_irregular);
    probed_ = std::move(more);
    return reference(array->span);
  }

  Spans spans_of(const Portion& portion) {
    const Array& array = portion.array;
    const auto is_use = [](const Access& access) { return access.reads || access.writes; };
    const isl::set written = touched(portion, [](const Access& access) { return access.writes; });
    const isl::set all = touched(portion, is_use);
    if (all.is_empty()) return {};
    const bool is_returned = array->is_live_after && !written.is_empty();
    const Expr measured = measured_span(array);
    const bool is_constant =
        has_declared_size(array) && std::ranges::contains(kernel_.constant_arrays, array);
    if (measured || is_constant || !is_bounded(all)) {
      const Expr whole = named(array->name, where_used(array, measured ? measured : whole_object(array)));
      return {whole, whole, is_returned ? whole : nullptr};
    }
    std::map<std::string, Expr> known;
    const auto span = [&](const isl::set& cells, const std::string& name) -> Expr {
      if (cells.is_empty()) return nullptr;
      const Expr value = where_used(array, span_of_set(kernel_, portion.spelling, cells));
      Expr& variable = known[to_c(cells.is_equal(all) ? integer(0) : value)];
      return variable ? variable : variable = named(name, value);
    };
    const std::string name = to_c(reference(root_variable(portion.spelling->element)));
    Spans spans{span(all, name)};
    if (is_returned) spans.out = span(written, name + "_out");
    if (is_returned && written.is_subset(touched(portion, is_surely_written)))
      spans.box = box_of(portion, written);
    const isl::set read = read_first(portion);
    spans.in = span(is_returned && spans.box.empty() ? read.unite(written).coalesce() : read, name + "_in");
    if (has_declared_size(array)) spans.all = whole_object(array);
    return spans;
  }

  static Expr whole_object(const Array& array) {
    return span_between(reference(array->root), reference(array->root));
  }

  /// The transformed loops may also read what they only might overwrite, to write it back.
  [[nodiscard]] isl::set read_first(const Portion& portion) const {
    const auto is_read = [](const Access& access) { return access.reads; };
    const isl::set sure = touched(portion, is_surely_written);
    isl::set read = touched(portion, is_read);
    if (!read.is_disjoint(sure))
      read = read.subtract(
          sure.subtract(exposed_cells(placements(source_.body), portion.array, 0, is_read).range()));
    return read.unite(touched(portion, [](const Access& access) { return access.writes; }).subtract(sure))
        .coalesce();
  }

  /// The branch that an inspector has chosen may have copies of its own.
  [[nodiscard]] Expr where_used(const Array& array, const Expr& span) const {
    if (!kernel_.inspector || is_in_bounds(array)) return span;
    isl::set sizes = all_parameters().complement();
    for (const Placement& place : placements(kernel_.body))
      if (std::ranges::contains(place.statement->accesses, array, &Access::array))
        sizes = sizes.unite(place.statement->domain.params());
    const Expr test =
        test_expr(sizes.coalesce(), context_with_choices(kernel_), names_of(kernel_.parameters));
    return index_constant(test) == 1 ? span : conditional(test, span, empty_span());
  }

  /// Empty unless the cells are a box of up to three dimensions, whose rows are contiguous.
  [[nodiscard]] std::vector<Expr> box_of(const Portion& portion, const isl::set& cells) const {
    const ArrayNode& array = *portion.spelling;
    const int last = array.rank() - 1;
    const int rank = array.rank() - array.row_rank;
    if (rank == 0) return {integer(0)};
    if (rank > 3 || array.has_overlapping_rows || array.element->kind != ExprKind::Index ||
        index_coefficient(array.element->operands[1], array.subscripts[last]) != 1 ||
        !bounding_box(cells).is_subset(cells))
      return {};
    if (rank == 1) return {integer(0)};
    const auto extent = [&](int k) {
      const isl::map values = as_relation(cells, 0);
      return value_expr(greatest_output(values, k).sub(least_output(values, k)).add_constant(1),
                        names_of(kernel_.parameters));
    };
    const auto stride = [&](int k) {
      Expr next = array.element;
      for (int other = 0; other <= last; ++other)
        next = substitute_index(next, array.subscripts[other], integer(other == k ? 1 : 0));
      return verbatim("(long)$0 - (long)$1", index_type(),
                      {unary("&", next), unary("&", origin_of(array.element))});
    };
    return {index_multiply(extent(last), integer(array.element->type->bytes)), extent(last - 1),
            stride(last - 1), rank == 3 ? stride(last - 2) : integer(0)};
  }

  Expr named(const std::string& name, const Expr& span) {
    if (span->variable) return span;
    named_.push_back(
        declare(make_variable(identifier_from(name) + "_cells", with_const(span_type(), true)), span));
    return reference(named_.back()->variable);
  }

  const Kernel& kernel_;
  Kernel source_;
  std::set<Array> probed_;
  std::vector<Stmt> named_;
  std::vector<Stmt> cleanup_;
};

}  // namespace

Transfers transfers_for(const Kernel& kernel, const std::vector<Argument>& pointers) {
  TransferPlanner planner(kernel);
  std::vector<Expr> cells;
  for (const Argument& pointer : pointers) cells.push_back(planner.cells_of(pointer));
  return {planner.measuring(), std::move(cells), planner.cleanup()};
}

}  // namespace floe::cuda
