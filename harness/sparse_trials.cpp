#include "harness/sparse_trials.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/sparse_sizes.h"
#include "harness/work.h"

namespace floe::harness {
namespace {

constexpr std::int64_t kFewIterations = 6;
/// For lengths that no matrix decides, such as the number of right-hand sides.
constexpr std::int64_t kOtherLength = 11;
/// Enough for a run-time choice to find a conversion worth its while. Blocks of 2 to 6 divide it.
constexpr std::int64_t kManyRows = 3000;
constexpr std::int64_t kUnlimited = std::int64_t{1} << 40;

bool any_matrix(const Subject& subject, const std::function<bool(const SparseStructure&)>& predicate) {
  return std::ranges::any_of(subject.matrices, predicate);
}

std::vector<Goal> row_goals(const Subject& subject, std::int64_t rows) {
  std::vector<Goal> goals;
  for (const SparseStructure& matrix : subject.matrices) goals.push_back({row_count(matrix), rows});
  return goals;
}

/// `counts` has one for each matrix.
std::vector<Goal> room_goals(const Subject& subject, Along along, const std::vector<std::int64_t>& counts) {
  std::vector<Goal> goals;
  for (std::size_t k = 0; k < counts.size(); k++)
    for (const Measure& room : rooms(subject.matrices[k], along)) goals.push_back({room, counts[k]});
  return goals;
}

Form form_for(const SparseStructure& structure, Sides sides) {
  Form form = structure.feedback.form;
  if (structure.feedback.is_in_place && sides != Sides::AsExpected)
    form.triangle = sides == Sides::Both ? Triangle::Both : structure.feedback.earlier;
  return form;
}

/// `ptr[n]` as the bound of a loop is a size, and a part of the matrix too.
void adopt_supplied_sizes(const Subject& subject, const SparseData& data, Values& values) {
  for (const Size& size : subject.sizes) {
    const LvaluePath path = path_of(size.lvalue).value_or(LvaluePath());
    if (!data.supplies.contains(path.path)) continue;
    const Supply& supply = data.supplies.at(path.path);
    const std::int64_t k = evaluate_at(path.subscripts.back().index, values).value_or(0) - supply.first;
    if (k >= 0 && k < std::ssize(supply.values))
      values[size.name] = static_cast<std::int64_t>(supply.values[k]);
  }
  values = completed(subject, values);
}

[[noreturn]] void refuse_file(const std::string& path, std::int64_t count, const char* things,
                              const std::string& obstacle, const Subject& subject) {
  Refusal refusal(fmt::format("{} has {} {}, but {} {}", path, count, things, subject.name, obstacle));
  refusal.help = "--matrix sets the sizes that --size, -D and the declarations leave open";
  throw refusal;
}

/// Gives one trial its matrices: first the sizes that count columns move, then those that count entries.
class Fitter {
 public:
  Fitter(Trial trial, const MatrixWish& wish, SizeSteerer steerer)
      : trial_(std::move(trial)), subject_(*trial_.subject), wish_(wish), steerer_(std::move(steerer)) {
    steerer_.settle(trial_.values, row_goals(subject_, 0));
    for (const SparseStructure& structure : subject_.matrices) {
      const std::int64_t rows = rows_at(structure, trial_.values).length();
      sizes_.push_back({rows, structure.is_square() || wish.columns == 0 ? rows : wish.columns});
    }
    fit_columns();
    find_capacities();
  }

  /// With `fills_room`, a matrix gets as many entries as its arrays can hold, if they set a limit.
  Trial with_made_up_matrices(bool fills_room) {
    std::vector<Matrix> matrices;
    for (std::size_t k = 0; k < sizes_.size(); k++) {
      const SparseStructure& structure = subject_.matrices[k];
      const auto [rows, columns, capacity] = sizes_[k];
      // Gaps need a column, and are not worth crowding out the entries.
      wish_.storing.has_gaps &= columns > 0 && capacity > 4 * (rows + 4);
      const bool is_limited = fills_room && capacity < countable(structure, Along::Entries);
      matrices.push_back(in_form(make_matrix(wish_.look, rows, columns, is_limited ? capacity : 0, k),
                                 form_for(structure, wish_.sides),
                                 capacity - unused_entries(structure, rows, wish_.storing)));
    }
    return with(matrices);
  }

  Trial with_file(const Matrix& file, const std::string& path) {
    std::vector<Matrix> matrices;
    for (std::size_t k = 0; k < sizes_.size(); k++) {
      const SparseStructure& structure = subject_.matrices[k];
      const auto [rows, columns, capacity] = sizes_[k];
      if (structure.is_square() && file.rows != file.columns)
        throw Refusal(fmt::format("{} is {} x {}, but {} needs a square matrix", path, file.rows,
                                  file.columns, subject_.name));
      if (rows != file.rows)
        refuse_file(path, file.rows, "rows", fmt::format("runs over {}", rows), subject_);
      if (columns < file.columns)
        refuse_file(path, file.columns, "columns", fmt::format("has room for {}", columns), subject_);
      matrices.push_back(in_form(file, structure.feedback.form, kUnlimited));
      if (const std::int64_t entries = std::ssize(matrices.back().entries); entries > capacity)
        refuse_file(path, entries, "entries", fmt::format("has room for {}", capacity), subject_);
    }
    return with(matrices);
  }

 private:
  void fit_columns() {
    std::vector<std::int64_t> wanted;
    for (const MatrixSize& size : sizes_) wanted.push_back(size.columns);
    const std::vector<Goal> goals = room_goals(subject_, Along::Columns, wanted);
    trial_.values = steerer_.steered(trial_.values, goals);
    steerer_.settle(trial_.values, goals);
    for (std::size_t k = 0; k < sizes_.size(); k++) {
      const SparseStructure& structure = subject_.matrices[k];
      const std::int64_t room = least_room(structure, Along::Columns, trial_.values);
      const bool is_dictated = !structure.is_square() && room < countable(structure, Along::Columns);
      sizes_[k].columns = is_dictated ? room : std::min(room, wanted[k]);
    }
  }

  void find_capacities() {
    const Values roomiest = steerer_.steered(
        trial_.values, room_goals(subject_, Along::Entries, std::vector(sizes_.size(), kUnlimited)));
    for (std::size_t k = 0; k < sizes_.size(); k++)
      sizes_[k].entries = least_room(subject_.matrices[k], Along::Entries, roomiest);
  }

  Trial with(const std::vector<Matrix>& matrices) {
    SparseData data;
    std::vector<std::int64_t> stored;
    for (std::size_t k = 0; k < matrices.size(); k++) {
      const SparseStructure& structure = subject_.matrices[k];
      store_matrix(matrices[k], structure, wish_.storing, trial_.values, data);
      stored.push_back(std::ssize(matrices[k].entries) +
                       unused_entries(structure, matrices[k].rows, wish_.storing));
    }
    trial_.values = steerer_.steered(trial_.values, room_goals(subject_, Along::Entries, stored));
    adopt_supplied_sizes(subject_, data, trial_.values);
    trial_.sparse = std::make_shared<const SparseData>(std::move(data));
    return trial_;
  }

  Trial trial_;
  const Subject& subject_;
  MatrixWish wish_;
  SizeSteerer steerer_;
  std::vector<MatrixSize> sizes_;  ///< For each matrix, with the most entries that it can have.
};

}  // namespace

std::vector<NamedWish> matrices_to_check(const Subject& subject) {
  if (subject.matrices.empty()) return {};
  const Storing with_values{.has_values = true};
  std::vector<NamedWish> wishes = {
      {"no entries", {.rows = 19, .look = {Pattern::Empty}}},
      {"empty rows", {.rows = 61, .look = {Pattern::EmptyRows}}},
      {"gaps", {.rows = 37, .storing = {.has_gaps = true}}},
      {"long row", {.rows = 301, .look = {Pattern::LongRow}}},
      {"scattered", {.rows = kManyRows + 1}, true},
      {"even rows", {.rows = kManyRows + 1, .look = {Pattern::EvenRows}}, true},
      {"banded", {.rows = kManyRows + 1, .look = {Pattern::Banded}}, true},
      {"blocks", {.rows = kManyRows, .look = {Pattern::Blocks}}, true},
      {"one value",
       {kManyRows + 1, 0, {.pattern = Pattern::Banded, .distinct_values = 1}, with_values},
       true},
      {"few values", {kManyRows + 1, 0, {.distinct_values = 7}, with_values}, true}};
  if (!std::ranges::all_of(subject.matrices, &SparseStructure::is_square)) {
    wishes.push_back({"wide", {.rows = 29, .columns = 211}});
    wishes.push_back({"wider than 16 bits", {301, 100'003, {Pattern::EvenRows}}});
    wishes.push_back({"narrow", {.rows = 211, .columns = 7}});
    wishes.push_back({"narrow, banded", {.rows = 301, .columns = 283, .look = {Pattern::Banded}}});
  }
  if (any_matrix(subject, [](const auto& matrix) { return matrix.feedback.is_in_place; })) {
    const bool is_solve = any_matrix(
        subject, [](const auto& matrix) { return matrix.feedback.form.triangle != Triangle::Both; });
    const Sides other = is_solve ? Sides::Both : Sides::Earlier;
    const std::string name = is_solve ? "general" : "triangular";
    wishes.push_back({name, {.rows = kManyRows + 1, .sides = other}, true});
    wishes.push_back({name + ", banded", {.rows = 301, .look = {Pattern::Banded}, .sides = other}});
  }
  // A solver that waits for a small residual might wait for ever.
  const bool may_get_non_finite = !any_matrix(subject, [](const auto& one) {
    return one.feedback.is_iterated;
  }) && any_matrix(subject, [](const auto& one) { return !one.vectors.empty(); });
  const Storing storing{.has_non_finite_vectors = may_get_non_finite};
  const std::string suffix = may_get_non_finite ? ", Inf and NaN" : "";
  wishes.push_back(
      {"banded with holes" + suffix, {kManyRows + 1, 0, {Pattern::Banded, true}, storing, Sides::Both}});
  wishes.push_back(
      {"blocks with holes" + suffix, {kManyRows + 1, 0, {Pattern::Blocks, true}, storing, Sides::Both}});
  if (may_get_non_finite)
    wishes.push_back({"scattered" + suffix, {kManyRows + 1, 0, {}, storing, Sides::Both}});
  return wishes;
}

Values with_few_iterations(const Subject& subject, Values given) {
  Values ordinary;
  for (const Size& size : subject.sizes) ordinary[size.name] = kOtherLength;
  for (const std::string& name : iteration_counts(subject, completed(subject, ordinary)))
    given.try_emplace(name, kFewIterations);
  return given;
}

SparseTrials::SparseTrials(const Rig& rig, const Subject& subject, const SizeChooser& chooser, Values given)
    : rig_(rig), subject_(subject), chooser_(chooser), given_(std::move(given)) {}

Values SparseTrials::with_rows(std::int64_t rows, const Values& pinned) const {
  const Values start = chooser_.nearest(chooser_.uneven(kOtherLength), pinned);
  return chooser_.nearest(SizeSteerer(subject_, pinned, given_).steered(start, row_goals(subject_, rows)),
                          pinned);
}

/// An initialiser may build another matrix, in the room that the user has given it.
Trial SparseTrials::with_given_room(Trial trial) const {
  if (!rig_.has_initialiser(subject_)) return trial;
  SizeSteerer steerer(subject_, {}, given_);
  const std::vector<std::int64_t> unlimited(subject_.matrices.size(), kUnlimited);
  steerer.settle(trial.values, row_goals(subject_, 0));
  steerer.settle(trial.values, room_goals(subject_, Along::Columns, unlimited));
  const Values roomiest = steerer.steered(trial.values, room_goals(subject_, Along::Entries, unlimited));
  for (const auto& [name, value] : given_) trial.values[name] = roomiest.at(name);
  trial.values = completed(subject_, trial.values);
  return trial;
}

Trial SparseTrials::filled(Trial trial, const Values& pinned) const {
  if (subject_.matrices.empty()) return trial;
  // Not square, so that a mix-up of rows and columns shows.
  const MatrixWish wish{.columns = rows_at(subject_.matrices.front(), trial.values).length() * 5 / 4};
  return with_given_room(
      Fitter(trial, wish, {subject_, pinned, given_}).with_made_up_matrices(!pinned.empty()));
}

Trial SparseTrials::made_up(MatrixWish wish, const Budget& budget, const Values& pinned) const {
  // Narrow integers must be able to number the diagonal.
  for (const SparseStructure& matrix : subject_.matrices)
    wish.rows = std::min({wish.rows, countable(matrix, Along::Columns), countable(matrix, Along::Entries)});
  for (Values previous;; wish.rows /= 2) {
    const Values values = with_rows(wish.rows, pinned);
    const Trial trial = with_given_room(
        Fitter({&subject_, values}, wish, {subject_, pinned, given_}).with_made_up_matrices(!pinned.empty()));
    if (values == std::exchange(previous, values) || (rig_.layout_of(trial).bytes(subject_) <= budget.bytes &&
                                                      count_instances(subject_, values) <= budget.instances))
      return trial;
  }
}

Trial SparseTrials::from_file(const Matrix& matrix) const {
  const MatrixWish wish{.columns = matrix.columns, .storing = {.has_values = true}};
  return Fitter({&subject_, with_rows(matrix.rows, given_)}, wish, {subject_, given_, given_})
      .with_file(matrix, rig_.options().matrix_file);
}

}  // namespace floe::harness
