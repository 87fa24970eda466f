#include "codegen/scan.h"

#include <algorithm>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/contraction.h"
#include "codegen/schedule.h"
#include "polyhedral/footprint.h"
#include "polyhedral/inspector.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"

namespace floe {
namespace {

std::size_t number_in(const isl::id& id) { return std::stoul(id.name().substr(1)); }

isl::id callee_of(const isl::ast_node_user& node) {
  return node.expr().as<isl::ast_expr_op>().arg(0).as<isl::ast_expr_id>().id();
}

bool is_interior(const isl::ast_node_user& node) { return callee_of(node).name().starts_with('I'); }

bool has_header(const Loop& loop) {
  const Statement* first = loop.body.front().statement();
  return first != nullptr && first->is_header;
}

/// The loop or the empty test that a header statement holds, with this body.
Stmt filled(const Stmt& header, const Stmt& body) {
  return rewrite_stmts(header, [&](const Stmt& stmt) {
    if (stmt->kind == StmtKind::If && stmt->children[0]->children.empty() &&
        stmt->children[1]->children.empty())
      return if_then(stmt->condition, body);
    return stmt->kind == StmtKind::For || stmt->kind == StmtKind::DoWhile ? with_children(stmt, {body})
                                                                          : stmt;
  });
}

/// Only the partial results, which the threads merge in the end, are each thread's own.
Stmt team_around(const Stmt& body) {
  std::vector<Stmt> shared;
  std::vector<Stmt> own;
  for (const Stmt& stmt : body->children) {
    const auto merges_it = [&](const Stmt& part) {
      return part->kind == StmtKind::Section && part->role == Role::Exclusive &&
             mentions(part, stmt->variable);
    };
    (stmt->kind == StmtKind::Declare && !stmt->value && !contains_stmt(body, merges_it) ? shared : own)
        .push_back(stmt);
  }
  return block({block(shared), section(Role::Team, block(own))});
}

int variables_in(const Expr& expr) {
  int count = 0;
  visit(expr, [&](const Expr& part) { count += part->variable ? 1 : 0; });
  return count;
}

/// A loop around the code that is being converted. One that makes a single trip has no counter, and a
/// constant takes its place where its value would be long to repeat.
struct OpenLoop {
  const Loop* loop = nullptr;
  Variable counter = {};
  std::vector<Stmt> constants = {};
};

class Scanner {
 public:
  Scanner(Kernel& kernel, const Frames& frames)
      : kernel_(kernel),
        frames_(frames),
        storage_(contract_temporaries(kernel)),
        bounds_(kernel),
        schedule_(schedule_of(kernel, bounds_)),
        names_(names_of(kernel.parameters)) {}

  Stmt scan() {
    if (!schedule_.tree) return block({});
    for (const Interior& interior : schedule_.interiors)
      interiors_.push_back(generate(interior.tree, interior.context));
    const Stmt known = bounds_of(0, {}, kernel_.context);
    return block({known, declared_in(0, convert(generate(*schedule_.tree, kernel_.context)))});
  }

 private:
  isl::ast_node generate(const isl::schedule& tree, const isl::set& context) {
    return isl::ast_build::from_context(context)
        .set_at_each_domain([&](const isl::ast_node& node, const isl::ast_build& here) {
          return is_interior(node.as<isl::ast_node_user>()) ? node : with_subscripts(node, here);
        })
        .node_from(tree);
  }

  /// Has isl simplify the temporaries' subscripts in terms of the loops around this copy of the statement.
  isl::ast_node with_subscripts(const isl::ast_node& node, const isl::ast_build& build) {
    const Statement* statement = schedule_.statements[number_in(callee_of(node.as<isl::ast_node_user>()))];
    std::vector<isl::ast_expr>& values = subscripts_.emplace_back();
    if (!statement->subscripts.empty()) {
      const isl::map to_instance =
          isl::manage(isl_map_reset_tuple_id(build.schedule().as_map().reverse().release(), isl_dim_out));
      const isl::pw_multi_aff instance = to_instance.as_pw_multi_aff();
      for (const PendingSubscript& subscript : statement->subscripts) {
        const isl::pw_aff value = subscript.value.pullback(instance).coalesce();
        values.push_back(build.expr_from(
            value.domain().is_empty() ? isl::pw_aff(value.domain().space().zero_aff_on_domain()) : value));
      }
    }
    const isl::id number(isl_context(), "C" + std::to_string(subscripts_.size() - 1));
    return isl::manage(isl_ast_node_set_annotation(node.copy(), number.copy()));
  }

  Stmt convert(const isl::ast_node& node) {
    if (node.isa<isl::ast_node_for>()) return convert_for(node.as<isl::ast_node_for>());
    if (node.isa<isl::ast_node_if>()) return convert_if(node.as<isl::ast_node_if>());
    if (node.isa<isl::ast_node_mark>()) return convert_mark(node.as<isl::ast_node_mark>());
    if (node.isa<isl::ast_node_user>()) return convert_statement(node.as<isl::ast_node_user>());
    std::vector<Stmt> children;
    node.as<isl::ast_node_block>().children().foreach (
        [&](const isl::ast_node& child) { children.push_back(convert(child)); });
    return block(children);
  }

  Stmt convert_if(const isl::ast_node_if& node) {
    const bool was_guarded = std::exchange(is_lane_guarded_, is_lane_guarded_ || is_in_vector_loop_);
    const Stmt then = block({convert(node.then_node())});
    const Stmt otherwise = block({node.has_else_node() ? convert(node.else_node()) : nullptr});
    is_lane_guarded_ = was_guarded;
    return then->children.empty() && otherwise->children.empty()
               ? nullptr
               : if_then(from_isl(node.cond(), names_), then, otherwise);
  }

  /// A descending loop's time is minus its value.
  Stmt convert_for(const isl::ast_node_for& node) {
    const Loop& loop = *loop_;
    const std::string iterator = node.iterator().as<isl::ast_expr_id>().id().name();
    const Expr start = from_isl(node.init(), names_);
    if (node.is_degenerate()) {
      names_[iterator] = start;
      return convert(node.body());
    }
    const Variable counter = make_variable(loop.name, index_type());
    const Expr direction = integer(loop.is_descending ? -1 : 1);
    const auto test = node.cond().as<isl::ast_expr_op>();
    const Expr limit = index_add(from_isl(test.arg(1), names_), test.isa<isl::ast_expr_op_le>() ? 1 : 0);
    names_[iterator] = index_multiply(direction, reference(counter));
    // isl may interleave strided statements with a short loop of its own, which has none of the marks.
    const Variable outer_counter = std::exchange(counter_, counter);
    const Loop interleaving{.name = loop.name, .is_descending = loop.is_descending, .body = {}};
    loop_ = &interleaving;
    const bool was_in_vector_loop =
        std::exchange(is_in_vector_loop_, is_in_vector_loop_ || loop.marks.lanes > 1);
    const Variable outer_lanes = std::exchange(lanes_, loop.marks.lanes > 1 ? counter : lanes_);
    StmtNode result = *range(counter, index_multiply(direction, start), index_multiply(direction, limit),
                             direction->value * from_isl(node.inc(), names_)->value, convert(node.body()));
    is_in_vector_loop_ = was_in_vector_loop;
    lanes_ = outer_lanes;
    loop_ = &loop;
    counter_ = outer_counter;
    result.marks = loop.marks;
    result.marks.jam = is_jammed(loop);
    result.loop = loop.id;
    result.comment = loop.meaning;
    result.location = loop.location;
    return result.children[0]->children.empty() ? nullptr : make_stmt(std::move(result));
  }

  Stmt convert_mark(const isl::ast_node_mark& node) {
    const Loop& loop = *schedule_.loops[number_in(node.id())];
    const Loop* outer = std::exchange(loop_, &loop);
    const bool is_above = node.id().name().starts_with('L');
    const Stmt code =
        is_above ? in_lockstep_order(loop, convert(node.node())) : convert_body(loop, node.node());
    loop_ = outer;
    const auto frame = frames_.find(loop.id);
    return is_above && code && !only_header_ && frame != frames_.end() ? frame->second(code) : code;
  }

  /// Lockstep was proved legal for this loop's values in order. If isl has cut it up or done away with it, at
  /// points that move with the lockstep loop, then running the pieces in lockstep would be another order.
  [[nodiscard]] Stmt in_lockstep_order(const Loop& loop, const Stmt& code) const {
    Stmt only = block({code});
    const auto is_wrapper = [](const Stmt& stmt) {
      return (stmt->kind == StmtKind::Block && stmt->children.size() == 1) ||
             (stmt->kind == StmtKind::If && stmt->children[1]->children.empty());
    };
    while (is_wrapper(only)) only = only->children[0];
    const bool is_intact = only->loop == loop.id || only->children.empty();
    return is_intact || !schedule_.moving.contains(&loop) ? code : section(Role::Whole, code);
  }

  Stmt convert_body(const Loop& loop, const isl::ast_node& node) {
    if (only_header_ && only_header_ != &loop) return nullptr;
    open_.push_back({&loop, std::exchange(counter_, nullptr)});
    const Stmt inside = declared_in(loop.id, convert(node));
    const Stmt body = block({block(open_.back().constants), inside});
    counter_ = open_.back().counter;
    open_.pop_back();
    if (loop.role) return loop.role == Role::Team ? team_around(body) : section(*loop.role, body);
    if (!has_header(loop)) return body;
    // The header comes with whatever guards isl has put around it.
    only_header_ = &loop;
    const Stmt header = convert(node);
    only_header_ = nullptr;
    return filled(header, body);
  }

  Stmt declared_in(int scope, const Stmt& body) {
    std::vector<Stmt> statements;
    Substitution own;
    for (const Variable& variable : storage_.declarations[scope]) {
      if (!mentions(body, variable)) continue;
      // Copies of a body share an array, which may go to the heap, but no scalar hides another.
      const bool is_shared = variable->type->kind == TypeKind::Array;
      statements.push_back(declare(is_shared ? variable : make_variable(variable->name, variable->type)));
      own[variable] = reference(statements.back()->variable);
    }
    statements.push_back(substitute(body, own));
    return block(statements);
  }

  /// isl names the counters of each tree alike, so those around an interior are saved from it.
  Stmt convert_interior(const isl::ast_node_user& node) {
    const std::size_t number = number_in(callee_of(node));
    const Interior& interior = schedule_.interiors[number];
    const IslNames outer = names_;
    int argument = 0;
    for (const std::string& parameter : interior.parameters)
      names_[parameter] = from_isl(node.expr().as<isl::ast_expr_op>().arg(++argument), outer);
    const Stmt known = bounds_of(interior.loop, interior.parameters, interior.context);
    const Stmt code = block({convert(interiors_[number])});
    names_ = outer;
    return code->children.empty() ? nullptr : block({known, code});
  }

  /// Declares the bounds that data give in a loop's body. isl knows the loops' values as `parameters`.
  Stmt bounds_of(int loop, const std::vector<std::string>& parameters, const isl::set& context) {
    std::vector<Stmt> constants;
    for (const KnownBound* bound : bounds_.evaluated_in(loop)) {
      Expr value = bound->value;
      isl::set is_reached = bound->is_reached;
      for (int depth = 0; depth < bound->depth; ++depth) {
        value = substitute_index(value, bounds_.loop_values()[depth], names_.at(parameters[depth]));
        is_reached = is_reached.intersect(
            coordinate(bound->depth, depth).eq_set(parameter_function(bound->depth, parameters[depth])));
      }
      if (!context.is_subset(is_reached.params()))
        value = conditional(test_expr(is_reached.params(), context, names_), value, integer(0));
      StmtNode constant = *declare(make_variable(bound->name, with_const(index_type(), true)), value);
      constant.role = Role::EveryThread;
      constants.push_back(make_stmt(std::move(constant)));
      names_[bound->parameter] = reference(constants.back()->variable);
    }
    return block(constants);
  }

  Stmt convert_statement(const isl::ast_node_user& node) {
    if (is_interior(node)) return convert_interior(node);
    const Statement& statement = *schedule_.statements[number_in(callee_of(node))];
    if (statement.is_header != (only_header_ != nullptr)) return nullptr;
    Stmt body = map_exprs(statement.body, [&](const Expr& expr) { return with_lvalues(statement, expr); });
    const auto call = node.expr().as<isl::ast_expr_op>();
    for (int k = 0; k < std::ssize(statement.counters); ++k)
      body = substitute_index(body, statement.counters[k],
                              abbreviated(statement, k, from_isl(call.arg(k + 1), names_)));
    const std::vector<isl::ast_expr>& values =
        subscripts_[number_in(isl::manage(isl_ast_node_get_annotation(node.get())))];
    for (std::size_t k = 0; k < values.size(); ++k)
      body = substitute_index(body, statement.subscripts[k].placeholder, from_isl(values[k], names_));
    return rewrite_stmts(body, [&](const Stmt& stmt) {
      return stmt->text == kShortcut && lanes_ && mentions(stmt->condition, lanes_) ? stmt->children[1]
                                                                                    : stmt;
    });
  }

  /// The value of one of the statement's counters, or the constant that stands for it.
  Expr abbreviated(const Statement& statement, int counter, const Expr& value) {
    if (only_header_ || variables_in(value) < (kernel_.is_on_device ? 2 : 3)) return value;
    const auto is_named_alike = [&](const OpenLoop& open) {
      return open.loop->name == statement.counters[counter]->name;
    };
    const auto own = std::ranges::find_if(open_, is_named_alike);
    // Lowering must see how subscripts move with the counters that run in lockstep.
    const auto is_in_the_way = [&](const OpenLoop& open) {
      return open.counter && mentions(value, open.counter) &&
             (&open >= &*own || runs_in_lockstep(*open.loop));
    };
    if (own == open_.end() || own->counter || std::ranges::any_of(open_, is_in_the_way)) return value;
    for (const Stmt& constant : own->constants)
      if (equal(constant->value, value)) return reference(constant->variable);
    own->constants.push_back(declare(make_variable(own->loop->name, with_const(index_type(), true)), value));
    return reference(own->constants.back()->variable);
  }

  Expr with_lvalues(const Statement& statement, const Expr& expr) {
    return rewrite(expr, [&](const Expr& part) {
      if (part->kind != ExprKind::Access) return part;
      const Access& access = statement.accesses[part->value];
      ExprNode lvalue = *with_lvalues(statement, access.lvalue);
      lvalue.facts = part->facts;
      lvalue.is_speculable =
          is_in_vector_loop_ && !is_lane_guarded_ && statement.domain.is_subset(access.cells.domain()) &&
          (access.lvalue->is_speculable || touches_existing_cells(kernel_, statement, access));
      return make_expr(std::move(lvalue));
    });
  }

  const Kernel& kernel_;
  const Frames& frames_;
  StoragePlan storage_;
  DataBounds bounds_;
  Schedule schedule_;
  IslNames names_;
  std::vector<isl::ast_node> interiors_;
  std::vector<std::vector<isl::ast_expr>> subscripts_;
  const Loop* loop_ = nullptr;         ///< The one whose band is being converted.
  const Loop* only_header_ = nullptr;  ///< The loop whose header alone is wanted.
  Variable counter_;                   ///< Of `loop_`, once it has one.
  Variable lanes_;                     ///< The counter of the vectorised loop around the code.
  std::vector<OpenLoop> open_;
  bool is_in_vector_loop_ = false;
  bool is_lane_guarded_ = false;  ///< Some lanes may lie outside the statement's domain.
};

}  // namespace

Stmt scan(Kernel kernel, const Frames& frames) {
  kernel.context = context_with_choices(kernel);
  return Scanner(kernel, frames).scan();
}

}  // namespace floe
