// The sparse matrices of a region, as its loops' bounds and its subscripts show them.
#pragma once
#include <set>

#include "harness/matrix.h"
#include "harness/values.h"

namespace floe::harness {

/// An index expression where it is evaluated.
struct Site {
  Expr index;
  const Statement* statement = nullptr;
};

/// What an array with an integer for each row tells.
enum class RowRole : std::uint8_t {
  Pointer,  ///< Where the row starts, and so where the one before it ends.
  Start,
  End,
  Length,
  Diagonal,
};

struct RowArray {
  Type type;
  RowRole role = RowRole::Pointer;
  std::int64_t base = 0;  ///< What it holds for the first position of all, or for a length of 0.
};

struct ColumnArray {
  Type type;
  std::int64_t base = 0;  ///< What it holds for a diagonal entry, less the number of the row.
};

/// A position among the entries, from a row's Start, End or Diagonal.
struct Place {
  RowRole from = RowRole::Start;
  std::int64_t shift = 0;
};

/// A loop over a part of each row.
struct RowLoop {
  Variable counter;
  Site row;
  Place first;
  Place end;
};

enum class Along : std::uint8_t { Nothing, Entries, Columns };

/// A subscript of an access that goes through the matrix.
struct Reach {
  std::string dimension;  ///< As the path of a Step.
  Expr extent;            ///< The declared one, if any.
  Site site;
  Along along = Along::Nothing;
  Expr unit = {};                  ///< The counter or load in it that grows by 1 with each entry or column.
  std::int64_t origin = 0;         ///< The unit at the first entry; or as a ColumnArray's base.
  std::vector<Site> regular = {};  ///< The affine subscripts that sweep the same dimension.
};

/// How the region uses what it computes from the matrix.
struct Feedback {
  bool is_in_place = false;             ///< Rows read what other rows write.
  bool is_iterated = false;             ///< A loop around the rows changes what they gather.
  bool awaits_convergence = false;      ///< And data end that loop.
  Triangle earlier = Triangle::Lower;   ///< The entries that make a row depend on those that have run.
  Form form = {};                       ///< What it needs to stay finite and to end.
  std::set<std::string> divisors = {};  ///< Floating vectors that may hold a diagonal.
};

/// Arrays go by the paths of their Cells. A row's number is its subscript in the RowArrays.
struct SparseStructure {
  std::map<std::string, RowArray> row_arrays = {};
  std::map<std::string, ColumnArray> column_arrays = {};
  std::set<std::string> value_arrays = {};  ///< Floating, with one cell for each entry.
  std::set<std::string> vectors = {};       ///< Floating, with one cell for each column.
  std::set<std::string> sized_arrays = {};  ///< `reaches` covers all their irregular accesses.
  std::vector<RowLoop> loops = {};
  std::vector<Site> rows = {};  ///< Every row that is used is a value of one of these.
  std::vector<Reach> reaches = {};
  Feedback feedback = {};

  [[nodiscard]] bool is_square() const {
    return feedback.is_in_place || feedback.form.diagonal != Diagonal::Optional;
  }
};

/// Those in compressed rows. It leaves out any whose arrays it could not fill consistently.
[[nodiscard]] std::vector<SparseStructure> find_sparse_structures(const Kernel& original);

}  // namespace floe::harness
