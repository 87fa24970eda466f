#include "polyhedral/spans.h"

#include "ast/build.h"

namespace floe {
namespace {

const auto kSpan = std::make_shared<const Helper>(
    Helper{"floe_span", "typedef struct { __UINTPTR_TYPE__ begin_, end_; } floe_span;"});

const auto kBetween = std::make_shared<const Helper>(
    Helper{"floe_span_of",
           "#define floe_span_of(first, last) ((floe_span){(__UINTPTR_TYPE__)&(first), "
           "(__UINTPTR_TYPE__)&(last) + sizeof(last)})",
           {kSpan}});

const auto kExtend =
    std::make_shared<const Helper>(Helper{"floe_hull",
                                          R"(static inline floe_span floe_hull(floe_span a_, floe_span b_) {
  return (floe_span){a_.begin_ < b_.begin_ ? a_.begin_ : b_.begin_, a_.end_ > b_.end_ ? a_.end_ : b_.end_};
})",
                                          {kSpan}});

const auto kOverlap =
    std::make_shared<const Helper>(Helper{"floe_overlap",
                                          "static inline int floe_overlap(floe_span a_, floe_span b_) { "
                                          "return a_.begin_ < b_.end_ && b_.begin_ < a_.end_; }",
                                          {kSpan}});

const auto kMoved = std::make_shared<const Helper>(
    Helper{"floe_moved",
           R"(static inline floe_span floe_moved(floe_span span_, long sign_, const volatile void *by_) {
  const __UINTPTR_TYPE__ step_ = sign_ * (__UINTPTR_TYPE__)by_;
  return span_.begin_ + 1 == 0 && span_.end_ == 0 ? span_ : (floe_span){span_.begin_ + step_, span_.end_ + step_};
})",
           {kSpan}});

}  // namespace

Type span_type() {
  static const auto kType = std::make_shared<const TypeNode>(
      TypeNode{.kind = TypeKind::Record, .name = kSpan->name, .bytes = 16, .helper = kSpan});
  return kType;
}

Expr empty_span() { return verbatim("(floe_span){-1, 0}", span_type(), {}); }

Expr span_between(const Expr& first, const Expr& last) {
  return call_helper(kBetween, span_type(), {first, last});
}

Stmt extend_span(const Variable& span, const Expr& more) {
  return evaluate(assign("=", reference(span), call_helper(kExtend, span_type(), {reference(span), more})));
}

Expr span_moved(const Expr& span, const Expr& pointer, bool is_forwards) {
  return call_helper(kMoved, span_type(), {span, integer(is_forwards ? 1 : -1), pointer});
}

Expr spans_overlap(const Expr& a, const Expr& b) { return call_helper(kOverlap, int_type(), {a, b}); }

}  // namespace floe
