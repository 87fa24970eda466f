#include "codegen/plan_memory.h"

#include "ast/build.h"
#include "ast/print.h"

namespace floe {

std::shared_ptr<const Helper> plan_memory_helper() {
  static const auto kMemory = std::make_shared<const Helper>(Helper{
      "floe_memory", R"(// What an inspector has allocated, newest first, and why it has given up if it has.
typedef struct floe_block { struct floe_block *next_; void *data_; long bytes_, number_; } floe_block;
typedef struct { floe_block *blocks_; long count_; const char *obstacle_; } floe_memory;
static inline const char *floe_obstacle(const floe_memory *memory_) {
  return __atomic_load_n(&memory_->obstacle_, __ATOMIC_RELAXED);
}
static inline void floe_fail(floe_memory *memory_, const char *reason_) {
  __atomic_store_n(&memory_->obstacle_, reason_, __ATOMIC_RELAXED);
}
static inline int floe_int(floe_memory *memory_, long value_) {
  if (value_ != (int)value_) floe_fail(memory_, "an index of the matrix needs more than 32 bits");
  return (int)value_;
}
// Room that starts on a cache line. Small pages would cost a large block many faults and TLB misses, so
// it gets whole huge pages, where Linux gives them on request.
static inline void *floe_take(floe_memory *memory_, long count_, long size_) {
  if (floe_int(memory_, count_) < 0 || floe_obstacle(memory_)) return 0;
  const long unit_ = count_ * size_ < 1 << 23 ? 64 : 1 << 21, bytes_ = (count_ * size_ + unit_ - 1) & -unit_;
  floe_block *block_ = __builtin_malloc(sizeof *block_ + unit_ + (unit_ > 64 ? bytes_ : count_ * size_));
  if (!block_) return floe_fail(memory_, "out of memory"), (void *)0;
  char *data_ = (char *)(block_ + 1) + (-(__UINTPTR_TYPE__)(block_ + 1) & (unit_ - 1));
#ifdef __linux__
  int madvise(void *, __SIZE_TYPE__, int);
  if (unit_ > 64) madvise(data_, bytes_, 14 /* MADV_HUGEPAGE */);
#endif
  *block_ = (floe_block){memory_->blocks_, data_, count_ * size_, memory_->count_++};
  memory_->blocks_ = block_;
  return data_;
}
static inline void *floe_take_zeros(floe_memory *memory_, long count_, long size_) {
  void *data_ = floe_take(memory_, count_, size_);
  return data_ ? __builtin_memset(data_, 0, count_ * size_) : 0;
}
// Frees the block that holds `data_`, and those from the `first_` on.
static inline void floe_release(floe_memory *memory_, const void *data_, long first_) {
  for (floe_block **link_ = &memory_->blocks_, *block_; (block_ = *link_);) {
    if (block_->data_ != data_ && block_->number_ < first_) link_ = &block_->next_;
    else *link_ = block_->next_, __builtin_free(block_);
  }
}
static inline void floe_drop(floe_memory *memory_, const void *data_) { floe_release(memory_, data_, __LONG_MAX__); }
// If a branch of a choice has given up, makes way for the next.
static inline int floe_retry(floe_memory *memory_, long first_) {
  if (!memory_->obstacle_) return 0;
  floe_release(memory_, 0, first_);
  memory_->obstacle_ = 0;
  return 1;
})"});
  return kMemory;
}

Type plan_memory_type() {
  static const auto kType = std::make_shared<const TypeNode>(
      TypeNode{.kind = TypeKind::Record, .name = "floe_memory", .helper = plan_memory_helper()});
  return kType;
}

Expr call_with_memory(const std::shared_ptr<const Helper>& helper, const std::string& function,
                      const Type& result, const Variable& memory, std::vector<Expr> arguments) {
  arguments.insert(arguments.begin(), unary("&", reference(memory)));
  const auto named =
      function == helper->name ? helper : std::make_shared<const Helper>(Helper{function, "", {helper}});
  return call_helper(named, result, std::move(arguments), Effects::Unknown);
}

Expr memory_call(const std::string& function, const Type& result, const Variable& memory,
                 std::vector<Expr> arguments) {
  return call_with_memory(plan_memory_helper(), function, result, memory, std::move(arguments));
}

Type text_type() {
  static const Type kText = pointer_to(std::make_shared<const TypeNode>(
      TypeNode{.kind = TypeKind::Integer, .name = "char", .bytes = 1, .is_const = true}));
  return kText;
}

Expr obstacle_in(const Variable& memory) { return memory_call("floe_obstacle", text_type(), memory); }

Stmt fail(const Variable& memory, const std::string& reason) {
  return evaluate(
      memory_call("floe_fail", void_type(), memory, {constant(floe::quoted(reason), text_type())}));
}

}  // namespace floe
