// What passes between a recipe and a command, free of Lua's stack.
#pragma once
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace floe {

/// Means every loop that has one of these entries in its lineage, so it outlives splitting and fusing.
struct LoopHandle {
  std::vector<int> lineage;
  std::string name;  ///< When the handle was made.
};

struct StatementHandle {
  int id = 0;
  std::string name;
};

/// Something that no command can read, such as a function.
struct Opaque {
  std::string description;
};

struct Value;
struct Entry;
using Values = std::vector<Value>;

struct Table {
  Values items;               ///< At the keys 1, 2, ...
  std::vector<Entry> fields;  ///< In an order that does not depend on hashing.

  Table& set(const std::string& key, Value value);
};

struct Value : std::variant<std::monostate, bool, std::int64_t, double, std::string, LoopHandle,
                            StatementHandle, Table, Opaque> {
  using variant::variant;

  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(this);
  }
  [[nodiscard]] bool is_nil() const { return as<std::monostate>() != nullptr; }
};

struct Entry {
  Value key;
  Value value;
};

template <typename Range>
[[nodiscard]] Table list_of(const Range& range) {
  return {Values(range.begin(), range.end()), {}};
}

/// As a message shows it: `32`, `"i"`, `the loop i`, `a table`.
[[nodiscard]] std::string describe(const Value& value);

}  // namespace floe
