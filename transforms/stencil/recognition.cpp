#include "transforms/stencil/recognition.h"

#include <algorithm>
#include <map>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "polyhedral/isl.h"
#include "transforms/stencil/cells.h"
#include "transforms/stencil/gather.h"
#include "transforms/stencil/weights.h"

namespace floe {
namespace {

using Offset = std::vector<std::int64_t>;
using WeightAt = std::map<Offset, Weight>;

/// The reads of one field.
struct Reads {
  Array array;
  std::vector<int> counters;
  std::map<std::int64_t, Offset> offsets = {};  ///< By the number of the access.
};

/// The last of the counters that a subscript follows.
std::optional<int> counter_of(const Cell& cell, int dimension, int rank) {
  for (int counter = rank - 1; counter >= 0; --counter)
    if (const auto slope = cell.slope(dimension, counter); slope != 0)
      return slope ? std::optional(counter) : std::nullopt;
  return std::nullopt;
}

class Recogniser {
 public:
  explicit Recogniser(const Statement& statement)
      : statement_(statement), cells_(interior_cells(statement)) {}

  std::vector<StencilField> fields() const {
    std::vector<StencilField> all;
    for (const Reads& reads : group_reads()) all.push_back(describe(reads));
    if (std::ranges::count(all, StencilShape::Point, &StencilField::shape) == std::ssize(all)) all.clear();
    return all;
  }

 private:
  /// Whether the first subscript says which time level a cell is in: the statement writes to one that it
  /// never reads.
  [[nodiscard]] bool has_levels(const Array& array) const {
    std::set<std::int64_t> read;
    std::optional<std::int64_t> written;
    for (std::size_t k = 0; k < cells_.size() && array->rank() > 1; ++k) {
      const Access& access = statement_.accesses[k];
      if (access.array != array || !cells_[k]) continue;
      if (access.writes) written = cells_[k]->offsets.front();
      if (access.reads) read.insert(cells_[k]->offsets.front());
    }
    return written && !read.empty() && (*written > *read.rbegin() || *written < *read.begin());
  }

  [[nodiscard]] std::vector<Reads> group_reads() const {
    std::vector<Reads> fields;
    std::map<std::tuple<int, std::string, Offset>, std::size_t> numbers;
    for (std::size_t k = 0; k < cells_.size(); ++k) {
      const Array& array = statement_.accesses[k].array;
      if (!statement_.accesses[k].reads || !cells_[k]) continue;
      Reads own{array, {}};
      Offset offset;
      Offset component;
      for (int dimension = 0; dimension < array->rank(); ++dimension) {
        const auto counter = dimension == 0 && has_levels(array)
                                 ? std::nullopt
                                 : counter_of(*cells_[k], dimension, rank_of(statement_.domain));
        (counter ? offset : component).push_back(cells_[k]->offsets[dimension]);
        if (counter) own.counters.push_back(*counter);
      }
      if (offset.empty() || array->element->type->kind == TypeKind::Pointer) continue;
      const auto [entry, is_new] =
          numbers.try_emplace({array->id, cells_[k]->pattern_text, component}, fields.size());
      if (is_new) fields.push_back(own);
      fields[entry->second].offsets[static_cast<std::int64_t>(k)] = offset;
    }
    return fields;
  }

  [[nodiscard]] StencilField describe(const Reads& reads) const {
    StencilField field{reads.array->name};
    for (const int counter : reads.counters) field.counters.push_back(statement_.counters[counter]->name);
    WeightAt weights;
    for (const auto& entry : reads.offsets) weights[entry.second] = {};
    for (const auto& entry : weights) field.offsets.push_back(entry.first);
    visit_stmts(statement_.body, [&](const Stmt& part) { find_weights(part->value, reads, field, weights); });
    find_geometry(field, weights);
    return field;
  }

  /// Looks for the outermost sum that holds all the reads, each with a weight that holds none.
  void find_weights(const Expr& expr, const Reads& reads, StencilField& field, WeightAt& weights) const {
    const auto is_read = [&](const Expr& part) {
      return part->kind == ExprKind::Access && reads.offsets.contains(part->value);
    };
    const Sums::Test is_weight = [&](const Expr& whole) {
      return !contains(whole, [&](const Expr& part) {
        return is_read(part) ||
               (part->kind == ExprKind::Access && !is_weight(statement_.accesses[part->value].lvalue));
      });
    };
    if (!expr || is_weight(expr)) return;
    Sums sums(is_arithmetic(expr->type) ? expr->type : int_type());
    const LinearForm form = sums.linear_form(expr, is_weight, is_read);
    if (!std::ranges::all_of(form.others, is_weight, &Term::value)) {
      const auto holder = std::ranges::find_if_not(expr->operands, is_weight);
      const auto first = is_store(expr) ? expr->operands.end() - 1 : holder;
      if (first != expr->operands.end() && std::all_of(first + 1, expr->operands.end(), is_weight))
        find_weights(*first, reads, field, weights);
      return;
    }
    for (auto& entry : weights) entry.second = {0};
    field.coefficients = Coefficients::Constant;
    for (const auto& [weight, read] : form.reads) {
      weights[reads.offsets.at(read->value)] = weight;
      for (const int atom : weight.atoms)
        field.coefficients = std::max(field.coefficients, kind_of(sums.atom(atom)));
    }
    field.weights.clear();
    for (const auto& entry : weights) field.weights.push_back(to_c(with_lvalues(sums.value(entry.second))));
  }

  [[nodiscard]] Expr with_lvalues(const Expr& expr) const {
    return rewrite(expr, [&](const Expr& part) {
      return part->kind == ExprKind::Access ? with_lvalues(statement_.accesses[part->value].lvalue) : part;
    });
  }

  [[nodiscard]] Coefficients kind_of(const Expr& weight) const {
    Coefficients kind = Coefficients::Constant;
    floe::visit(weight, [&](const Expr& part) {
      if (part->variable)
        kind = std::max(kind, std::ranges::contains(statement_.counters, part->variable)
                                  ? Coefficients::Varying
                                  : Coefficients::Invariant);
      if (part->kind != ExprKind::Access) return;
      const Access& access = statement_.accesses[part->value];
      kind = std::max(kind, access.array->expanded_rank > 0 ? Coefficients::Varying : kind_of(access.lvalue));
    });
    return kind;
  }

  static void find_geometry(StencilField& field, const WeightAt& weights) {
    // Twice the middle, which may lie between two cells.
    Offset middle;
    std::int64_t volume = 1;
    for (std::size_t k = 0; k < field.counters.size(); ++k) {
      const auto [low, high] =
          std::ranges::minmax(field.offsets, {}, [&](const Offset& offset) { return offset[k]; });
      middle.push_back(low[k] + high[k]);
      field.radius.push_back((high[k] - low[k] + 1) / 2);
      volume = std::min<std::int64_t>(volume * (high[k] - low[k] + 1), INT16_MAX);
      field.symmetry.push_back(symmetry_of(weights, k, middle.back()));
    }
    const auto is_star_around = [&](const Offset& twice) {
      return std::ranges::all_of(field.offsets, [&](const Offset& offset) {
        int moves = 0;
        for (std::size_t k = 0; k < offset.size(); ++k) moves += 2 * offset[k] != twice[k] ? 1 : 0;
        return moves <= 1;
      });
    };
    field.shape = field.offsets.size() == 1                                         ? StencilShape::Point
                  : is_star_around(middle) || is_star_around(Offset(middle.size())) ? StencilShape::Star
                  : volume == std::ssize(field.offsets)                             ? StencilShape::Box
                                                                                    : StencilShape::Other;
  }

  static Symmetry symmetry_of(const WeightAt& weights, std::size_t dimension, std::int64_t twice_middle) {
    const auto mirrors = [&](double sign) {
      return std::ranges::all_of(weights, [&](const auto& entry) {
        Offset image = entry.first;
        image[dimension] = twice_middle - image[dimension];
        const auto other = weights.find(image);
        return other == weights.end() ? entry.second.number == 0
                                      : other->second == entry.second * Weight{sign};
      });
    };
    return mirrors(1) ? Symmetry::Symmetric : mirrors(-1) ? Symmetry::Antisymmetric : Symmetry::None;
  }

  const Statement& statement_;
  std::vector<std::optional<Cell>> cells_;
};

/// The volume of a box around the instances, in which a length that grows with the parameters counts as huge.
double volume_of(const Statement& statement) {
  constexpr double kHuge = 1e6;
  const isl::set gaps =
      isl::manage(isl_map_from_domain_and_range(statement.domain.copy(), statement.domain.copy())).deltas();
  double volume = gaps.is_empty() ? 0 : 1;
  for (int k = 0; volume > 0 && k < rank_of(gaps); ++k) {
    const isl::val widest = gaps.dim_max_val(k);
    volume *= widest.lt(static_cast<long>(kHuge)) ? static_cast<double>(widest.num_si() + 1) : kHuge;
  }
  return volume;
}

}  // namespace

std::vector<StencilField> recognise_stencil(const Kernel& kernel, const Placement& place) {
  const auto gathered = try_to_gather(kernel, place);
  return gathered ? Recogniser(gathered->statement).fields() : std::vector<StencilField>{};
}

Stencils recognise_stencils(const Kernel& kernel) {
  Stencils all;
  std::vector<Statement> covered;
  std::vector<Placement> places = placements(kernel.body);
  std::ranges::reverse(places);
  for (const Placement& place : places) {
    const auto is_this = [&](const Statement& other) { return is_same_piece(other, *place.statement); };
    const auto gathered = std::ranges::any_of(covered, is_this) ? std::nullopt : try_to_gather(kernel, place);
    if (!gathered) continue;
    if (auto fields = Recogniser(gathered->statement).fields(); !fields.empty()) {
      all[place.statement] = std::move(fields);
      std::ranges::copy(gathered->inlined, std::back_inserter(covered));
    }
    std::ranges::copy(gathered->replaced, std::back_inserter(covered));
  }
  return all;
}

std::vector<Statement> interior_pieces(const Kernel& kernel, int statement) {
  const std::vector<Placement> all = placements(kernel.body);
  const Statement& named = *std::ranges::find(all, statement, [](const Placement& place) {
                              return place.statement->id;
                            })->statement;
  std::vector<Statement> pieces;
  for (const Placement& place : all)
    if (place.statement->id == statement ||
        (!named.names.empty() && label_of(*place.statement) == label_of(named)))
      pieces.push_back(*place.statement);
  if (pieces.size() == 1) return pieces;
  std::vector<double> volumes(pieces.size());
  std::ranges::transform(pieces, volumes.begin(), volume_of);
  std::vector<Statement> large;
  for (std::size_t k = 0; k < pieces.size(); ++k)
    if (4 * volumes[k] >= std::ranges::max(volumes)) large.push_back(pieces[k]);
  return large;
}

}  // namespace floe
