// Floe's own tree: types, expressions and statements. Nodes are immutable and shared.
#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ast/diagnostic.h"

namespace floe {

struct TypeNode;
struct VariableNode;
struct ExprNode;
struct StmtNode;
using Type = std::shared_ptr<const TypeNode>;
using Variable = std::shared_ptr<const VariableNode>;  ///< Two variables are the same if the pointers are.
using Expr = std::shared_ptr<const ExprNode>;
using Stmt = std::shared_ptr<const StmtNode>;

/// Every name that a helper defines starts with this. The printer replaces it if the program uses it too.
inline constexpr const char* kHelperPrefix = "floe_";

/// File-scope C that generated code needs: a typedef, a macro or a small function.
struct Helper {
  std::string name;  ///< Helpers of one name are printed once.
  std::string definition;
  std::vector<std::shared_ptr<const Helper>> needs = {};
};

enum class TypeKind : std::uint8_t { Void, Bool, Integer, Floating, Pointer, Array, Record, Vector, Other };

struct Field {
  std::string name;
  Type type;
  bool is_bit_field = false;
};

struct TypeNode {
  TypeKind kind = TypeKind::Other;
  std::string name = {};   ///< Unqualified, as in `size_t` or `struct cell`. Empty for pointers and arrays.
  std::int64_t bytes = 0;  ///< 0 where the size is not a constant.
  bool is_signed = false;
  bool is_const = false;
  bool is_volatile = false;  ///< `_Atomic` too.
  bool is_restrict = false;
  bool is_union = false;
  bool has_static_extent =
      false;          ///< Of a parameter such as `t[static 8]`: at least `extent` elements exist.
  Type element = {};  ///< Of a pointer, an array or a vector.
  Expr extent = {};   ///< Of an array or a vector; of a pointer, if it is a parameter declared as an array.
  std::vector<Field> fields = {};  ///< Of a record; empty where it is reached again from inside itself.
  std::shared_ptr<const Helper> helper = {};
};

enum class Storage : std::uint8_t { Local, Parameter, Static, ThreadLocal };

struct VariableNode {
  std::string name;
  Type type;
  Storage storage = Storage::Local;
  /// A pointer may lead to it: its address is taken, or it is an array that decays other than to be indexed.
  bool is_addressed = false;
  Location location = {};
  std::vector<double> entries = {};  ///< Of a small constant table of numbers, in the order of memory.
};

/// What a call may do besides giving its value.
enum class Effects : std::uint8_t {
  None,     ///< Nothing: the value depends on the arguments' values alone (`errno` aside).
  Reads,    ///< Reads any memory.
  Stream,   ///< Changes the C library's hidden state (`printf`, `rand`), and reads through its arguments.
  Unknown,  ///< Reads and writes any memory and any hidden state.
};

struct Callee {
  std::string name;
  Effects effects = Effects::Unknown;
  bool is_library = false;  ///< The C library's or the compiler's function of this name.
  /// Where the function's value is one expression, without side effects, of its parameters alone.
  std::vector<Variable> parameters = {};
  Expr body = {};
  std::shared_ptr<const Helper> helper = {};
};

enum class ExprKind : std::uint8_t {
  Integer,      ///< `value`, spelt `text` if that is not empty (`0x10u`, `'a'`, `N`, `sizeof(double)`).
  Constant,     ///< Any other constant, spelt `text` (`0.1f`, `M_PI`, a string).
  Variable,     ///< `variable`.
  Unary,        ///< `text` is one of + - ! ~ * & ++ --.
  Postfix,      ///< `text` is ++ or --.
  Binary,       ///< `text` is an arithmetic, bitwise, comparison, logical or comma operator.
  Assign,       ///< `text` is =, += and so on. But for shifts, the right side has the type computed in.
  Conditional,  ///< Condition, then, else.
  Cast,         ///< To `type`, printed.
  Convert,      ///< To the arithmetic `type`, as C does unasked; not printed.
  Call,         ///< `callee` with the operands as arguments.
  Index,        ///< Base (a pointer or an array), subscript.
  Member,       ///< Field `text` of the operand; `p->x` is the member of `*p`.
  Verbatim,     ///< `text`, where `$0`, `$1`... are the operands and `$$` is `$`; `callee` gives the effects.
  Access,       ///< Only inside a model's statement: its access number `value`.
};

/// Of an access in an innermost loop, within a vectorised one: its value is the one that another access has
/// just had.
struct Inheritance {
  int slot = 0;            ///< Its own number in that loop; 0 if it has none.
  int source = 0;          ///< The other's number; 0 if there is none.
  bool is_stored = false;  ///< The other has stored the value, rather than loaded it.
  int lanes = 0;           ///< The other's iteration of the vectorised loop, less its own: -1, 0 or 1.
  int trips = 0;           ///< By how many iterations of the inner loop the other is earlier: 0 or 1.
};

/// What the model knows of an lvalue's cells, for the passes that see only the tree.
struct CellFacts {
  /// The outermost loop, by identity, within one run of which nothing stores to the cells that it reads.
  int steady_loop = 0;
  /// Of a temporary: no value is read more than this many iterations of the innermost loop after its store.
  std::optional<std::int64_t> lifetime = {};
  bool is_streamed = false;  ///< Stores to it may bypass the cache.
  Inheritance inheritance = {};
};

struct ExprNode {
  ExprKind kind = ExprKind::Integer;
  Type type = {};
  std::string text = {};
  std::int64_t value = 0;
  Variable variable = {};
  std::shared_ptr<const Callee> callee = {};
  std::vector<Expr> operands = {};
  Location location = {};
  /// On an lvalue: it exists even where the conditions around it are false, so it may be read there.
  bool is_speculable = false;
  /// On an update (see `as_update`): its terms may be combined in any order, and nothing but such updates
  /// touches its target while the vectorised loop around it runs.
  bool is_reorderable = false;
  CellFacts facts = {};  ///< On an lvalue. An Access node hands them on to the lvalue that takes its place.
};

struct Prefetch {
  std::string array;          ///< The name of the variable that the references start from.
  std::int64_t distance = 0;  ///< In iterations.
};

enum class GridLevel : std::uint8_t { None, Block, Thread };
/// Two more axes of threads, for a copy that sees the block as rows of some other length.
inline constexpr int kColumnAxis = 3;
inline constexpr int kRowAxis = 4;

/// A loop's place in a CUDA grid.
struct GridMark {
  GridLevel level = GridLevel::None;
  int axis = 0;  ///< From 0 for x.
  int threads =
      0;  ///< How many take its iterations in turn. For a copy's rows and columns, the row's length.
  int resident = 0;  ///< If not 0, the blocks that a multiprocessor must have registers for.
};

/// How a loop's iterations are to run. Marks follow their loop through the model and into generated code.
struct LoopMarks {
  bool parallel = false;
  std::string schedule = {};  ///< OpenMP's, as in `dynamic, 4`; empty for the default.
  int collapse = 1;
  int unroll = 1;    ///< Copies of the body; on a vectorised loop, vectors for each trip.
  bool jam = false;  ///< The copies share the body's inner loops.
  int lanes = 1;
  /// The step for which jamming and lanes are proved legal; a loop with a longer one runs as it is.
  std::int64_t stride = 1;
  std::vector<Prefetch> prefetches = {};
  std::string aligned = {};  ///< The array, by its variable's name, on whose vector boundaries strips start.
  bool is_dealt = false;     ///< Threads take its iterations in turn, and wait for those they depend on.
  bool is_step = false;      ///< Those threads report their progress, and wait, at each of its iterations.
  bool is_entered = false;   ///< It makes at least one trip.
  GridMark grid = {};
  std::int64_t trips = 0;  ///< If not 0, its values lie from 0 to before this.
};

enum class StmtKind : std::uint8_t {
  Expression,  ///< `value;`
  Declare,     ///< `variable`, initialised with `value` if there is one.
  Block,       ///< `children`.
  If,          ///< `condition`; `children` are the two branches, each a Block.
  For,         ///< `for (init; condition; value)`, each part optional, around the Block `children[0]`.
  DoWhile,     ///< The Block `children[0]`, `condition`.
  Break,
  Continue,
  /// A generated loop: the `long` `variable` goes from `value` by `step`, up or down, and stops before it
  /// reaches `limit`. Both bounds are index expressions that the Block `children[0]` does not change.
  Range,
  Section,    ///< The Block `children[0]`, run by threads as `role` says.
  Directive,  ///< The line `text`, then `children[0]` if there is one.
};

enum class Role : std::uint8_t {
  Team,         ///< Every thread enters, has its own variables, and takes a share of the parallel loops.
  EveryThread,  ///< Within a team, each thread runs all of it.
  Exclusive,    ///< The same, one thread at a time.
  Whole,        ///< Not about threads: jamming and vectorising must treat it as one statement.
  Atomic,       ///< One update, which threads may run at the same time.
};

struct StmtNode {
  StmtKind kind = StmtKind::Block;
  Variable variable = {};
  Expr value = {};
  Expr condition = {};
  Expr limit = {};
  std::int64_t step = 1;
  Stmt init = {};
  std::vector<Stmt> children = {};
  LoopMarks marks = {};  ///< On a source loop, `parallel` records an OpenMP pragma.
  int loop = 0;          ///< Of a Range: the identity of the model's loop.
  Role role = Role::Team;
  std::string text = {};
  std::string comment = {};  ///< Printed on the line before.
  Location location = {};
};

}  // namespace floe
