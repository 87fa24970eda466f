// A region as the harness sees it: the variables that it needs, the cells behind them, and its sizes.
#pragma once
#include "harness/sparse_structure.h"

namespace floe::harness {

/// Where a variable lives, which decides how the driver gets values in and out.
enum class Scope : std::uint8_t {
  File,
  Parameter,
  Function,  ///< Declared in the function, before the region.
  Region,    ///< Declared by the region, and read after it.
  Result,    ///< It holds what the function returns.
};

/// From an lvalue to a part of it.
struct Step {
  Type base;               ///< A record, or the pointer or array that is subscripted.
  std::string field = {};  ///< Empty for a subscript.
  std::string path = {};   ///< All steps up to and with this one, as in `t[].cell[]`.
};

/// The runtime knows these by their letters.
enum class CellKind : char {
  Bool = 'b',
  Signed = 's',
  Unsigned = 'u',
  Floating = 'f',
  Complex = 'c',
  Pointer = 'p',
  Stream = 'o',  ///< A `FILE *`, which gets `stdout`.
  Opaque = 'x',  ///< Compared byte by byte, and never filled.
};

/// All cells that are reached from a variable by the same steps, whatever the subscripts.
struct Cells {
  std::string root;
  std::vector<Step> steps = {};
  Type type = {};
  CellKind kind = CellKind::Opaque;
  bool is_compared = true;

  [[nodiscard]] const std::string& path() const { return steps.empty() ? root : steps.back().path; }
  /// The C text of one of them, given a subscript for each step that needs one.
  [[nodiscard]] std::string lvalue(const std::vector<std::string>& subscripts) const;
  /// The paths of the steps that are subscripts.
  [[nodiscard]] std::vector<std::string> dimensions() const;
};

struct Input {
  Variable variable;
  Scope scope = Scope::File;
  std::vector<Cells> cells = {};  ///< A pointer comes before what it leads to.
};

/// An integer that the harness chooses, since bounds, subscripts or extents may depend on it.
struct Size {
  std::string name;      ///< Its C text.
  std::string isl_name;  ///< The same, unless the model calls it otherwise.
  Expr lvalue;
};

/// What the source touches of one of the model's arrays.
struct Footprint {
  Array array;
  isl::set all;
  isl::set certain;          ///< Through affine accesses that do not depend on data.
  isl::set beyond_matrices;  ///< Without the accesses whose reach the subject's matrices decide.
};

struct Subject {
  std::size_t index = 0;  ///< Among the file's regions.
  std::string name;       ///< For reports.
  const Kernel* original = nullptr;
  const Kernel* transformed = nullptr;
  std::vector<Input> inputs;  ///< In the order of their declarations.
  std::vector<Size> sizes;
  std::vector<SparseStructure> matrices;
  std::vector<Footprint> footprints;
  /// Calls or assigned pointers may reach cells that no footprint shows.
  bool has_hidden_accesses = false;
  /// The function can be called, and it returns a value or has locals that the region changes.
  bool is_worth_calling = false;

  [[nodiscard]] const Region& region() const { return *original->region; }
};

[[nodiscard]] Subject make_subject(std::size_t index, std::string name, const Kernel& original,
                                   const Kernel& transformed);

/// The sizes' values, with those that follow from them for the model's parameters.
[[nodiscard]] Values completed(const Subject& subject, Values values);

/// A subscript of an lvalue; `*p` has the subscript 0.
struct Subscript {
  std::string path;  ///< As in Step.
  Type base;
  Expr index;
};

struct LvaluePath {
  std::string path;
  std::vector<Subscript> subscripts = {};
};

/// Nothing if the lvalue is more than members and subscripts of a variable.
[[nodiscard]] std::optional<LvaluePath> path_of(const Expr& lvalue);

}  // namespace floe::harness
