// The model: statements with an iteration space, a transform and an AST, in a tree of loops.
#pragma once
#include <isl/cpp.h>

#include <optional>
#include <variant>

#include "ast/source_file.h"
#include "ast/update.h"

namespace floe {

/// Generated code tests on entry that no 64-bit parameter is larger in magnitude, so its bounds cannot
/// overflow.
inline constexpr std::int64_t kLargestParameter = std::int64_t{1} << 40;

/// An integer that does not change while the region runs. isl knows it by the variable's name.
struct Parameter {
  Variable variable;
  /// Null for a variable of the program. Otherwise what it stands for (`t->rows`, `n * m`), computed on
  /// entry.
  Expr definition = {};
  isl::set is_evaluated;      ///< The values of earlier parameters for which the source computes it too.
  bool is_inspected = false;  ///< The inspector sets it.
};

enum class ArrayKind : std::uint8_t {
  Memory,     ///< The program's, and a pointer may lead to it.
  Variable,   ///< The program's, but reached by its name alone.
  Temporary,  ///< Floe's to lay out: it has no value before the region, and none is needed after.
  Inspected,  ///< The inspector fills it, and the loops only read it.
  Exit,       ///< No storage: it orders a pinned loop's exits against the rest of that loop.
  Token,      ///< No storage: it orders calls with side effects and accesses to unknown memory.
};

/// What a recipe has asked of a temporary on a GPU.
struct DeviceHints {
  bool is_shared = false;        ///< It lies in a block's shared memory.
  bool is_filled_ahead = false;  ///< By asynchronous copies.
  bool keeps_padding = false;
};

/// Cells that are reached in one way, such as `A[][]` or `t->cell[][].value`. A scalar has rank 0.
struct ArrayNode {
  int id = 0;
  std::string name = {};  ///< As recipes and messages call it.
  ArrayKind kind = ArrayKind::Memory;
  Variable root = {};  ///< The variable that `element` starts from.
  /// The lvalue of a cell, in terms of `subscripts`. A flat array has several: `a[s0 * n + s1]`.
  Expr element = {};
  std::vector<Variable> subscripts = {};
  /// The first subscripts of a temporary, which `element` leaves out: code generation stores one
  /// `root` for each of their values that is needed at the same time.
  int expanded_rank = 0;
  int row_rank = 0;   ///< The first subscripts, which select a pointer: 1 for `double **`.
  int padding = 0;    ///< Unused elements after each row of a temporary.
  int storage = 0;    ///< Shared by arrays that are parts of the same elements, such as two fields.
  Type pointer = {};  ///< The type of the last pointer followed; null in an object that has a name.
  bool is_live_after = true;
  /// A flat array that is only read may have one element under several subscripts, as in `x[i * step + k]`.
  bool has_overlapping_rows = false;
  Variable span = {};  ///< Holds its range of addresses in the tests on entry.
  DeviceHints device = {};

  [[nodiscard]] bool has_storage() const { return kind != ArrayKind::Exit && kind != ArrayKind::Token; }
  [[nodiscard]] int rank() const { return static_cast<int>(subscripts.size()); }
};
using Array = std::shared_ptr<const ArrayNode>;

/// What index arrays are known to keep apart. Let two accesses to one array share `may_meet`. Instances of
/// them can only conflict if `may_meet` relates their positions.
struct Separation {
  std::shared_ptr<const isl::map> may_meet;
  isl::map position;  ///< From the instance.
};

/// One lvalue of a statement, however often it is written there.
struct Access {
  Array array;
  /// In the statement's counters; may hold other accesses. Null for the implied ones of a call.
  Expr lvalue;
  isl::map cells;         ///< Instance to the cells that it may touch.
  std::string text = {};  ///< As the source has it.
  bool reads = false;     ///< It may read what another instance or an earlier access left there.
  bool writes = false;
  bool is_affine = true;   ///< `cells` gives one cell for each instance.
  bool is_certain = true;  ///< Whether it happens does not depend on data.
  bool surely_writes = false;
  /// For an access that runs across the rows of a flat array: instance to its one subscript.
  std::optional<isl::map> offsets = {};
  std::optional<Fold> fold = {};  ///< Set if it is only ever the target of updates with this operator.
  bool may_reassociate = false;   ///< Those updates may be reordered, whatever the kernel's others may.
  bool is_atomic = false;         ///< Code generation has made them so.
  std::vector<Separation> separations = {};
  Location location = {};
};

/// How data limit a counter, as in `j < ptr[i + 1]`. isl has no such functions, so the statement's domain
/// leaves the limit out, and code generation puts it back.
struct Bound {
  enum class Kind : std::uint8_t { First, End, Value };  ///< As `>=`, `<` and `==`.
  Variable counter;
  Kind kind = Kind::First;
  /// An index expression of earlier counters, without Access nodes. It reads nothing that the region changes.
  Expr value;
};

/// A test on data that decides whether statements run. It holds for one iteration of `depth` loops.
struct Guard {
  int id = 0;
  int depth = 0;
  bool is_test = false;  ///< An `if`, rather than a pinned or a ragged loop.
  bool operator==(const Guard&) const = default;
};

/// A subscript of a temporary, which stays an isl function until the final loops are known.
struct PendingSubscript {
  Variable placeholder;
  isl::pw_aff value;
};

/// Pieces of a split statement share `id`, and with it their space and their dependences.
struct Statement {
  int id = 0;
  std::vector<std::string> names = {};  ///< `S0`; an `if` on data answers to the names of all that is in it.
  std::vector<Variable> counters = {};  ///< One for each dimension of the space.
  isl::set domain = {};
  std::vector<Bound> bounds = {};           ///< Each is only evaluated where those before it hold.
  std::vector<isl::pw_aff> transform = {};  ///< The value of each loop around it, outermost first.
  Stmt body = {};
  std::vector<Access> accesses = {};
  /// The pinned and ragged loops and the `if`s on data around it. What its accesses surely do, they do if
  /// these let it run.
  std::vector<Guard> guards = {};
  bool is_header = false;  ///< It is the header of the pinned loop around it: `body` is that loop, emptied.
  bool is_source = true;   ///< Not made by Floe.
  Location location = {};
  std::vector<PendingSubscript> subscripts = {};  ///< Contraction's.
  /// Code generation's: the x, y and z of the CUDA thread that runs an instance, or its column and row among
  /// rows of `thread_row`. Empty if all threads run it, or the host does.
  std::vector<isl::pw_aff> thread = {};
  int thread_row = 0;
};

struct Node;
using Nodes = std::vector<Node>;

struct Loop {
  int id = 0;                     ///< Of this node alone.
  std::vector<int> lineage = {};  ///< The loops that it came from, whose handles now include it.
  int family = 0;                 ///< Shared by pieces, which one name means together.
  std::string name = {};
  bool is_descending = false;
  /// Data decide how often it runs. It counts trips from 0 without end, and its first statement is its
  /// header.
  bool is_pinned = false;
  bool is_ragged = false;     ///< Its statements' `bounds` decide its range.
  bool was_parallel = false;  ///< The source has an OpenMP pragma on it.
  LoopMarks marks = {};
  std::optional<Role> role = {};  ///< Code generation's: a single trip that stands for a Section.
  std::string meaning = {};       ///< What it counts, where the source does not say.
  Location location = {};
  Nodes body;

  [[nodiscard]] bool depends_on_data() const { return is_pinned || is_ragged; }
};

struct Node : std::variant<Loop, Statement> {
  using variant::variant;
  [[nodiscard]] const Loop* loop() const { return std::get_if<Loop>(this); }
  [[nodiscard]] Loop* loop() { return std::get_if<Loop>(this); }
  [[nodiscard]] const Statement* statement() const { return std::get_if<Statement>(this); }
  [[nodiscard]] Statement* statement() { return std::get_if<Statement>(this); }
};

enum class DependenceKind : std::uint8_t { Flow, Anti, Output };

/// Pairs of instances that touch one cell, at least one writing, where the first must run first.
struct Dependence {
  int source = 0;  ///< Statement identities.
  int sink = 0;
  Access from;
  Access to;
  DependenceKind kind = DependenceKind::Flow;
  isl::map pairs;
};

/// Something about the parameters that the model relies on, and the generated code tests on entry.
struct Requirement {
  isl::set holds;
  std::string failure;  ///< What is the matter if it does not.
};

/// Two arrays that may share memory in a way that no test on entry can rule out.
struct Alias {
  Array first;
  Array second;
  int shared_rank = 0;  ///< They only meet where this many of their first subscripts agree.
};

/// The value that the source leaves in a loop's counter, for the parameters where it sets one.
struct FinalValue {
  Variable variable;
  isl::pw_aff value;
};

/// Code that widens the spans of some arrays to all that the source's ragged loops reach of them.
struct ExtentPass {
  Stmt code;
  std::vector<Array> arrays;
};

struct Inspector;

/// A value: a transformation copies it, so a refusal changes nothing.
struct Kernel {
  std::shared_ptr<const Region> region;
  std::vector<Parameter> parameters;
  isl::set context;  ///< What is known of the parameters wherever the transformed code runs.
  std::vector<Requirement> requirements;
  std::vector<Array> arrays;
  /// What the source touches of the program's arrays, bounds and parameters included; the maps' domains are
  /// exact. No transformation changes it.
  std::shared_ptr<const std::vector<Access>> source_accesses;
  std::vector<Alias> aliases;
  /// The pointers to these are swapped, so the second may get the first's irregular accesses.
  std::vector<std::pair<Array, Array>> twins;
  /// The source cut down to what computes its irregular subscripts; see `plan_overlap_tests`.
  std::shared_ptr<const Nodes> extent_probe;
  std::shared_ptr<const Nodes> source_body;
  std::optional<ExtentPass> extent_pass;  ///< For the copies to and from a GPU.
  std::vector<Array> constant_arrays;     ///< Those that a GPU reads from its constant memory.
  std::vector<FinalValue> final_values;
  Nodes body;
  std::vector<std::shared_ptr<const Dependence>> dependences;
  std::shared_ptr<const Inspector> inspector;  ///< Null if the loops need none.
  /// The branches of run-time choices that a recipe has entered. Its names mean only what runs in all of
  /// them.
  std::vector<isl::set> focus;
  bool may_reassociate = false;
  bool has_reordered_sums = false;   ///< A command has itself reordered some floating-point sum.
  bool has_first_touch = false;      ///< The output gets a routine that places the arrays' pages.
  bool is_on_device = false;         ///< It is for a GPU, though its loops have lost those marks.
  std::vector<std::string> history;  ///< The commands applied so far.
  int last_id = 0;

  [[nodiscard]] int new_id() { return ++last_id; }
  [[nodiscard]] bool may_round_differently() const { return may_reassociate || has_reordered_sums; }
};

}  // namespace floe
