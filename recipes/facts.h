// What queries and `show` tell about a kernel. Sets and maps are in isl's notation, with the program's names.
#pragma once
#include "recipes/value.h"
#include "transforms/selection.h"

namespace floe {

/// The dependence of one statement, or piece of one, on another.
struct DependenceFacts {
  std::string array;
  std::string kind;
  StatementHandle source;
  StatementHandle sink;
  std::string from;  ///< The accesses.
  std::string to;
  /// These three have an entry for each loop around both, outermost first.
  std::vector<std::string> loops = {};
  std::vector<std::optional<std::int64_t>> distances = {};
  std::vector<std::string> directions = {};  ///< `<` where the sink is always later; also <=, =, >=, > and *.
  bool is_reduction = false;
  std::string pairs = {};
};

/// Those within one run of the loop; all of them if `loop` is empty.
[[nodiscard]] std::vector<DependenceFacts> dependence_facts(const Kernel& kernel, const Selection& loop = {});

/// On one line.
[[nodiscard]] std::string statement_text(const Statement& statement);
[[nodiscard]] std::string space_text(const Statement& statement);
[[nodiscard]] std::string transform_text(const Statement& statement);
/// What must hold for the transformed code to run.
[[nodiscard]] std::vector<std::string> entry_tests(const Kernel& kernel);

[[nodiscard]] Table to_table(const DependenceFacts& facts);
[[nodiscard]] Table access_table(const Statement& statement, const Access& access);
[[nodiscard]] Table array_table(const ArrayNode& array);
[[nodiscard]] Table footprint_table(const Kernel& kernel, const Array& array, const Selection& loop);
[[nodiscard]] Table loop_table(const Kernel& kernel, const LoopPath& path);
[[nodiscard]] Table statement_table(const Statement& statement);

}  // namespace floe
