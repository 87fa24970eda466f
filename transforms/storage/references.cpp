#include "transforms/storage/references.h"

#include <fmt/format.h>

#include <algorithm>

namespace floe {
namespace {

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

}  // namespace

bool References::includes(const Access& access) const {
  return access.array == array && (text.empty() || without_spaces(access.text) == text);
}

References find_references(const Loop& loop, const std::string& what) {
  std::vector<References> found;
  std::vector<std::string> names;
  for_each_statement(loop.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses) {
      const Array& array = access.array;
      if (!access.lvalue) continue;
      // The buffers of swapped pointers are one array, which goes by the name of each pointer.
      const bool is_named =
          array->name == what || (array->row_rank > 0 && access.text.starts_with(what + "["));
      names.insert(names.end(), {array->name, access.text});
      const bool is_new = !std::ranges::contains(found, array, &References::array);
      if (is_new && (is_named || without_spaces(access.text) == without_spaces(what)))
        found.push_back({array, is_named ? "" : without_spaces(what)});
    }
  });
  // `row` means the elements, not the table of pointers that leads to them.
  if (found.size() > 1)
    std::erase_if(
        found, [](const References& some) { return some.array->element->type->kind == TypeKind::Pointer; });
  // A stage's name means the program's array, while that is still touched beside the tile's buffer.
  const auto is_buffer = [](const References& some) { return some.array->kind == ArrayKind::Temporary; };
  if (!std::ranges::all_of(found, is_buffer)) std::erase_if(found, is_buffer);
  if (found.size() == 1) return found.front();
  const std::string scope = loop.name.empty() ? "the region" : "loop " + loop.name;
  Refusal refusal(found.empty()
                      ? fmt::format("{} has no access to \"{}\"", scope, what)
                      : fmt::format("\"{}\" means several arrays in {}; name a reference", what, scope));
  if (!found.empty()) std::erase(names, what);
  refusal.help = suggest_names(what, names);
  throw Refusal(refusal);
}

References find_references(const Kernel& kernel, const Selection& loop, const std::string& what) {
  Loop scope{.body = loop.empty() ? kernel.body : Nodes()};
  for (const int id : loop) {
    const Loop& piece = *path_to(kernel, id).back();
    scope.name = piece.name;
    scope.body.emplace_back(piece);
  }
  return find_references(scope, what);
}

}  // namespace floe
