#include "harness/row_arrays.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"

namespace floe::harness {
namespace {

/// An entry's position: `loads[0] + shift`, or `loads[0] + loads[1] + shift` for a start and a length.
struct Position {
  std::vector<Expr> loads = {};
  std::int64_t shift = 0;

  [[nodiscard]] std::string path() const { return array_path(loads.front()); }
  [[nodiscard]] Expr row() const { return last_subscript(loads.front()); }
};

/// The positions that a subscript takes in one row: from `first` to before `end`, or just `first`.
struct Visit {
  const Statement* statement = nullptr;
  const Subscript* subscript = nullptr;
  EntrySubscript entry;
  Position first;
  std::optional<Position> end = {};
};

bool is_indexed_by_row(const Expr& load, const Statement& statement) {
  const LvaluePath path = path_of(load).value();
  const auto is_affine = [&](const Subscript& subscript) {
    const auto terms = terms_of(subscript.index, statement);
    return terms && terms->is_affine();
  };
  return is_integer(load->type) && std::ranges::all_of(path.subscripts, is_affine) &&
         !varying_atoms(last_subscript(load), statement).empty();
}

/// For an array with `cells` cells for each entry.
std::optional<Position> position_of(const Expr& index, std::int64_t cells, const Statement& statement) {
  const auto terms = terms_of(index, statement);
  if (!terms || !terms->ragged.empty() || terms->loads.empty() || terms->loads.size() > 2) return {};
  Position position{.shift = floor_quotient(terms->constant, cells)};
  for (const Term& load : terms->loads) {
    if (load.factor != cells || !is_indexed_by_row(load.atom, statement)) return {};
    position.loads.push_back(load.atom);
  }
  return position;
}

/// An affine start, as in `j = 0`, is in the domain rather than among the bounds.
Expr bound_of(const Variable& counter, Bound::Kind kind, const Statement& statement) {
  for (const Bound& bound : statement.bounds)
    if (bound.counter == counter && bound.kind == kind) return bound.value;
  const auto depth = std::ranges::find(statement.counters, counter) - statement.counters.begin();
  const isl::val least = instantiate(statement.domain, {}).dim_min_val(static_cast<int>(depth));
  return kind == Bound::Kind::First && least.is_int() ? integer(least.num_si()) : nullptr;
}

std::optional<Visit> visit_of(const Subscript& subscript, const Statement& statement) {
  const auto terms = terms_of(subscript.index, statement);
  if (!terms || terms->is_affine() || terms->ragged.size() > 1) return {};
  const Term& unit = terms->ragged.empty() ? terms->loads.front() : terms->ragged.front();
  if (unit.factor <= 0) return {};
  const EntrySubscript entry{unit.atom, -floor_quotient(terms->constant, unit.factor),
                             unit.factor == 1 && terms->counters.empty()};
  const auto position_at = [&](Bound::Kind kind) -> std::optional<Position> {
    if (terms->ragged.empty()) return position_of(subscript.index, unit.factor, statement);
    const Expr bound = bound_of(unit.atom->variable, kind, statement);
    if (!bound) return {};
    return position_of(substitute(subscript.index, {{unit.atom->variable, bound}}), unit.factor, statement);
  };
  const auto first = position_at(Bound::Kind::First);
  if (!first) return {};
  if (terms->ragged.empty()) return Visit{&statement, &subscript, entry, *first};
  const auto end = position_at(Bound::Kind::End);
  if (!end || first->loads.size() > 1) return {};
  return Visit{&statement, &subscript, entry, *first, end};
}

std::set<std::string> paths_of(const Visit& visit) {
  std::set<std::string> paths;
  for (const Position& position : {visit.first, visit.end.value_or(Position())})
    for (const Expr& load : position.loads) paths.insert(array_path(load));
  return paths;
}

/// Whether they share a row array, or the array that they subscript.
bool are_related(const Visit& a, const Visit& b) {
  const std::set<std::string> paths = paths_of(b);
  return a.subscript->path == b.subscript->path ||
         std::ranges::any_of(paths_of(a), [&](const std::string& path) { return paths.contains(path); });
}

/// Takes a loop's visit out of `visits`, with all that are related to it however distantly.
std::vector<Visit> take_group(std::vector<Visit>& visits) {
  std::vector<Visit> group;
  const auto belongs = [&](const Visit& visit) {
    if (group.empty()) return visit.end.has_value();
    return std::ranges::any_of(group, [&](const Visit& member) { return are_related(member, visit); });
  };
  for (auto next = visits.begin(); (next = std::ranges::find_if(visits, belongs)) != visits.end();) {
    group.push_back(*next);
    visits.erase(next);
  }
  return group;
}

/// Gives each row array of one matrix the role and the base that keep all visits within their rows.
class RowReader {
 public:
  explicit RowReader(const std::vector<Visit>& visits) {
    for (const Visit& visit : visits) {
      (visit.end ? sweeps_ : picks_).push_back(visit);
      result_.subscripts.emplace(visit.subscript, visit.entry);
    }
  }

  std::optional<RowStructure> read() {
    for (const Visit& sweep : sweeps_) find_pointer(sweep);
    if (!std::ranges::all_of(sweeps_, [&](const Visit& sweep) { return find_ends(sweep); })) return {};
    find_diagonals();
    find_bases();
    const bool fits = std::ranges::all_of(sweeps_, [&](const Visit& sweep) { return add_loop(sweep); }) &&
                      std::ranges::all_of(picks_, [&](const Visit& pick) { return add_pick(pick); });
    return fits ? std::optional(result_) : std::nullopt;
  }

 private:
  /// An array keeps the first role that it gets.
  RowArray& suggest(const Expr& load, RowRole role) {
    return result_.structure.row_arrays.try_emplace(array_path(load), load->type, role).first->second;
  }

  RowArray& array_of(const Position& position) { return result_.structure.row_arrays.at(position.path()); }

  void find_pointer(const Visit& sweep) {
    if (sweep.end->loads.size() > 1 || distance_between(sweep.end->row(), sweep.first.row()) != 1) return;
    suggest(sweep.end->loads.front(), RowRole::Pointer);
    if (sweep.first.path() == sweep.end->path()) return;
    suggest(sweep.first.loads.front(), RowRole::Diagonal);
  }

  bool find_ends(const Visit& sweep) {
    suggest(sweep.first.loads.front(), RowRole::Start);
    const std::vector<Expr>& loads = sweep.end->loads;
    const auto is_start = [&](const Expr& load) { return array_path(load) == sweep.first.path(); };
    if (loads.size() > 1 && std::ranges::count_if(loads, is_start) != 1) return false;
    return std::ranges::all_of(loads, [&](const Expr& load) {
      const RowRole role = suggest(load, loads.size() > 1 ? RowRole::Length : RowRole::End).role;
      const bool is_next = loads.size() == 1 && role == RowRole::Pointer;
      return distance_between(last_subscript(load), sweep.first.row()) == (is_next ? 1 : 0) &&
             (loads.size() > 1 || is_next || !is_start(load));
    });
  }

  /// What ends one loop and starts another lies inside the row, and so does an end that picks an entry.
  void find_diagonals() {
    for (const Visit& sweep : sweeps_) {
      if (sweep.end->loads.size() > 1 || array_of(*sweep.end).role == RowRole::Pointer) continue;
      const auto starts_there = [&](const Visit& other) { return other.first.path() == sweep.end->path(); };
      if (std::ranges::any_of(sweeps_, starts_there) || std::ranges::any_of(picks_, starts_there))
        array_of(*sweep.end).role = RowRole::Diagonal;
    }
    for (const Visit& pick : picks_) suggest(pick.first.loads.front(), RowRole::Diagonal);
  }

  /// By how much the position's subscript exceeds the row of a loop beside it.
  [[nodiscard]] std::optional<std::int64_t> rows_ahead(const Position& position) const {
    for (const Visit& sweep : sweeps_) {
      const auto is_shared = [&](const Variable& counter) { return mentions(position.row(), counter); };
      if (std::ranges::any_of(sweep.statement->counters, is_shared))
        return distance_between(position.row(), sweep.first.row());
    }
    return {};
  }

  /// The base of the starts is the least that keeps the first row's subscripts from being negative.
  void find_bases() {
    std::int64_t base = 0;
    for (const std::vector<Visit>* visits : {&sweeps_, &picks_}) {
      for (const Visit& visit : *visits) {
        const RowRole role = array_of(visit.first).role;
        const bool is_start = role == RowRole::Start ||
                              (role == RowRole::Pointer && (visit.end || rows_ahead(visit.first) == 0));
        if (is_start && visit.first.loads.size() == 1) base = std::max(base, -visit.first.shift);
      }
    }
    for (auto& [path, array] : result_.structure.row_arrays)
      array.base = array.role == RowRole::Length ? 0 : base;
    for (const Visit& sweep : sweeps_)
      if (RowArray& array = array_of(*sweep.end); array.role == RowRole::End) array.base = -sweep.end->shift;
    for (const Visit& pick : picks_)
      if (RowArray& array = array_of(pick.first); array.role == RowRole::Diagonal)
        array.base = -pick.first.shift;
  }

  Place place_of(const Position& position, bool is_end) {
    std::int64_t shift = position.shift;
    for (const Expr& load : position.loads) shift += suggest(load, RowRole::Length).base;
    const RowRole role = position.loads.size() > 1 ? RowRole::End : array_of(position).role;
    if (role != RowRole::Pointer) return {role, shift};
    return {is_end ? RowRole::End : RowRole::Start, shift};
  }

  /// An entry that is set apart from the rest of its row is taken for the diagonal.
  void set_apart(RowRole from) {
    Diagonal& diagonal = result_.structure.feedback.form.diagonal;
    if (from == RowRole::Diagonal) diagonal = Diagonal::Between;
    if (diagonal == Diagonal::Optional) diagonal = from == RowRole::Start ? Diagonal::First : Diagonal::Last;
  }

  bool add_loop(const Visit& sweep) {
    const RowLoop loop{sweep.entry.unit->variable,
                       {sweep.first.row(), sweep.statement},
                       place_of(sweep.first, false),
                       place_of(*sweep.end, true)};
    for (const Place& place : {loop.first, loop.end}) {
      if (place.from == RowRole::Length) return false;
      if (place.shift != 0 || place.from == RowRole::Diagonal) set_apart(place.from);
    }
    if (!std::ranges::contains(result_.structure.loops, loop.counter, &RowLoop::counter)) {
      result_.structure.loops.push_back(loop);
      result_.structure.rows.push_back(loop.row);
    }
    return loop.first.shift >= 0 && loop.end.shift <= (loop.end.from == RowRole::Diagonal ? 1 : 0);
  }

  bool add_pick(const Visit& pick) {
    const bool is_end = place_of(pick.first, false).shift < 0;
    const Place place = place_of(pick.first, is_end);
    const bool is_next = is_end && pick.first.loads.size() == 1;
    result_.structure.rows.push_back(
        {binary("-", pick.first.row(), integer(is_next ? 1 : 0)), pick.statement});
    set_apart(place.from);
    return place.from != RowRole::Length && place.shift == (place.from == RowRole::End ? -1 : 0);
  }

  std::vector<Visit> sweeps_;
  std::vector<Visit> picks_;
  RowStructure result_;
};

}  // namespace

std::vector<RowStructure> find_row_structures(const std::vector<Use>& uses) {
  std::vector<Visit> visits;
  for (const Use& use : uses) {
    if (use.access->is_affine) continue;
    for (const Subscript& subscript : use.path.subscripts)
      if (const auto visit = visit_of(subscript, *use.statement)) visits.push_back(*visit);
  }
  std::vector<RowStructure> structures;
  for (std::vector<Visit> group; !(group = take_group(visits)).empty();)
    if (const auto structure = RowReader(group).read()) structures.push_back(*structure);
  return structures;
}

}  // namespace floe::harness
