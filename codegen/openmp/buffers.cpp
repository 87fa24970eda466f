#include "codegen/openmp/buffers.h"

#include <algorithm>
#include <set>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/openmp/team_calls.h"

namespace floe {
namespace {

/// Small beside the stack of any thread, even when several are in scope.
constexpr std::int64_t kMostStackBytes = 4096;

const auto kAllocate = std::make_shared<const Helper>(
    Helper{"floe_allocate", R"(// Room for `parts_` buffers that each start on a cache line.
static inline void *floe_allocate(long parts_, long bytes_) {
  return __builtin_malloc(parts_ * (bytes_ > 0 ? (bytes_ + 63) / 64 * 64 : 0) + 64);
}
static inline void *floe_buffer(void *memory_, long part_, long bytes_) {
  return (char *)memory_ + (-(__UINTPTR_TYPE__)memory_ & 63) + part_ * ((bytes_ + 63) / 64 * 64);
})"});
const auto kBuffer = std::make_shared<const Helper>(Helper{"floe_buffer", "", {kAllocate}});

Expr bytes_of(const Type& type) {
  return type->kind == TypeKind::Array ? index_multiply(type->extent, bytes_of(type->element))
                                       : integer(type->bytes);
}

bool needs_heap(const Stmt& stmt) {
  if (stmt->kind != StmtKind::Declare || stmt->value || stmt->variable->type->kind != TypeKind::Array)
    return false;
  return index_constant(bytes_of(stmt->variable->type)).value_or(INT64_MAX) > kMostStackBytes;
}

class BufferMover {
 public:
  /// One variable may be declared both in a parallel loop and in that loop's remainder.
  explicit BufferMover(const Stmt& code) {
    visit_exprs(code, [&](const Expr& expr) {
      if (expr->variable) ++whole_uses_[expr->variable];
      if (expr->kind == ExprKind::Index) --whole_uses_[expr->operands[0]->variable];
    });
    visit_stmts(code, [&](const Stmt& stmt) {
      if (starts_threads(stmt))
        visit_stmts(stmt, [&](const Stmt& part) { threaded_.insert(part->variable); });
    });
  }

  WithBuffers move(const Stmt& code) {
    WithBuffers result;
    const Stmt moved = replace_declarations(code, false);
    Substitution pointers;
    std::vector<Stmt> shared;
    for (const Buffer& buffer : buffers_) {
      const Expr pointer = reference(buffer.pointer);
      pointers[buffer.array] = is_only_indexed(buffer.array) ? pointer : unary("*", pointer);
      const Expr parts = buffer.is_threaded ? most_threads() : integer(1);
      result.allocations.push_back({buffer.memory, call_helper(kAllocate, buffer.memory->type,
                                                               {parts, bytes_of(buffer.array->type)})});
      if (!buffer.is_threaded) shared.push_back(point_to(buffer, integer(0)));
    }
    result.code = block({block(shared), substitute(moved, pointers)});
    return result;
  }

 private:
  struct Buffer {
    Variable array;
    Variable pointer;
    Variable memory;
    bool is_threaded;
  };

  /// Otherwise it must keep its type, for the sake of `sizeof` and `&`.
  [[nodiscard]] bool is_only_indexed(const Variable& array) { return whole_uses_[array] == 0; }

  static Stmt point_to(const Buffer& buffer, const Expr& part) {
    return declare(buffer.pointer,
                   call_helper(kBuffer, buffer.memory->type,
                               {reference(buffer.memory), part, bytes_of(buffer.array->type)}));
  }

  const Buffer& buffer_for(const Variable& array) {
    const auto found = std::ranges::find(buffers_, array, &Buffer::array);
    if (found != buffers_.end()) return *found;
    return buffers_.emplace_back(
        Buffer{array,
               make_variable(
                   array->name,
                   with_const(pointer_to(is_only_indexed(array) ? array->type->element : array->type), true)),
               make_variable(array->name + "_memory", pointer_to(void_type())), threaded_.contains(array)});
  }

  Stmt replace_declarations(const Stmt& stmt, bool is_threaded) {
    if (needs_heap(stmt)) {
      const Buffer& buffer = buffer_for(stmt->variable);
      return buffer.is_threaded ? point_to(buffer, is_threaded ? thread_number() : integer(0)) : block({});
    }
    std::vector<Stmt> children = stmt->children;
    for (Stmt& child : children) child = replace_declarations(child, is_threaded || starts_threads(stmt));
    return with_children(stmt, std::move(children));
  }

  static bool starts_threads(const Stmt& stmt) {
    return (stmt->kind == StmtKind::Range && stmt->marks.parallel) ||
           (stmt->kind == StmtKind::Section && stmt->role == Role::Team);
  }

  std::map<Variable, int> whole_uses_;
  std::set<Variable> threaded_;
  std::vector<Buffer> buffers_;
};

}  // namespace

WithBuffers move_buffers_to_heap(const Stmt& code) { return BufferMover(code).move(code); }

}  // namespace floe
