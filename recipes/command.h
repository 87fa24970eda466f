// How a command is declared. Its argument checks and its help follow from the declaration.
#pragma once
#include <functional>

#include "ast/diagnostic.h"
#include "recipes/value.h"

namespace floe {

enum class ArgumentKind : std::uint8_t {
  Loop,     ///< A name or a handle.
  Place,    ///< A loop or a statement.
  Integer,  ///< Also a floating number without a fraction, as `n / 2` gives.
  Text,
  Boolean,
  Scalar,   ///< A number, a string or a boolean.
  Factors,  ///< A table from loops to integers.
  Options,  ///< A table of the `options`.
  Function,
};

enum class Count : std::uint8_t {
  One,
  List,  ///< A list, for which a single value may stand.
  Rest,  ///< A list, or all remaining arguments.
};

struct Argument {
  std::string name;
  ArgumentKind kind = ArgumentKind::Loop;
  Count count = Count::One;
  bool is_optional = false;
  std::vector<Argument> options = {};
};

class Call;

struct Command {
  std::string name;
  std::vector<Argument> arguments;
  std::string summary;
  std::function<Values(const Call&)> run;  ///< Empty for `try`, which the interpreter provides.
};

/// Those that change the kernel, then the queries.
[[nodiscard]] const std::vector<Command>& all_commands();
[[nodiscard]] std::vector<Command> transforming_commands();
[[nodiscard]] std::vector<Command> query_commands();

/// As in `tile({loops}, {sizes} [, {names}])`.
[[nodiscard]] std::string signature_of(const Command& command);

/// The given arguments and options under their declared names, with each list as a table and each integer as
/// one. Refuses what does not fit the declaration.
[[nodiscard]] Table bind_arguments(const Command& command, Values given);

}  // namespace floe
