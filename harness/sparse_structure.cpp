#include "harness/sparse_structure.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/print.h"
#include "harness/feedback.h"
#include "harness/row_arrays.h"

namespace floe::harness {
namespace {

bool is_floating(const Use& use) { return use.access->lvalue->type->kind == TypeKind::Floating; }

/// Adds what is reached through the entries of a matrix whose rows are known.
class EntryReader {
 public:
  EntryReader(const std::vector<Use>& uses, RowStructure rows)
      : uses_(uses), structure_(std::move(rows.structure)), entry_subscripts_(std::move(rows.subscripts)) {}

  std::optional<SparseStructure> read(const Kernel& kernel) {
    std::set<std::string> unexplained;
    for (const Use& use : uses_) {
      if (use.access->is_affine) continue;
      (add_reaches(use) ? structure_.sized_arrays : unexplained).insert(use.path.path);
    }
    for (const std::string& path : unexplained) structure_.sized_arrays.erase(path);
    for (const auto& [path, array] : structure_.column_arrays)
      if (structure_.row_arrays.contains(path)) return {};
    structure_.feedback = find_feedback(kernel, structure_, uses_, gathers_);
    return structure_;
  }

 private:
  [[nodiscard]] bool has_cell_for_each_entry(const Use& use) const {
    const auto entry = entry_subscripts_.find(&use.path.subscripts.back());
    return entry != entry_subscripts_.end() && entry->second.is_plain;
  }

  [[nodiscard]] bool is_column(const Expr& load, const Statement& statement) const {
    return is_integer(load->type) && std::ranges::any_of(uses_, [&](const Use& use) {
             return use.statement == &statement && use.path.path == array_path(load) &&
                    distance_between(use.path.subscripts.back().index, last_subscript(load)) == 0 &&
                    has_cell_for_each_entry(use);
           });
  }

  /// By how much the subscripts of vectors exceed the number of the row: the gathered one's, else another's.
  [[nodiscard]] std::int64_t vector_offset(const Use& gather, const std::string& dimension) const {
    std::optional<std::int64_t> offset;
    const Site& row = structure_.loops.front().row;
    for (const Use& use : uses_) {
      if (!use.access->is_affine || !is_in_row_loop(*use.statement, row)) continue;
      for (const Subscript& subscript : use.path.subscripts) {
        const auto distance = distance_between(subscript.index, row.index);
        if (distance && use.path.path == gather.path.path && subscript.path == dimension) return *distance;
        if (!offset && use.access->writes) offset = distance;
      }
    }
    return offset.value_or(0);
  }

  [[nodiscard]] std::vector<Site> regular_subscripts(const std::string& dimension) const {
    std::vector<Site> sites;
    for (const Use& use : uses_) {
      for (const Subscript& subscript : use.path.subscripts) {
        const auto terms =
            subscript.path == dimension ? terms_of(subscript.index, *use.statement) : std::nullopt;
        if (terms && terms->is_affine() && !terms->counters.empty())
          sites.push_back({subscript.index, use.statement});
      }
    }
    return sites;
  }

  std::optional<Reach> reach_of(const Subscript& subscript, const Use& use) {
    Reach reach{subscript.path, subscript.base->extent, {subscript.index, use.statement}};
    const auto terms = terms_of(subscript.index, *use.statement);
    if (!terms) return {};
    if (terms->is_affine()) return reach;
    reach.regular = regular_subscripts(subscript.path);
    if (const auto entry = entry_subscripts_.find(&subscript); entry != entry_subscripts_.end()) {
      reach.along = Along::Entries;
      reach.unit = entry->second.unit;
      reach.origin = entry->second.origin;
      return reach;
    }
    if (!terms->ragged.empty() || terms->loads.size() != 1) return {};
    const auto& [column, factor] = terms->loads.front();
    if (factor <= 0 || !is_column(column, *use.statement)) return {};
    const std::int64_t base = vector_offset(use, subscript.path) - floor_quotient(terms->constant, factor);
    reach.along = Along::Columns;
    reach.unit = column;
    reach.origin =
        structure_.column_arrays.try_emplace(array_path(column), column->type, base).first->second.base;
    return reach;
  }

  /// Gives whether they cover all its subscripts.
  bool add_reaches(const Use& use) {
    std::vector<Reach> reaches;
    for (const Subscript& subscript : use.path.subscripts)
      if (const auto reach = reach_of(subscript, use)) reaches.push_back(*reach);
    if (std::ranges::all_of(reaches, [](const Reach& reach) { return reach.along == Along::Nothing; }))
      return false;
    structure_.reaches.append_range(reaches);
    if (std::ranges::contains(reaches, Along::Columns, &Reach::along)) gathers_.push_back(use);
    if (is_floating(use) && has_cell_for_each_entry(use)) structure_.value_arrays.insert(use.path.path);
    if (is_floating(use) && reaches.back().along == Along::Columns) structure_.vectors.insert(use.path.path);
    return reaches.size() == use.path.subscripts.size();
  }

  const std::vector<Use>& uses_;
  SparseStructure structure_;
  std::map<const Subscript*, EntrySubscript> entry_subscripts_;
  std::vector<Use> gathers_;
};

}  // namespace

std::vector<SparseStructure> find_sparse_structures(const Kernel& original) {
  const std::vector<Use> uses = uses_in(original);
  std::vector<SparseStructure> structures;
  for (RowStructure& rows : find_row_structures(uses))
    if (const auto structure = EntryReader(uses, std::move(rows)).read(original))
      structures.push_back(*structure);
  return structures;
}

}  // namespace floe::harness
