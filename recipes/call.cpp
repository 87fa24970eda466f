#include "recipes/call.h"

#include <fmt/format.h>

namespace floe {

Call::Call(const Command& command, Session& session, Values given, Location line)
    : command_(command),
      session_(session),
      arguments_(bind_arguments(command, std::move(given))),
      line_(std::move(line)) {}

Value Call::value(const std::string& name) const {
  for (const auto& [key, bound] : arguments_.fields)
    if (std::get<std::string>(key) == name) return bound;
  return {};
}

std::int64_t Call::integer(const std::string& name) const { return std::get<std::int64_t>(value(name)); }

int Call::count(const std::string& name, int otherwise) const {
  if (!has(name)) return otherwise;
  const std::int64_t given = integer(name);
  if (given < 1 || given > kLargestArgument)
    throw Refusal(
        fmt::format("{}: {} must be between 1 and {}, not {}", command_.name, name, kLargestArgument, given));
  return static_cast<int>(given);
}

std::string Call::text(const std::string& name) const {
  return has(name) ? std::get<std::string>(value(name)) : "";
}

Selection Call::loop(const std::string& name) const {
  return select_loops(kernel(), session_.past, value(name));
}

std::vector<Selection> Call::loops() const {
  std::vector<Selection> all;
  for (const Value& item : items("loops")) all.push_back(select_loops(kernel(), session_.past, item));
  return all;
}

Values Call::items(const std::string& name) const {
  return has(name) ? std::get<Table>(value(name)).items : Values{};
}

Step Call::step(std::function<Transformed(Kernel)> transform) const {
  return {command_.name, std::move(transform), has("loop") ? std::vector<Selection>{loop()} : loops()};
}

}  // namespace floe
