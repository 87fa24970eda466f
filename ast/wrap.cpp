#include "ast/wrap.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace floe {
namespace {

constexpr std::size_t kColumns = 110;
constexpr std::size_t kLeastRoom = 70;  ///< However deep the nest.
constexpr std::string_view kContinuation = "    ";

// What speaks against ending a line inside each of these, or early, on the scale of the operators' levels.
constexpr int kParenthesis = 6;
constexpr int kShortLine = 30;
constexpr int kBracket = 60;

/// A space at which a line may end.
struct Gap {
  std::size_t position;
  int tightness;
};

std::vector<Gap> gaps_in(std::string_view line) {
  // The loosest first.
  static constexpr std::array<std::string_view, 12> kOperators{";",  ",",  " ?", " :", " ||", " &&",
                                                               " +", " -", " *", " /", " =",  " +="};
  static constexpr std::array<int, 12> kLevels{0, 1, 2, 2, 3, 4, 5, 5, 20, 20, 20, 20};
  std::vector<Gap> gaps;
  int depth = 0;
  for (std::size_t k = 0; k < line.size(); ++k) {
    const char letter = line[k];
    if (letter == '"' || letter == '\'')
      while (++k < line.size() && line[k] != letter) k += line[k] == '\\' ? 1 : 0;
    depth += letter == '(' ? kParenthesis : letter == ')' ? -kParenthesis : 0;
    depth += letter == '[' ? kBracket : letter == ']' ? -kBracket : 0;
    for (std::size_t op = 0; letter == ' ' && op < kOperators.size(); ++op)
      if (line.substr(0, k).ends_with(kOperators[op])) gaps.push_back({k, depth + kLevels[op]});
  }
  return gaps;
}

}  // namespace

std::vector<std::string> wrapped(const std::string& line, std::size_t margin) {
  const std::size_t room = std::max(kColumns - std::min(margin, kColumns), kLeastRoom);
  const bool is_fragile =
      line.starts_with('#') || line.contains("//") || line.contains("/*") || line.contains('\n');
  if (line.size() <= room || is_fragile) return {line};
  const std::vector<Gap> gaps = gaps_in(line);
  std::vector<std::string> parts;
  std::string lead;
  std::size_t start = 0;
  for (auto next = gaps.begin(); next != gaps.end() && lead.size() + line.size() - start > room;) {
    // The last of the loosest gaps, if it does not leave half the room empty.
    const auto cost = [&](const Gap& gap) {
      return gap.tightness + (gap.position < start + room / 2 ? kShortLine : 0);
    };
    const std::size_t end = start + room - lead.size();
    auto best = next;
    for (auto gap = next; gap != gaps.end() && gap->position <= end; ++gap)
      if (cost(*gap) <= cost(*best)) best = gap;
    parts.push_back(lead + line.substr(start, best->position - start));
    lead = kContinuation;
    start = best->position + 1;
    next = best + 1;
  }
  parts.push_back(lead + line.substr(start));
  return parts;
}

}  // namespace floe
