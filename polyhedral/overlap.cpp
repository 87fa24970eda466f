#include "polyhedral/overlap.h"

#include <algorithm>
#include <map>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/nest.h"
#include "polyhedral/spans.h"

namespace floe {
namespace {

bool has_source_access(const Kernel& kernel, const Array& array,
                       const std::function<bool(const Access&)>& chosen) {
  return std::ranges::any_of(*kernel.source_accesses, [&](const Access& access) {
    return access.array == array && (access.reads || access.writes) && chosen(access);
  });
}

/// One `restrict` is not enough against another pointer, which might have been set from it.
bool is_promised_apart(const Array& a, const Array& b) {
  const auto is_sole_way = [](const Array& array) { return !array->pointer || array->pointer->is_restrict; };
  return is_sole_way(a) && is_sole_way(b);
}

/// C lets an object be read and written only as its own type, give or take the sign, or as bytes.
bool have_unrelated_types(const Array& a, const Array& b) {
  const Type& x = a->element->type;
  const Type& y = b->element->type;
  const auto is_scalar = [](const Type& type) {
    return (is_arithmetic(type) && type->bytes > 1) || type->kind == TypeKind::Pointer;
  };
  return is_scalar(x) && is_scalar(y) && (x->kind != y->kind || x->bytes != y->bytes);
}

bool are_aliases(const Kernel& kernel, const Array& a, const Array& b) {
  return std::ranges::any_of(kernel.aliases,
                             [&](const Alias& alias) { return alias.first == a && alias.second == b; });
}

/// Builds the probe for some arrays. Statements that it needs are kept whole; in the others only the
/// conditions on the way to an irregular access stay.
class Slicer {
 public:
  Slicer(const Kernel& kernel, std::set<Array> probed, bool probes_all = false)
      : kernel_(kernel), probed_(std::move(probed)), probes_all_(probes_all) {}

  std::optional<Nodes> slice() {
    Nodes nodes;
    std::size_t known = 0;
    do {
      known = needed_.size() + needed_locals_.size();
      nodes = kernel_.body;
      for_each_statement(nodes, [&](Statement& statement) { cut_down(statement); });
    } while (is_possible_ && needed_.size() + needed_locals_.size() > known);
    remove_statements(nodes, [](const Statement& statement) { return is_empty(statement.body); });
    return is_possible_ ? std::optional(nodes) : std::nullopt;
  }

 private:
  static bool is_empty(const Stmt& stmt) { return stmt->kind == StmtKind::Block && stmt->children.empty(); }

  void cut_down(Statement& statement) {
    statement_ = &statement;
    used_.clear();
    const bool is_needed = std::ranges::any_of(statement.accesses, [&](const Access& access) {
      return access.writes && needed_.contains(access.array);
    });
    const Stmt notes = probes_in(statement.body, is_needed);
    statement.body = notes;
    for (std::size_t k = 0; k < statement.accesses.size(); ++k) {
      Access& access = statement.accesses[k];
      if (access.lvalue && !used_.contains(k))
        access = {.array = access.array, .lvalue = nullptr, .cells = isl::map::empty(access.cells.space())};
      if ((is_empty(notes) && !is_needed) || access.lvalue || !access.reads) continue;
      // The probe must leave each pinned loop when the source does, and cannot follow a write through a
      // pointer.
      if (access.array->kind == ArrayKind::Exit) needed_.insert(access.array);
      if (access.writes && access.array->kind == ArrayKind::Temporary && needed_.contains(access.array))
        is_possible_ = false;
    }
  }

  /// The probe evaluates `expr`: it may change temporaries alone, and read nothing that the region changes.
  Expr keep(const Expr& expr) {
    floe::visit(expr, [&](const Expr& part) {
      if (part->callee && part->callee->effects != Effects::None) is_possible_ = false;
      if (part->kind == ExprKind::Index || part->kind == ExprKind::Member ||
          (part->kind == ExprKind::Unary && part->text == "*"))
        is_possible_ = false;
      if (part->variable) needed_locals_.insert(part->variable);
      if (part->kind != ExprKind::Access) return;
      const Array& array = keep_address(part).array;
      if (array->kind == ArrayKind::Temporary)
        needed_.insert(array);
      else if (is_written_by_source(kernel_, array))
        is_possible_ = false;
    });
    return expr;
  }

  const Access& keep_address(const Expr& node) {
    const Access& access = statement_->accesses[node->value];
    used_.insert(node->value);
    floe::visit(access.lvalue, [&](const Expr& part) {
      if (part->kind == ExprKind::Access || part->callee || part->variable) keep(part);
    });
    return access;
  }

  Stmt probes_in(const Expr& expr) {
    if (!expr) return block({});
    const std::vector<Expr>& operands = expr->operands;
    std::vector<Stmt> probes;
    if (is_logical(expr) || expr->kind == ExprKind::Conditional) {
      const Stmt made = probes.emplace_back(probes_in(operands[0]));
      const Stmt then = without_repeats(probes_in(expr->text == "||" ? nullptr : operands[1]), made);
      const Stmt otherwise = without_repeats(probes_in(expr->text == "&&" ? nullptr : operands.back()), made);
      if (!is_empty(then) || !is_empty(otherwise))
        probes.push_back(if_then(keep(without_effects(operands[0])), then, otherwise));
      return block(probes);
    }
    for (const Expr& operand : operands) probes.push_back(probes_in(operand));
    if (expr->kind == ExprKind::Access) probes.push_back(probes_of_access(expr));
    // A store or an unknown construct in the midst of them could change or skip what follows.
    const bool has_inner_effects =
        expr->kind == ExprKind::Verbatim || std::ranges::any_of(operands, has_side_effects);
    if (has_inner_effects && !is_empty(block(probes))) is_possible_ = false;
    return block(probes);
  }

  /// What a test has touched needs no note in its branches, so the probe may not need the test.
  static Stmt without_repeats(const Stmt& branch, const Stmt& made) {
    std::vector<Stmt> fresh = branch->children;
    for (auto note = fresh.begin(); note != fresh.end();) {
      const auto is_same = [&](const Stmt& other) {
        return other->value && equal(other->value, (*note)->value);
      };
      if (std::ranges::none_of(made->children, is_same)) break;
      note = fresh.erase(note);
    }
    return block(fresh);
  }

  Expr without_effects(const Expr& expr) {
    if (has_side_effects(expr)) is_possible_ = false;
    return expr;
  }

  Stmt probes_of_access(const Expr& node) {
    const Access& access = statement_->accesses[node->value];
    std::vector<Stmt> probes{probes_in(access.lvalue)};
    if (probed_.contains(access.array) && (!access.is_affine || probes_all_)) {
      without_effects(keep_address(node).lvalue);
      probes.push_back(extend_span(access.array->span, span_between(node, node)));
    }
    return block(probes);
  }

  Stmt probes_in(const Stmt& stmt, bool keeps_all) {
    if (stmt->kind == StmtKind::For || stmt->kind == StmtKind::DoWhile)
      return probes_in_header(stmt, keeps_all);
    std::vector<Stmt> children = stmt->children;
    for (Stmt& child : children) child = probes_in(child, keeps_all);
    if (stmt->kind == StmtKind::Block) return block(children);
    if (stmt->kind == StmtKind::If) {
      const Stmt made = probes_in(stmt->condition);
      for (Stmt& child : children) child = without_repeats(child, made);
      const bool matters = !std::ranges::all_of(children, is_empty);
      if (matters) keep(keeps_all ? stmt->condition : without_effects(stmt->condition));
      return block({made, matters ? with_children(stmt, children) : nullptr});
    }
    const Stmt probes = probes_in(stmt->value);
    const bool is_kept = stmt->value || stmt->variable ? is_wanted(stmt) : keeps_all;
    if (is_kept) keep(stmt->value);
    return block({probes, is_kept ? stmt : nullptr});
  }

  /// Whether it sets a temporary that the probe needs, or such a variable of its own statement.
  [[nodiscard]] bool is_wanted(const Stmt& stmt) const {
    return needed_locals_.contains(stmt->variable) || contains(stmt->value, [&](const Expr& part) {
             if (!is_store(part) && part->kind != ExprKind::Verbatim) return false;
             const std::size_t targets = is_store(part) ? 1 : part->operands.size();
             return std::any_of(part->operands.begin(), part->operands.begin() + static_cast<long>(targets),
                                [&](const Expr& target) {
                                  return target->kind == ExprKind::Access
                                             ? needed_.contains(statement_->accesses[target->value].array)
                                             : needed_locals_.contains(root_variable(target));
                                });
           });
  }

  /// A test that reads a probed array notes it first, in a comma expression.
  Stmt probes_in_header(const Stmt& header, bool is_needed) {
    StmtNode node = *header;
    for (Expr* part : {&node.condition, &node.value}) {
      const Stmt probes = probes_in(*part);
      if (!is_needed && is_empty(probes)) continue;
      keep(*part);
      for (const Stmt& probe : probes->children) {
        if (probe->kind != StmtKind::Expression)
          is_possible_ = false;
        else
          *part = binary(",", probe->value, *part);
      }
    }
    const bool is_kept = is_needed || node.condition != header->condition || node.value != header->value;
    return is_kept ? make_stmt(std::move(node)) : block({});
  }

  const Kernel& kernel_;
  std::set<Array> probed_;
  bool probes_all_;         ///< Their affine accesses too.
  std::set<Array> needed_;  ///< The temporaries and exits that the probe must compute.
  std::set<Variable> needed_locals_;
  bool is_possible_ = true;
  const Statement* statement_ = nullptr;
  std::set<std::size_t> used_;  ///< The accesses of that statement which stay.
};

std::set<Array> arrays_to_probe(const Kernel& kernel) {
  std::set<Array> arrays;
  for (const auto& [a, b] : pairs_to_test(kernel))
    for (const Array& array : {a, b})
      if (has_irregular_extent(kernel, array)) arrays.insert(array);
  return arrays;
}

}  // namespace

bool has_alias(const Kernel& kernel, const Array& array) {
  return std::ranges::any_of(
      kernel.aliases, [&](const Alias& alias) { return alias.first == array || alias.second == array; });
}

bool is_written_by_source(const Kernel& kernel, const Array& array) {
  return has_source_access(kernel, array, [](const Access& access) { return access.writes; });
}

bool has_declared_size(const Array& array) {
  return !array->pointer && (array->root->type->bytes > 0 || array->root->storage == Storage::Local);
}

Expr base_address(const Array& array) {
  Expr part = array->element;
  for (; !part->operands.empty(); part = part->operands[0])
    if (part->operands[0]->type->kind == TypeKind::Pointer) return part->operands[0];
  return unary("&", part);
}

bool has_irregular_extent(const Kernel& kernel, const Array& array) {
  return !has_declared_size(array) &&
         has_source_access(kernel, array, [](const Access& access) { return !access.is_affine; });
}

std::vector<std::pair<Array, Array>> pairs_to_test(const Kernel& kernel) {
  std::vector<Array> arrays = kernel.arrays;
  std::erase_if(arrays, [&](const Array& array) {
    return array->kind != ArrayKind::Memory ||
           !has_source_access(kernel, array, [](const Access&) { return true; });
  });
  std::vector<std::pair<Array, Array>> pairs;
  for (auto a = arrays.begin(); a != arrays.end(); ++a) {
    for (auto b = a + 1; b != arrays.end(); ++b) {
      if ((*a)->storage == (*b)->storage || is_promised_apart(*a, *b) || are_aliases(kernel, *a, *b))
        continue;
      if (!is_written_by_source(kernel, *a) && !is_written_by_source(kernel, *b)) continue;
      const bool is_costly = has_irregular_extent(kernel, *a) || has_irregular_extent(kernel, *b);
      if (!is_costly || !have_unrelated_types(*a, *b)) pairs.emplace_back(*a, *b);
    }
  }
  return pairs;
}

std::optional<Nodes> probe_of(const Kernel& kernel, const std::set<Array>& arrays) {
  return arrays.empty() ? Nodes{} : Slicer(kernel, arrays, true).slice();
}

Kernel source_kernel(Kernel kernel) {
  kernel.body = *kernel.source_body;
  kernel.inspector = nullptr;
  return kernel;
}

void plan_overlap_tests(Kernel& kernel) {
  kernel.source_body = std::make_shared<const Nodes>(kernel.body);
  const std::vector<std::pair<Array, Array>> pairs = pairs_to_test(kernel);
  std::set<Array> unknown = arrays_to_probe(kernel);
  std::erase_if(unknown, [&](const Array& array) { return Slicer(kernel, {array}).slice().has_value(); });
  for (const auto& [array, twin] : kernel.twins)
    if (unknown.contains(array)) unknown.insert(twin);
  for (const auto& [a, b] : pairs)
    if (unknown.contains(a) || unknown.contains(b)) kernel.aliases.push_back({a, b});
  kernel.extent_probe =
      std::make_shared<const Nodes>(Slicer(kernel, arrays_to_probe(kernel)).slice().value_or(Nodes{}));
}

}  // namespace floe
