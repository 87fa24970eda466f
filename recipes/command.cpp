#include "recipes/command.h"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <optional>

namespace floe {
namespace {

const char* expectation(ArgumentKind kind) {
  switch (kind) {
    case ArgumentKind::Loop:
      return "a loop's name or handle";
    case ArgumentKind::Place:
      return "the name or handle of a loop or a statement";
    case ArgumentKind::Integer:
      return "an integer";
    case ArgumentKind::Text:
      return "a string";
    case ArgumentKind::Boolean:
      return "true or false";
    case ArgumentKind::Scalar:
      return "a number, a string or a boolean";
    case ArgumentKind::Factors:
      return "a table of loops and integers, such as {i = 1}";
    case ArgumentKind::Options:
      return "a table of named options";
    case ArgumentKind::Function:
      return "a function";
  }
  return "";
}

std::optional<std::int64_t> as_integer(const Value& value) {
  constexpr double kLargestExact = 0x1p53;
  if (const auto* integer = value.as<std::int64_t>()) return *integer;
  const auto* number = value.as<double>();
  if (!number || *number != std::floor(*number) || std::abs(*number) > kLargestExact) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

bool fits(const Value& value, ArgumentKind kind) {
  const auto* table = value.as<Table>();
  const auto* text = value.as<std::string>();
  switch (kind) {
    case ArgumentKind::Loop:
      return text || value.as<LoopHandle>();
    case ArgumentKind::Place:
      return fits(value, ArgumentKind::Loop) || value.as<StatementHandle>();
    case ArgumentKind::Integer:
      return as_integer(value).has_value();
    case ArgumentKind::Text:
      return text && text->find('\0') == std::string::npos;
    case ArgumentKind::Boolean:
      return value.as<bool>();
    case ArgumentKind::Scalar:
      return text || value.as<bool>() || value.as<std::int64_t>() || value.as<double>();
    case ArgumentKind::Factors:
      return table && table->items.empty() && !table->fields.empty();
    case ArgumentKind::Options:
      return table && table->items.empty();
    case ArgumentKind::Function:
      return value.as<Opaque>() && describe(value) == expectation(kind);
  }
  return false;
}

std::vector<std::string> names_of(const std::vector<Argument>& arguments) {
  std::vector<std::string> names(arguments.size());
  std::ranges::transform(arguments, names.begin(), &Argument::name);
  return names;
}

std::string spelling(const Argument& argument) {
  if (argument.kind == ArgumentKind::Options)
    return fmt::format("{{{} =}}", fmt::join(names_of(argument.options), " =, "));
  if (argument.kind == ArgumentKind::Function) return argument.name + ", ...";
  return argument.count == Count::One ? argument.name : "{" + argument.name + "}";
}

class Binder {
 public:
  explicit Binder(const Command& command) : command_(command) {}

  Table bind_all(Values given) && {
    const std::vector<Argument>& declared = command_.arguments;
    while (!given.empty() && given.back().is_nil() && !takes_rest()) given.pop_back();
    if (given.size() > declared.size() && takes_rest()) {
      Table rest{Values(given.begin() + std::ssize(declared) - 1, given.end()), {}};
      given.resize(declared.size());
      given.back() = std::move(rest);
    }
    if (given.size() > declared.size())
      refuse(fmt::format("{} takes at most {} argument{}, not {}", command_.name, declared.size(),
                         declared.size() == 1 ? "" : "s", given.size()));
    const bool skips_to_options = skips_to_the_options(given);
    given.insert(given.end() - (skips_to_options ? 1 : 0), declared.size() - given.size(), Value());
    for (std::size_t k = 0; k < declared.size(); ++k) bind(declared[k], given[k]);
    return std::move(bound_);
  }

 private:
  [[nodiscard]] bool takes_rest() const {
    return !command_.arguments.empty() && command_.arguments.back().count == Count::Rest;
  }

  /// Whether the last value is the options, and stands in the place of an optional argument before them.
  [[nodiscard]] bool skips_to_the_options(const Values& given) const {
    if (given.empty() || command_.arguments.back().kind != ArgumentKind::Options) return false;
    const Argument& in_place = command_.arguments[given.size() - 1];
    return in_place.is_optional && fits(given.back(), ArgumentKind::Options) &&
           !fits(given.back(), in_place.kind) && !given.back().as<Table>()->fields.empty();
  }

  [[noreturn]] void refuse(const std::string& message, const std::string& help = "") const {
    Refusal refusal(message);
    refusal.help = help.empty() ? fmt::format("{}: {}", signature_of(command_), command_.summary) : help;
    throw Refusal(refusal);
  }

  [[nodiscard]] Value checked(const std::string& subject, ArgumentKind kind, const Value& value) const {
    if (!fits(value, kind))
      refuse(fmt::format("{}: {} must be {}, not {}", command_.name, subject, expectation(kind),
                         describe(value)));
    return kind == ArgumentKind::Integer ? Value(*as_integer(value)) : value;
  }

  [[nodiscard]] Table checked_list(const Argument& argument, const Value& value) const {
    const auto* table = value.as<Table>();
    if (table && (!table->fields.empty() || (table->items.empty() && !argument.is_optional)))
      refuse(fmt::format("{}: {} must be a list of one or more values, without gaps or named entries",
                         command_.name, argument.name));
    Table list;
    for (const Value& item : table ? table->items : Values{value})
      list.items.push_back(checked("each of the " + argument.name, argument.kind, item));
    return list;
  }

  [[nodiscard]] Table checked_factors(Table factors) const {
    for (Entry& entry : factors.fields)
      entry = {checked("each key", ArgumentKind::Loop, entry.key),
               checked("each factor", ArgumentKind::Integer, entry.value)};
    return factors;
  }

  void bind_options(const Argument& argument, const Table& given) {
    for (const auto& [key, value] : given.fields) {
      const std::string name = key.as<std::string>() ? *key.as<std::string>() : describe(key);
      const auto option = std::ranges::find(argument.options, name, &Argument::name);
      if (option == argument.options.end())
        refuse(fmt::format("{} has no option {}", command_.name, name),
               suggest_names(name, names_of(argument.options)));
      bind(*option, value);
    }
  }

  void bind(const Argument& argument, const Value& given) {
    if (given.is_nil() && argument.is_optional) return;
    const Value value = argument.count == Count::One ? checked(argument.name, argument.kind, given)
                                                     : checked_list(argument, given);
    if (argument.kind == ArgumentKind::Options) return bind_options(argument, std::get<Table>(value));
    bound_.set(argument.name,
               argument.kind == ArgumentKind::Factors ? checked_factors(std::get<Table>(value)) : value);
  }

  const Command& command_;
  Table bound_;
};

}  // namespace

const std::vector<Command>& all_commands() {
  static const std::vector<Command> kCommands = [] {
    std::vector<Command> commands = transforming_commands();
    std::ranges::move(query_commands(), std::back_inserter(commands));
    return commands;
  }();
  return kCommands;
}

std::string signature_of(const Command& command) {
  std::string list;
  for (const Argument& argument : command.arguments) {
    const std::string item = (list.empty() ? "" : ", ") + spelling(argument);
    list += argument.is_optional ? fmt::format("{}[{}]", list.empty() ? "" : " ", item) : item;
  }
  return fmt::format("{}({})", command.name, list);
}

Table bind_arguments(const Command& command, Values given) {
  return Binder(command).bind_all(std::move(given));
}

}  // namespace floe
