#include "harness/settings.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <cmath>

namespace floe::harness {
namespace {

bool answers_to(const std::string& input, const std::string& name) {
  return input == name || input.ends_with("->" + name) || input.ends_with("." + name);
}

std::int64_t parse_integer(const std::string& name, const std::string& text, const Type& type) {
  std::int64_t value = 0;
  if (!llvm::to_integer(text, value, 10)) {
    throw Refusal(fmt::format("`{}` is an integer, so it cannot be `{}`", name, text));
  }
  if (const auto [least, most] = integer_limits(type); value < least || value > most) {
    throw Refusal(fmt::format("{} is out of range for `{} {}`", value, type->name, name));
  }
  return value;
}

std::string parse_constant(const std::string& name, const std::string& text, const Cells& cells) {
  if (cells.kind != CellKind::Floating) return std::to_string(parse_integer(name, text, cells.type));
  double value = 0;
  if (text.empty() || !llvm::to_float(text, value) || !std::isfinite(value)) {
    throw Refusal(fmt::format("`{}` is a number, so it cannot be `{}`", name, text));
  }
  return fmt::format("{:a}", value);
}

/// The single numbers among the inputs that are not sizes, by name.
std::map<std::string, Cells> other_scalars(const Subject& subject) {
  std::map<std::string, Cells> scalars;
  for (const Input& input : subject.inputs) {
    for (const Cells& cells : input.cells) {
      const bool is_number = cells.kind == CellKind::Floating || cells.kind == CellKind::Signed ||
                             cells.kind == CellKind::Unsigned || cells.kind == CellKind::Bool;
      const std::string name = scalar_name(cells);
      if (is_number && input.scope < Scope::Region && !name.empty()) scalars.emplace(name, cells);
    }
  }
  for (const Size& size : subject.sizes) scalars.erase(size.name);
  return scalars;
}

void refuse_constant(const std::string& name, const Region& region) {
  if (std::ranges::contains(region.macros, name, &MacroConstant::name)) {
    Refusal refusal(fmt::format("`{}` is a macro, so its value is fixed when the file is compiled", name));
    refusal.help = fmt::format("give it with -D{}=VALUE, if the file lets it be overridden", name);
    throw refusal;
  }
  for (const auto& [variable, value] : region.known_on_entry) {
    if (variable->name != name) continue;
    throw Refusal(fmt::format("`{}` is always {} where the region starts", name, value), variable->location);
  }
}

}  // namespace

Values given_sizes(const Subject& subject, const NamedValues& given) {
  Values values;
  for (const Size& size : subject.sizes) {
    for (const auto& [name, text] : given) {
      if (!answers_to(size.name, name) || (name != size.name && given.contains(size.name))) continue;
      values[size.name] = parse_integer(name, text, size.lvalue->type);
    }
  }
  return values;
}

NamedValues given_settings(const std::vector<Subject>& subjects, const NamedValues& given) {
  NamedValues settings;
  std::set<std::string> inputs;
  for (const Subject& subject : subjects) {
    for (const auto& [name, text] : given) refuse_constant(name, subject.region());
    (void)given_sizes(subject, given);
    for (const Size& size : subject.sizes) inputs.insert(size.name);
    for (const auto& [input, cells] : other_scalars(subject)) {
      inputs.insert(input);
      for (const auto& [name, text] : given) {
        if (answers_to(input, name)) settings[input] = parse_constant(name, text, cells);
      }
    }
  }
  for (const auto& entry : given) {
    const std::string& name = entry.first;
    if (std::ranges::any_of(inputs, [&](const std::string& input) { return answers_to(input, name); }))
      continue;
    Refusal refusal(fmt::format("--size names `{}`, which is not an input of the region", name));
    refusal.help = suggest_names(name, {inputs.begin(), inputs.end()});
    throw refusal;
  }
  return settings;
}

}  // namespace floe::harness
