#include "codegen/lower/streams.h"

#include <algorithm>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/moves.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/values.h"

namespace floe::lower {
namespace {

const auto kFence = std::make_shared<const Helper>(Helper{"floe_fence", R"(#ifdef __x86_64__
#define floe_fence() __builtin_ia32_sfence()
#else
#define floe_fence() ((void)0)
#endif)"});

/// Two streams within 256 bytes of one place in their pages were measured to slow each other down up to
/// four times, on Zen 3.
const auto kApart = std::make_shared<const Helper>(Helper{
    "floe_are_apart",
    "#define floe_are_apart(p, q) (((__UINTPTR_TYPE__)(p) - (__UINTPTR_TYPE__)(q) + 256) % 4096 > 512)"});

bool is_streamed_store(const Stmt& stmt) {
  return stmt->kind == StmtKind::Expression && stmt->condition && is_store(stmt->value) &&
         stmt->value->operands[0]->facts.is_streamed;
}

/// The lvalue at which the statement's vector store starts, if that is streamed.
Expr streamed_cell(const Stmt& stmt) {
  if (stmt->kind != StmtKind::Expression || stmt->value->kind != ExprKind::Assign || stmt->value->text != "=")
    return nullptr;
  const Expr cell = first_cell(stmt->value->operands[0]);
  return cell && cell->facts.is_streamed && can_stream(stmt->value->type) ? cell : nullptr;
}

/// The positions of the stores that go on along a row from the one at `first`. Empty unless they cover the
/// strip and fill whole lines.
std::vector<std::size_t> stores_along_row(const std::vector<Stmt>& statements, std::size_t first,
                                          const Strip& strip) {
  const Expr start = streamed_cell(statements[first]);
  if (!start || index_coefficient(start->operands[1], strip.counter) != 1) return {};
  std::vector<std::size_t> run;
  std::int64_t cells = 0;
  for (std::size_t k = first; k < statements.size(); ++k) {
    const Expr cell = streamed_cell(statements[k]);
    if (!cell || !equal(cell->operands[0], start->operands[0]) ||
        index_constant(index_subtract(cell->operands[1], start->operands[1])) != cells)
      continue;
    run.push_back(k);
    cells += statements[k]->value->type->extent->value;
  }
  if (cells != strip.width || cells * start->type->bytes % kLineBytes != 0) run.clear();
  return run;
}

/// The size of grid from which one of the nest's vectorised loops streams; null if none depends on that.
Expr size_test(const Stmt& nest) {
  Expr test;
  visit_stmts(nest, [&](const Stmt& loop) {
    const Stmt store =
        loop->kind == StmtKind::Range && loop->marks.lanes > 1 ? streamed_store(loop) : nullptr;
    if (!test && store && store->condition->kind != ExprKind::Integer) test = store->condition;
  });
  return test;
}

Stmt with_plain_store(const Stmt& stmt) {
  if (!is_streamed_store(stmt) || stmt->condition->kind == ExprKind::Integer) return stmt;
  ExprNode target = *stmt->value->operands[0];
  target.facts.is_streamed = false;
  return edited(stmt, [&](StmtNode& node) {
    node.value = with_operands(node.value, {make_expr(std::move(target)), node.value->operands[1]});
  });
}

Stmt for_the_cache(const Stmt& nest) {
  const Stmt unhinted = rewrite_stmts(nest, [](const Stmt& loop) {
    if (loop->kind != StmtKind::Range || !streamed_store(loop) || !size_test(loop)) return loop;
    return edited(loop, [](StmtNode& node) { node.marks.prefetches.clear(); });
  });
  return rewrite_stmts(unhinted, with_plain_store);
}

bool streams(const Stmt& stmt) { return contains_expr(stmt, is_streaming_store); }

bool meets_threads(const Stmt& stmt) {
  return involves_threads(stmt) || contains_expr(stmt, may_synchronise);
}

class Fencer {
 public:
  Stmt in_block(const Stmt& scope) {
    std::vector<Stmt> result;
    bool is_pending = false;
    for (const Stmt& child : scope->children) {
      const bool is_boundary = meets_threads(child);
      if (is_boundary && std::exchange(is_pending, false)) result.push_back(fence());
      result.push_back(is_boundary && streams(child) ? inside(child) : child);
      is_pending = is_pending || (!is_boundary && streams(child));
    }
    return block({block(result), is_pending ? fence() : nullptr});
  }

 private:
  static Stmt fence() { return evaluate(call_helper(kFence, void_type(), {}, Effects::Stream)); }

  /// Each thread fences once after its share of a vectorised loop, and not after each strip.
  Stmt inside(const Stmt& stmt) {
    if (stmt->marks.parallel && !is_in_team_ && is_one_strip(stmt, stmt->marks.collapse))
      return section(Role::Team, block({stmt, section(Role::EveryThread, fence())}));
    const bool was_in_team = std::exchange(is_in_team_, is_in_team_ || stmt->kind == StmtKind::Section);
    const Stmt result = in_loops(stmt, stmt->marks.parallel ? stmt->marks.collapse : 1);
    is_in_team_ = was_in_team;
    return result;
  }

  static Stmt collapsed_with(const Stmt& loop, int depth) {
    if (depth == 1) return nullptr;
    const std::vector<Stmt>& body = loop->children[0]->children;
    return body.size() == 1 && body[0]->kind == StmtKind::Range ? body[0] : nullptr;
  }

  static bool is_one_strip(const Stmt& loop, int depth) {
    if (const Stmt inner = collapsed_with(loop, depth)) return is_one_strip(inner, depth - 1);
    return std::ranges::any_of(loop->children[0]->children, [](const Stmt& child) {
      return child->value && is_streaming_store(child->value);
    });
  }

  Stmt in_loops(const Stmt& stmt, int depth) {
    if (const Stmt inner = collapsed_with(stmt, depth))
      return with_children(stmt, {in_loops(inner, depth - 1)});
    std::vector<Stmt> children = stmt->children;
    for (Stmt& child : children) child = in_block(child);
    return with_children(stmt, std::move(children));
  }

  bool is_in_team_ = false;
};

}  // namespace

Stmt streamed_store(const Stmt& loop) {
  const std::vector<Stmt>& body = loop->children[0]->children;
  const auto found = std::ranges::find_if(body, is_streamed_store);
  return found == body.end() ? nullptr : *found;
}

Stmt with_versions_for_the_cache(const Stmt& code) {
  if (code->kind == StmtKind::Range) {
    const Expr is_large = size_test(code);
    if (!is_large) return code;
    return edited(if_then(is_large, code, for_the_cache(code)), [](StmtNode& node) {
      node.comment = "Stores bypass the cache only if the grids exceed it.";
    });
  }
  std::vector<Stmt> children = code->children;
  for (Stmt& child : children) child = with_versions_for_the_cache(child);
  return with_children(code, std::move(children));
}

Stmt with_lines_streamed(const Stmt& body, const Strip& strip, const Expr& shift) {
  std::vector<Stmt> statements = body->children;
  std::vector<Expr> streams;
  std::map<std::string, int> counts;
  for (std::size_t first = 0; first < statements.size(); ++first) {
    const std::vector<std::size_t> run = stores_along_row(statements, first, strip);
    if (run.empty()) continue;
    const Expr cell = streamed_cell(statements[first]);
    const std::string stem = stem_of(cell) + "_part";
    std::vector<Expr> vectors;
    // Nothing else in the loop touches a streamed cell, so its store can wait for the rest of its line.
    for (const std::size_t k : run) {
      const Expr value = statements[k]->value->operands[1];
      statements[k] = declare(make_constant(stem + std::to_string(counts[stem]++), value->type), value);
      vectors.push_back(reference(statements[k]->variable));
    }
    Expr pays;
    for (const Expr& other : streams) {
      const Expr apart = call_helper(kApart, int_type(), {unary("&", cell), unary("&", other)});
      pays = pays ? binary("&&", pays, apart) : apart;
    }
    streams.push_back(cell);
    statements[run.back()] = block(
        {statements[run.back()], evaluate(streaming_store(pays ? pays : integer(1), cell, shift, vectors))});
  }
  return block(statements);
}

Stmt with_streams_fenced(const Stmt& code) {
  const Stmt plain = rewrite_stmts(code, [](const Stmt& stmt) {
    if (stmt->kind != StmtKind::Expression || !stmt->condition) return stmt;
    return edited(stmt, [](StmtNode& node) { node.condition = nullptr; });
  });
  return streams(plain) ? Fencer().in_block(plain) : plain;
}

}  // namespace floe::lower
