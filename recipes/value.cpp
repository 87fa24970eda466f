#include "recipes/value.h"

#include <fmt/format.h>

namespace floe {

Table& Table::set(const std::string& key, Value value) {
  fields.push_back({key, std::move(value)});
  return *this;
}

std::string describe(const Value& value) {
  if (const auto* truth = value.as<bool>()) return *truth ? "true" : "false";
  if (const auto* integer = value.as<std::int64_t>()) return std::to_string(*integer);
  if (const auto* number = value.as<double>()) return fmt::format("{}", *number);
  if (const auto* text = value.as<std::string>()) return fmt::format("\"{}\"", *text);
  if (const auto* loop = value.as<LoopHandle>()) return "the loop " + loop->name;
  if (const auto* statement = value.as<StatementHandle>()) return "the statement " + statement->name;
  if (const auto* opaque = value.as<Opaque>()) return opaque->description;
  if (const auto* table = value.as<Table>())
    return table->items.empty() && table->fields.empty() ? "an empty table" : "a table";
  return "nil";
}

}  // namespace floe
