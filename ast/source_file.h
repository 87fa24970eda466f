// What a front end delivers.
#pragma once
#include <set>

#include "ast/tree.h"

namespace floe {

struct Function {
  std::string name;
  Type result;
  std::vector<Variable> parameters;
  Location location;  ///< Its name.
  /// Where file-scope helpers can go: a line start before the definition, its attributes and its comment.
  std::size_t helper_offset = 0;
  Location body =
      {};  ///< With its braces. Nowhere if a copy of it under another name would differ in meaning.
  bool is_static = false;
  std::set<std::string> derived_names = {};  ///< The identifiers of the translation unit that start `NAME_`.
};

/// An integer macro that the region's tree has as a number.
struct MacroConstant {
  std::string name;
  std::int64_t value = 0;
};

/// Consecutive statements of one block, to be transformed together.
struct Region {
  Function function;
  Stmt body;          ///< A Block.
  Location location;  ///< The statements' text, with their OpenMP pragmas but without `#pragma scop`.
  std::vector<Location> pragmas;  ///< `#pragma scop` and `#pragma endscop`, if it has them.
  /// Local variables and parameters whose values may be read once the region has ended.
  std::set<Variable> live_after;
  /// Those of the variables declared by the region's outermost statements that later code may reach.
  std::set<Variable> named_after;
  /// The variables that the function assigns to before the region, or a member behind which it does.
  std::set<Variable> changed_before;
  /// The variables through which the function's code outside the region may store, by itself or in a call.
  std::set<Variable> stored_through_outside;
  /// Integer locals that surely hold a known constant on entry.
  std::vector<std::pair<Variable, std::int64_t>> known_on_entry;
  /// Declarations, in order, of other locals that still hold their initialisers, which have no side effects.
  std::vector<Stmt> prologue;
  std::vector<MacroConstant> macros;
};

struct SourceFile {
  std::shared_ptr<const SourceText> text;
  std::vector<Region> regions;  ///< In the order of the text; never empty.
  /// What a generated variable must not be called: keywords, macros, and whatever the regions name.
  std::set<std::string> reserved_names;
  /// Every identifier of the translation unit that starts with `floe`.
  std::set<std::string> helper_like_names;
  /// The -I, -D, -U, -include and -std= flags that it was read with, including those from a build folder.
  std::vector<std::string> compiler_flags;
};

}  // namespace floe
