#include "polyhedral/extract/wraps.h"

#include "polyhedral/isl.h"

namespace floe {
namespace {

constexpr int kLeastQuotient = -2;
constexpr int kGreatestQuotient = 4;
/// Of a stencil whose radius is a constant.
constexpr int kLargestRadius = 64;

struct Quotients {
  int least = 0;
  int greatest = 0;
};

class Division {
 public:
  Division(isl::pw_aff dividend, isl::pw_aff size, Remainder kind, const Scope& scope)
      : dividend_(std::move(dividend)),
        size_(std::move(size)),
        kind_(kind),
        rank_(scope.rank()),
        scope_(scope.where),
        where_(scope.where.intersect(size_.gt_set(constant_function(rank_, 0)))) {}

  [[nodiscard]] isl::set outside(const Quotients& range) const {
    return where_.subtract(at_least(range.least)).unite(where_.intersect(at_least(range.greatest + 1)));
  }

  /// Those that occur at large sizes, if they are few.
  [[nodiscard]] std::optional<Quotients> usual(const AffineReader& reader) const {
    Quotients range{kLeastQuotient, kGreatestQuotient};
    if (!reader.is_unusual(outside(range))) return std::nullopt;
    while (range.least < range.greatest && reader.is_unusual(where_.subtract(at_least(range.least + 1))))
      ++range.least;
    while (range.least < range.greatest && reader.is_unusual(where_.intersect(at_least(range.greatest))))
      --range.greatest;
    return range;
  }

  /// The q for which the dividend is c + q * size + d, where the counter c runs up to about the size, and d
  /// is small or lies in a window such as [-r, r].
  [[nodiscard]] std::optional<int> quotient_at_centre() const {
    for (int k = 0; k < rank_; ++k) {
      const isl::pw_aff counter = coordinate(rank_, k);
      if (!where_.is_subset(counter.le_set(size_.add_constant(kLargestRadius))) || is_small(counter))
        continue;
      for (int quotient = 0; quotient <= 2; ++quotient) {
        const isl::pw_aff offset = dividend_.sub(counter).sub(size_.scale(quotient));
        if (is_small(offset) || values(offset).is_equal(values(offset.neg()))) return quotient;
      }
    }
    return std::nullopt;
  }

  /// The first and the last piece go on without end, so that the function has a value everywhere.
  [[nodiscard]] isl::pw_aff remainder(const Quotients& range) const {
    isl::pw_aff value = dividend_.sub(size_.scale(range.least));
    for (int quotient = range.least + 1; quotient <= range.greatest; ++quotient) {
      const isl::set further = at_least(quotient);
      value = value.subtract_domain(further).union_add(
          dividend_.sub(size_.scale(quotient)).intersect_domain(further));
    }
    return without_idle_pieces(value, scope_);
  }

 private:
  [[nodiscard]] isl::set at_least(int quotient) const {
    return kind_ == Remainder::Truncated && quotient <= 0 ? dividend_.gt_set(size_.scale(quotient - 1))
                                                          : dividend_.ge_set(size_.scale(quotient));
  }

  [[nodiscard]] isl::set values(const isl::pw_aff& function) const { return where_.apply(function.as_map()); }

  [[nodiscard]] bool is_small(const isl::pw_aff& function) const {
    const isl::pw_aff limit = constant_function(rank_, kLargestRadius);
    return where_.is_subset(function.le_set(limit).intersect(function.ge_set(limit.neg())));
  }

  isl::pw_aff dividend_;
  isl::pw_aff size_;
  Remainder kind_;
  int rank_;
  isl::set scope_;
  isl::set where_;  ///< Its points at which the size is positive.
};

}  // namespace

std::optional<isl::pw_aff> wrapped(const isl::pw_aff& dividend, const isl::pw_aff& size, Remainder kind,
                                   const Scope& scope, AffineReader& reader, const std::string& failure) {
  const Division division(dividend, size, kind, scope);
  std::optional<Quotients> range = division.usual(reader);
  if (as_constant(size)) {
    const bool is_ring = range && range->greatest - range->least <= 2 && division.outside(*range).is_empty();
    return range && is_ring ? std::optional(division.remainder(*range)) : std::nullopt;
  }
  if (!range || kind == Remainder::Masked || !reader.is_ruled_out(division.outside(*range))) {
    const auto centre = division.quotient_at_centre();
    if (!centre) return std::nullopt;
    if (!range) range = {kind == Remainder::Truncated ? std::max(*centre - 1, 0) : *centre - 1, *centre + 1};
  }
  const isl::set not_positive = size.le_set(constant_function(scope.rank(), 0)).intersect(scope.where);
  if (!reader.rule_out(division.outside(*range).unite(not_positive), scope.where, failure))
    return std::nullopt;
  return division.remainder(*range);
}

}  // namespace floe
