#include "polyhedral/spans.h"

#include "ast/build.h"

namespace floe {
namespace {

/// Signed, since an inspector may be handed a null vector, and must still find `x[-1]` before `x[0]`.
const auto kSpan =
    std::make_shared<const Helper>(Helper{"floe_span",
                                          "typedef struct { long begin_, end_; } floe_span;\n#define "
                                          "floe_no_span ((floe_span){__LONG_MAX__, -__LONG_MAX__})"});

const auto kBetween = std::make_shared<const Helper>(Helper{
    "floe_span_of",
    "#define floe_span_of(first, last) ((floe_span){(long)&(first), (long)&(last) + (long)sizeof(last)})",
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
  const long step_ = sign_ * (long)by_;
  return span_.begin_ > span_.end_ ? span_ : (floe_span){span_.begin_ + step_, span_.end_ + step_};
})",
           {kSpan}});

}  // namespace

Type span_type() {
  static const auto kType = std::make_shared<const TypeNode>(
      TypeNode{.kind = TypeKind::Record, .name = kSpan->name, .bytes = 16, .helper = kSpan});
  return kType;
}

Expr empty_span() { return verbatim("floe_no_span", span_type(), {}); }

Expr span_between(const Expr& first, const Expr& last) {
  return call_helper(kBetween, span_type(), {first, last});
}

Expr span_hull(const Expr& a, const Expr& b) { return call_helper(kExtend, span_type(), {a, b}); }

Stmt extend_span(const Variable& span, const Expr& more) {
  return evaluate(assign("=", reference(span), span_hull(reference(span), more)));
}

Expr span_moved(const Expr& span, const Expr& pointer, bool is_forwards) {
  return call_helper(kMoved, span_type(), {span, integer(is_forwards ? 1 : -1), pointer});
}

Expr starts_before_end(const Expr& a, const Expr& b) {
  return verbatim("($0.begin_ < $1.end_)", int_type(), {a, b});
}

Expr elements_in(const Expr& span, const Type& element) {
  return verbatim("($0.end_ > $0.begin_ ? ($0.end_ - $0.begin_) / $1 : 0)", index_type(),
                  {span, integer(element->bytes)});
}

Expr position_in(const Expr& span, const Expr& lvalue) {
  return verbatim("(long)((unsigned long)((long)$0 - $1.begin_) / $2)", index_type(),
                  {unary("&", lvalue), span, integer(lvalue->type->bytes)});
}

Expr spans_overlap(const Expr& a, const Expr& b) { return call_helper(kOverlap, int_type(), {a, b}); }

}  // namespace floe
