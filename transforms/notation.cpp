#include "transforms/notation.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "polyhedral/isl.h"

namespace floe {
namespace {

using Tokens = std::vector<std::string>;

/// isl's parser recurses once for each level of nesting.
constexpr std::size_t kLongestText = 2000;

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool is_keyword(const std::string& word) {
  static const std::set<std::string> kKeywords = {"and",    "or",   "not",   "implies", "exists",
                                                  "mod",    "min",  "max",   "floor",   "ceil",
                                                  "floord", "true", "false", "ceild"};
  return kKeywords.contains(word);
}

std::size_t token_length(std::string_view rest) {
  const auto run_of = [&](auto belongs) {
    return static_cast<std::size_t>(std::ranges::find_if_not(rest, belongs) - rest.begin());
  };
  if (is_digit(rest[0])) return run_of(is_digit);
  if (is_letter(rest[0])) return run_of([](char c) { return is_letter(c) || is_digit(c); });
  for (const char* pair : {"<=", ">=", "==", "!=", "~=", "&&", "||", "->"})
    if (rest.starts_with(pair)) return 2;
  return 1;
}

std::string in_isl_spelling(const std::string& token) {
  static const std::map<std::string, std::string> kSpellings = {
      {"==", "="}, {"~=", "!="}, {"&&", "and"}, {"||", "or"}, {"!", "not"}};
  const auto found = kSpellings.find(token);
  return found == kSpellings.end() ? token : found->second;
}

/// Refuses a sign that does not start with one of `signs`, and a number above `largest`.
Tokens tokenize(const std::string& text, std::string_view signs, std::int64_t largest) {
  if (text.size() > kLongestText)
    throw Refusal(fmt::format("a condition or a map may have at most {} characters", kLongestText));
  Tokens tokens;
  for (std::size_t at = 0; at < text.size();) {
    const std::string token = text.substr(at, token_length(std::string_view(text).substr(at)));
    at += token.size();
    if (std::isspace(static_cast<unsigned char>(token[0]))) continue;
    if (is_digit(token[0]) && std::strtoll(token.c_str(), nullptr, 10) > largest)
      throw Refusal(fmt::format("{} is too large in \"{}\": the limit is {}", token, text, largest));
    if (!is_digit(token[0]) && !is_letter(token[0]) && signs.find(token[0]) == std::string_view::npos)
      throw Refusal(fmt::format("cannot read \"{}\": '{}' has no meaning here", text, token));
    tokens.push_back(token);
  }
  return tokens;
}

/// isl's parser writes its complaints, which are about the translated text, straight to standard error.
class SilencedErrors {
 public:
  SilencedErrors() {
    const int sink = open("/dev/null", O_WRONLY);
    if (sink < 0) return;
    if (saved_ >= 0) dup2(sink, STDERR_FILENO);
    close(sink);
  }
  SilencedErrors(const SilencedErrors&) = delete;
  SilencedErrors& operator=(const SilencedErrors&) = delete;
  ~SilencedErrors() {
    if (saved_ < 0) return;
    dup2(saved_, STDERR_FILENO);
    close(saved_);
  }

 private:
  int saved_ = dup(STDERR_FILENO);
};

/// Puts a text in the form that isl reads. Every name gets a prefix, since C's may be isl's keywords.
class Translation {
 public:
  Translation(const Kernel& kernel, std::vector<std::string> coordinates)
      : coordinates_(std::move(coordinates)), known_(coordinates_) {
    for (const Parameter& parameter : kernel.parameters) known_.push_back(parameter.variable->name);
  }

  [[nodiscard]] const std::vector<std::string>& known_names() const { return known_; }
  [[nodiscard]] bool knows(const std::string& name) const { return std::ranges::contains(known_, name); }

  [[nodiscard]] std::string translate(const Tokens& tokens) {
    std::string text;
    for (std::size_t k = 0; k < tokens.size(); ++k) {
      const bool is_call = k + 1 < tokens.size() && tokens[k + 1] == "(";
      const bool is_name =
          is_letter(tokens[k][0]) && (!is_keyword(tokens[k]) || (knows(tokens[k]) && !is_call));
      text += (is_name ? translate_name(tokens[k]) : in_isl_spelling(tokens[k])) + " ";
    }
    return text;
  }

  /// Reads a translated map. It has the parameters that were mentioned, under their own names.
  [[nodiscard]] std::optional<isl::map> read(const std::string& translated) const {
    const std::string text = fmt::format("[{}] -> {}", numbered("p", parameters_.size()), translated);
    const SilencedErrors silence;
    isl_map* map = isl_map_read_from_str(isl_context().get(), text.c_str());
    for (unsigned k = 0; k < parameters_.size(); ++k)
      map = isl_map_set_dim_name(map, isl_dim_param, k, parameters_[k].c_str());
    isl_ctx_reset_error(isl_context().get());
    return map ? std::optional(isl::manage(map)) : std::nullopt;
  }

  [[nodiscard]] std::string tuple() const { return "[" + numbered("c", coordinates_.size()) + "]"; }

 private:
  static std::string numbered(const char* prefix, std::size_t count) {
    std::string list;
    for (std::size_t k = 0; k < count; ++k) list += fmt::format("{}{}{}", k == 0 ? "" : ", ", prefix, k);
    return list;
  }

  std::string translate_name(const std::string& name) {
    for (std::size_t k = coordinates_.size(); k-- > 0;)
      if (coordinates_[k] == name) return fmt::format("c{}", k);
    if (!knows(name)) return "v" + name;
    if (!std::ranges::contains(parameters_, name)) parameters_.push_back(name);
    return fmt::format("p{}", std::ranges::find(parameters_, name) - parameters_.begin());
  }

  std::vector<std::string> coordinates_;
  std::vector<std::string> known_;
  std::vector<std::string> parameters_;
};

void require_known_names(const Translation& translation, const Tokens& tokens, const std::string& text) {
  std::set<std::string> bound;
  bool is_binding = false;
  for (const std::string& token : tokens) {
    if (token == "exists" || token == ":") is_binding = token == "exists";
    if (!is_letter(token[0]) || is_keyword(token) || translation.knows(token)) continue;
    if (is_binding) bound.insert(token);
    if (bound.contains(token)) continue;
    Refusal refusal(fmt::format("unknown name {} in \"{}\"", token, text));
    refusal.help = suggest_names(token, translation.known_names());
    throw Refusal(refusal);
  }
}

/// `{ ... }`, without the list of parameters that may stand before it; empty if it has another shape.
Tokens braced_part(const Tokens& tokens) {
  const bool is_braced =
      std::ranges::count(tokens, "{") == 1 && std::ranges::count(tokens, "}") == 1 && tokens.back() == "}";
  return is_braced ? Tokens(std::ranges::find(tokens, "{"), tokens.end()) : Tokens();
}

isl::map read_map(const Kernel& kernel, const std::string& text) {
  Translation translation(kernel, {});
  const Tokens tokens = braced_part(tokenize(text, "+-*/%<>=!~&|(),:?[]{};", kLargestArgument));
  if (const std::optional<isl::map> map = translation.read(translation.translate(tokens))) {
    isl_map* flat = map->flatten_domain().flatten_range().release();
    return isl::manage(isl_map_reset_tuple_id(isl_map_reset_tuple_id(flat, isl_dim_in), isl_dim_out));
  }
  Refusal refusal(fmt::format("cannot read \"{}\" as an affine map", text));
  refusal.help = "write one such as { [i, j] -> [i + j, j] }";
  throw Refusal(refusal);
}

}  // namespace

isl::set read_condition(const Kernel& kernel, const std::string& text,
                        const std::vector<std::string>& coordinates) {
  Translation translation(kernel, coordinates);
  const Tokens tokens = tokenize(text, "+-*/%<>=!~&|(),:?", kLargestParameter);
  require_known_names(translation, tokens, text);
  const std::optional<isl::map> holds = translation.read(
      fmt::format("{{ [] -> {} : ({}) }}", translation.tuple(), translation.translate(tokens)));
  if (holds && !tokens.empty()) return holds->range().coalesce();
  Refusal refusal(fmt::format("cannot read \"{}\" as an affine condition", text));
  refusal.help = "compare sums of multiples of names, as in \"2 * n >= m + 16 and n % 4 = 0\"";
  throw Refusal(refusal);
}

isl::map read_one_to_one_map(const Kernel& kernel, const std::string& text, const isl::set& domain) {
  const isl::map map = read_map(kernel, text);
  if (domain_rank(map) != rank_of(domain))
    throw Refusal(fmt::format("the map {} takes {} values, but there are {} loops", text, domain_rank(map),
                              rank_of(domain)));
  const isl::map used = map.intersect_domain(domain);
  if (!domain.is_subset(map.domain())) throw Refusal("the map " + text + " leaves out some iterations");
  if (!used.is_single_valued()) throw Refusal("the map " + text + " gives an iteration several places");
  if (!used.is_injective()) throw Refusal("the map " + text + " gives two iterations the same place");
  return map;
}

}  // namespace floe
