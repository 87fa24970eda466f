#include "codegen/entry_tests.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "codegen/extents.h"
#include "codegen/scan.h"
#include "polyhedral/footprint.h"
#include "polyhedral/inspector.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/nest.h"
#include "polyhedral/overlap.h"
#include "polyhedral/rows_apart.h"
#include "polyhedral/spans.h"

namespace floe {
namespace {

const auto kHuge = std::make_shared<const Helper>(Helper{
    "floe_is_huge",
    fmt::format("static inline int floe_is_huge(unsigned long a_) {{ return a_ + {0:#x} > 2 * {0:#x}; }}",
                kLargestParameter)});

std::shared_ptr<const Helper> rows_helper() {
  static const auto kRows = std::make_shared<const Helper>(
      Helper{"floe_rows",
             R"(// A list of spans to search for overlaps. Bit 0 of a kind: it is written. Bit 1: it is a row.
typedef struct { floe_span span_; int kind_; } floe_row;
typedef struct { floe_row *all_; long count_; } floe_rows;
void qsort(void *, __SIZE_TYPE__, __SIZE_TYPE__, int (*)(const void *, const void *));
static inline void floe_add_row(floe_rows *rows_, floe_span span_, int kind_) {
  if (rows_->count_ >= 0 && (rows_->count_ & (rows_->count_ + 1)) == 0) {
    floe_row *grown_ = __builtin_realloc(rows_->all_, (2 * rows_->count_ + 1) * sizeof *grown_);
    if (grown_) rows_->all_ = grown_; else rows_->count_ = -1;
  }
  if (rows_->count_ >= 0) rows_->all_[rows_->count_++] = (floe_row){span_, kind_};
}
static inline int floe_row_order(const void *a_, const void *b_) {
  const floe_row *x_ = a_, *y_ = b_;
  return (x_->span_.begin_ > y_->span_.begin_) - (x_->span_.begin_ < y_->span_.begin_);
}
// Frees the list, and gives what is wrong with it.
static inline const char *floe_check_rows(floe_rows rows_) {
  const char *fault_ = rows_.count_ < 0 ? "out of memory" : 0;
  long ends_[4] = {-__LONG_MAX__, -__LONG_MAX__, -__LONG_MAX__, -__LONG_MAX__};
  if (rows_.count_ > 1) qsort(rows_.all_, rows_.count_, sizeof *rows_.all_, floe_row_order);
  for (long k_ = 0; k_ < rows_.count_; k_++) {
    const floe_row row_ = rows_.all_[k_];
    for (int kind_ = 0; kind_ < 4; kind_++)
      if ((kind_ | row_.kind_) == 3 && row_.span_.begin_ < ends_[kind_]) fault_ = "a row overlaps other data";
    if (row_.span_.end_ > ends_[row_.kind_]) ends_[row_.kind_] = row_.span_.end_;
  }
  __builtin_free(rows_.all_);
  return fault_;
})",
             {span_type()->helper}});
  return kRows;
}

Expr call_on_rows(const char* name, const Type& type, std::vector<Expr> arguments) {
  return call_helper(std::make_shared<const Helper>(Helper{name, "", {rows_helper()}}), type,
                     std::move(arguments), Effects::Unknown);
}

struct Test {
  Expr fails;
  std::string reason;
};

Stmt first_failure(const std::vector<Test>& tests, const Variable& obstacle, Stmt otherwise) {
  for (auto test = tests.rbegin(); test != tests.rend(); ++test)
    otherwise = if_then(test->fails, give_up(obstacle, test->reason), otherwise);
  return otherwise;
}

std::vector<Test> parameter_tests(const Kernel& kernel) {
  std::vector<Test> tests;
  for (const MacroConstant& macro : kernel.region->macros)
    tests.push_back({binary("!=", constant("(" + macro.name + ")", index_type()), integer(macro.value)),
                     fmt::format("{} is no longer {}", macro.name, macro.value)});
  isl::set known = all_parameters();
  for (const Parameter& parameter : kernel.parameters) {
    const Variable& variable = parameter.variable;
    if (!is_integer(variable->type)) continue;
    if (variable->type->bytes == 8)
      tests.push_back(
          {call_helper(kHuge, int_type(), {reference(variable)}), variable->name + " is too large"});
    if (variable->type->is_signed) continue;
    // As a `long`, a huge unsigned value would pass for a small negative one.
    if (variable->type->bytes == 8)
      tests.back().fails =
          binary(">", reference(variable), constant(fmt::format("{:#x}", kLargestParameter), index_type()));
    known = known.intersect(parameter_function(0, variable->name).ge_set(constant_function(0, 0)).params());
  }
  for (const Requirement& requirement : kernel.requirements) {
    if (!known.is_subset(requirement.holds))
      tests.push_back({test_expr(requirement.holds.complement(), known, names_of(kernel.parameters)),
                       requirement.failure});
  }
  return tests;
}

/// Whether the sets start and end with the same cells, for some sizes that are not small.
bool have_same_ends(const isl::set& cells, const isl::set& hull) {
  constexpr int kLarge = 1000;
  isl::set sizes = cells.params();
  for (const std::string& name : parameter_names(sizes.space())) {
    const isl::set large =
        sizes.intersect(parameter_function(0, name).ge_set(constant_function(0, kLarge)).params());
    if (!large.is_empty()) sizes = large;
  }
  const isl::set sample(sizes.sample_point());
  const isl::set exact = cells.intersect_params(sample);
  const isl::set around = hull.intersect_params(sample);
  return exact.lexmin().is_equal(around.lexmin()) && exact.lexmax().is_equal(around.lexmax());
}

/// The ends of a ragged set make for pages of code. Those of a smoother set around it are mostly the same.
isl::set simplified(const isl::set& cells) {
  if ((cells.n_basic_set() <= 1 && !cells.involves_locals()) || cells.is_empty()) return cells;
  const isl::set smooth = isl::manage(isl_set_remove_divs(cells.copy())).coalesce();
  if (!is_bounded(smooth)) return cells;
  const isl::set hull = isl::manage(isl_set_simple_hull(smooth.copy()));
  return is_bounded(hull) && have_same_ends(smooth, hull) ? hull : smooth;
}

class OverlapTests {
 public:
  explicit OverlapTests(const Kernel& kernel)
      : kernel_(with_rows_apart(kernel)), pairs_(pairs_to_test(kernel_)) {}

  [[nodiscard]] Stmt code(const Variable& obstacle) const {
    std::map<int, Array> spanned;
    std::map<int, Array> listed;
    std::vector<Test> tests;
    for (const auto& [a, b] : pairs_) {
      for (const Array& array : {a, b}) {
        if (!has_rows(array)) spanned[array->id] = array;
        if (has_rows(a) || has_rows(b)) listed[array->id] = array;
      }
      if (!has_rows(a) && !has_rows(b))
        tests.push_back({spans_overlap(reference(a->span), reference(b->span)),
                         fmt::format("{} overlaps {}", a->name, b->name)});
    }
    for (const Array& written : kernel_.arrays) {
      if (!has_rows(written) || !is_written_by_source(kernel_, written)) continue;
      for (const Array& array : kernel_.arrays)
        if (has_rows(array) && array->storage == written->storage && array->row_rank == written->row_rank)
          listed[array->id] = array;
    }
    std::vector<Stmt> statements;
    for (const auto& [id, array] : spanned) statements.push_back(declare(array->span, span_of(array)));
    for (const auto& [id, array] : spanned) statements.push_back(inspected_extent(array));
    statements.push_back(scan_nodes(*kernel_.extent_probe));
    for (const auto& [array, twin] : kernel_.twins)
      if (spanned.contains(twin->id)) statements.push_back(extent_of_twin(array, twin));
    statements.push_back(
        first_failure(tests, obstacle, listed.empty() ? nullptr : row_tests(listed, obstacle)));
    return block(statements);
  }

 private:
  [[nodiscard]] bool has_rows(const Array& array) const {
    return array->row_rank > 0 && !has_irregular_extent(kernel_, array);
  }

  [[nodiscard]] Stmt inspected_extent(const Array& array) const {
    if (!kernel_.inspector || !kernel_.inspector->reaches.contains(array->id)) return nullptr;
    const Expr reach = reference(kernel_.inspector->reaches.at(array->id));
    return extend_span(array->span, span_moved(reach, base_address(array), true));
  }

  static Stmt extent_of_twin(const Array& array, const Array& twin) {
    const Expr offsets = span_moved(reference(array->span), base_address(array), false);
    return extend_span(twin->span, span_moved(offsets, base_address(twin), true));
  }

  [[nodiscard]] Stmt scan_nodes(const Nodes& nodes) const {
    Kernel part = kernel_;
    part.body = nodes;
    return nodes.empty() ? nullptr : scan(std::move(part));
  }

  [[nodiscard]] isl::set affine_cells(const Array& array) const {
    return source_footprint(
               kernel_, array,
               [](const Access& access) { return access.is_affine && (access.reads || access.writes); })
        .intersect_params(kernel_.context);
  }

  [[nodiscard]] Expr span_of(const Array& array) const {
    if (has_declared_size(array)) return span_between(reference(array->root), reference(array->root));
    return span_of_set(kernel_, array, simplified(affine_cells(array)));
  }

  /// A nest over rows, with the span of each passed to `add`. Fields of the same rows share one span, since
  /// their own would overlap.
  [[nodiscard]] Stmt for_each_row(const std::vector<Array>& fields,
                                  const std::function<Stmt(const Expr&)>& add) const {
    const int rank = fields.front()->row_rank;
    const Variable hull = make_variable("row_span", span_type());
    const auto on_rows = [&](const Array& array, const isl::set& rows, const Stmt& body) {
      return Statement{.counters = {array->subscripts.begin(), array->subscripts.begin() + rank},
                       .domain = rows,
                       .transform = coordinates(rank, 0, rank),
                       .body = body};
    };
    Nodes nest;
    isl::set rows = isl::set::empty(tuple_space(rank));
    for (const Array& field : fields) {
      const isl::map cells = as_relation(affine_cells(field), rank);
      if (cells.is_empty()) continue;
      const Expr span = span_of_cells(kernel_, field, cells);
      rows = rows.unite(cells.domain());
      nest.emplace_back(
          on_rows(field, cells.domain(), fields.size() == 1 ? add(span) : extend_span(hull, span)));
    }
    if (nest.empty()) return nullptr;
    if (fields.size() > 1) {
      const Stmt restart = evaluate(assign("=", reference(hull), empty_span()));
      nest.emplace_back(on_rows(fields.front(), rows.coalesce(), block({add(reference(hull)), restart})));
    }
    for (int depth = rank; depth > 0; --depth) nest = {Loop{.id = depth, .name = "row", .body = nest}};
    return block({fields.size() > 1 ? declare(hull, empty_span()) : nullptr, scan_nodes(nest)});
  }

  [[nodiscard]] std::vector<Array> fields_of_rows(const Array& array,
                                                  const std::map<int, Array>& listed) const {
    if (!has_rows(array)) return {array};
    std::vector<Array> fields;
    for (const auto& [id, other] : listed)
      if (has_rows(other) && other->storage == array->storage && other->row_rank == array->row_rank)
        fields.push_back(other);
    return fields;
  }

  [[nodiscard]] Stmt row_tests(const std::map<int, Array>& listed, const Variable& obstacle) const {
    const auto type = std::make_shared<const TypeNode>(
        TypeNode{.kind = TypeKind::Record, .name = "floe_rows", .helper = rows_helper()});
    const Variable list = make_variable("rows", type);
    std::vector<Stmt> statements{declare(list, constant("{0, 0}", type))};
    for (const auto& [id, array] : listed) {
      const std::vector<Array> fields = fields_of_rows(array, listed);
      if (fields.front() != array) continue;
      const bool is_written = std::ranges::any_of(
          fields, [&](const Array& field) { return is_written_by_source(kernel_, field); });
      const int kind = (is_written ? 1 : 0) + (has_rows(array) ? 2 : 0);
      const auto add = [&](const Expr& span) {
        return evaluate(
            call_on_rows("floe_add_row", void_type(), {unary("&", reference(list)), span, integer(kind)}));
      };
      statements.push_back(has_rows(array) ? for_each_row(fields, add) : add(reference(array->span)));
    }
    statements.push_back(evaluate(assign(
        "=", reference(obstacle), call_on_rows("floe_check_rows", obstacle->type, {reference(list)}))));
    return block(statements);
  }

  Kernel kernel_;
  std::vector<std::pair<Array, Array>> pairs_;
};

}  // namespace

Stmt give_up(const Variable& obstacle, const std::string& reason) {
  return evaluate(assign("=", reference(obstacle), constant(floe::quoted(reason), obstacle->type)));
}

Stmt define_parameters(const Kernel& kernel) {
  std::vector<Stmt> definitions;
  for (const Parameter& parameter : kernel.parameters) {
    if (!parameter.definition) continue;
    const Expr value =
        is_universe(parameter.is_evaluated)
            ? parameter.definition
            : conditional(test_expr(parameter.is_evaluated, all_parameters(), names_of(kernel.parameters)),
                          parameter.definition, integer(0));
    definitions.push_back(declare(parameter.variable, value));
  }
  return block(definitions);
}

Stmt entry_tests(const Kernel& kernel, const Variable& obstacle) {
  return after_parameter_tests(kernel, obstacle, overlap_tests(kernel, obstacle));
}

Stmt after_parameter_tests(const Kernel& kernel, const Variable& obstacle, const Stmt& code) {
  return block({first_failure(parameter_tests(kernel), obstacle, code)});
}

Stmt overlap_tests(const Kernel& kernel, const Variable& obstacle) {
  return OverlapTests(kernel).code(obstacle);
}

}  // namespace floe
