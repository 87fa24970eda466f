#include "transforms/affine/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace floe {
namespace {

std::ptrdiff_t pieces_on(const LoopPath& path, const Selection& loop) {
  return std::ranges::count_if(path, [&](const Loop* around) { return includes(loop, around->id); });
}

void require_apart(const Kernel& kernel, const Selection& loop) {
  for (const int piece : loop)
    if (pieces_on(path_to(kernel, piece), loop) > 1)
      throw Refusal("one piece of loop " + name_of(kernel, loop) + " lies inside another: name one of them");
}

bool is_identifier(const std::string& name) {
  return !name.empty() && !std::isdigit(static_cast<unsigned char>(name[0])) &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

}  // namespace

bool includes(const Selection& loop, int piece) { return std::ranges::find(loop, piece) != loop.end(); }

std::string name_of(const Kernel& kernel, const Selection& loop) {
  if (loop.empty()) throw Refusal("that piece of a loop has no iterations");
  return path_to(kernel, loop.front()).back()->name;
}

void require_in_range(const std::string& what, std::int64_t value, std::int64_t least) {
  if (value < least || value > kLargestArgument)
    throw Refusal(fmt::format("{} must be between {} and {}, not {}", what, least, kLargestArgument, value));
}

void require_changeable(const Kernel& kernel, const Selection& loop) {
  require_counted(kernel, loop);
  require_apart(kernel, loop);
}

void require_distinct(const Kernel& kernel, const std::vector<Selection>& loops) {
  if (loops.empty()) throw Refusal("the list of loops is empty");
  std::set<int> seen;
  for (const Selection& loop : loops)
    for (const int piece : loop)
      if (!seen.insert(piece).second) throw Refusal("loop " + name_of(kernel, {piece}) + " is named twice");
}

void require_nested(const Kernel& kernel, const std::vector<Selection>& loops) {
  require_distinct(kernel, loops);
  for (const Selection& loop : loops) require_apart(kernel, loop);
  bool are_nested = false;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    are_nested |=
        std::ranges::all_of(loops, [&](const Selection& loop) { return pieces_on(path, loop) > 0; });
  });
  if (are_nested) return;
  std::string names;
  for (const Selection& loop : loops) names += (names.empty() ? "" : ", ") + name_of(kernel, loop);
  throw Refusal("loops " + names + " are not nested: no statement lies in all of them");
}

void require_loop_names(const std::vector<std::string>& names, std::size_t count) {
  if (!names.empty() && names.size() != count)
    throw Refusal(fmt::format("{} new loops need as many names, not {}", count, names.size()));
  for (const std::string& name : names) {
    if (!is_identifier(name)) throw Refusal("\"" + name + "\" cannot name a loop: it is not an identifier");
    if (std::ranges::count(names, name) > 1) throw Refusal("two new loops are both named " + name);
  }
}

}  // namespace floe
