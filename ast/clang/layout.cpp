#include "ast/clang/layout.h"

#include <algorithm>

namespace floe::front {
namespace {

using Kind = Lexeme::Kind;

bool is_one_of(const Lexeme& lexeme, std::initializer_list<const char*> starts) {
  return std::ranges::any_of(starts, [&](const char* start) { return lexeme.words.starts_with(start); });
}

bool opens_conditional(const Lexeme& lexeme) { return is_one_of(lexeme, {"if ", "ifdef ", "ifndef "}); }
bool continues_conditional(const Lexeme& lexeme) { return is_one_of(lexeme, {"else ", "elif"}); }
bool closes_conditional(const Lexeme& lexeme) { return is_one_of(lexeme, {"endif "}); }

/// Such a pragma is misplaced once anything comes between it and the next loop or function.
bool binds_to_what_follows(const Lexeme& lexeme) {
  return is_one_of(
      lexeme,
      {"pragma omp parallel for ", "pragma omp for ", "pragma omp simd ", "pragma omp declare simd ",
       "pragma omp declare variant ", "pragma GCC ivdep ", "pragma GCC unroll ", "pragma GCC novector ",
       "pragma clang loop ", "pragma unroll", "pragma nounroll", "pragma ivdep ", "pragma simd ",
       "pragma vector ", "pragma novector ", "pragma acc parallel loop ", "pragma acc loop "});
}

bool changes_definitions(const Lexeme& lexeme) {
  return is_one_of(lexeme, {"define ", "undef ", "include", "import ", "embed ", "pragma push_macro ",
                            "pragma pop_macro "});
}

}  // namespace

Layout::Layout(std::shared_ptr<const SourceText> text, std::vector<Lexeme> lexemes)
    : text_(std::move(text)), lexemes_(std::move(lexemes)) {}

Location Layout::locate(Span span) const { return {text_, span.begin, span.end - span.begin}; }

std::size_t Layout::index_at(std::size_t offset) const {
  const auto ends_before = [&](const Lexeme& lexeme) { return lexeme.span.end <= offset; };
  return std::ranges::partition_point(lexemes_, ends_before) - lexemes_.begin();
}

std::optional<std::size_t> Layout::semicolon_end(std::size_t offset) const {
  std::size_t k = index_at(offset);
  while (k < lexemes_.size() && lexemes_[k].kind != Kind::Token) k++;
  if (k == lexemes_.size() || text_->bytes[lexemes_[k].span.begin] != ';') return std::nullopt;
  return lexemes_[k].span.end;
}

/// Attributes, `_Pragma` and macros that expand to nothing may come before what Clang takes for a start.
std::size_t Layout::leading_tokens(std::size_t first, std::size_t floor) const {
  for (std::size_t k = first; k-- > 0;) {
    const auto& [kind, span, words] = lexemes_[k];
    if (kind == Kind::Directive || span.begin < floor || text_->bytes[span.begin] == ';') break;
    if (kind == Kind::Token) first = k;
  }
  return first;
}

/// Where the lexemes [first, last) start, counting the pragmas that bind to them and those pragmas' `#if`s.
std::size_t Layout::leading_pragmas(std::size_t first, std::size_t last) const {
  int unopened = 0;
  const auto step_back_over = [&](const Lexeme& lexeme) {
    if (closes_conditional(lexeme)) unopened++;
    if (opens_conditional(lexeme) && unopened > 0) unopened--;
  };
  for (std::size_t k = last; k > first; k--) step_back_over(lexemes_[k - 1]);

  bool is_needed = unopened > 0;
  for (std::size_t k = first; k-- > 0;) {
    const Lexeme& lexeme = lexemes_[k];
    if (lexeme.kind == Kind::Comment) continue;
    const bool is_branch = opens_conditional(lexeme) || continues_conditional(lexeme);
    if (!binds_to_what_follows(lexeme) && !closes_conditional(lexeme) && !(is_branch && unopened > 0)) break;
    step_back_over(lexeme);
    is_needed = is_needed || binds_to_what_follows(lexeme);
    if (is_needed && unopened == 0) {
      first = k;
      is_needed = false;
    }
  }
  return first;
}

Span Layout::with_leading_pragmas(Span statements, std::size_t floor) const {
  const std::size_t first =
      leading_pragmas(leading_tokens(index_at(statements.begin), floor), index_at(statements.end));
  return {lexemes_[first].span.begin, statements.end};
}

void Layout::check_directives(Span span) const {
  const auto refuse_cut = [&](const Lexeme& lexeme) {
    refuse("the region holds only part of this #if ... #endif", locate(lexeme.span),
           "put #pragma scop and #pragma endscop both inside it or both outside it");
  };
  std::vector<const Lexeme*> open;
  for (std::size_t k = index_at(span.begin), last = index_at(span.end); k < last; k++) {
    const Lexeme& lexeme = lexemes_[k];
    if (changes_definitions(lexeme)) {
      refuse("the region cannot hold this directive, since its text is rewritten", locate(lexeme.span),
             "move the directive out of the region");
    }
    if (opens_conditional(lexeme)) open.push_back(&lexeme);
    if (open.empty() && (continues_conditional(lexeme) || closes_conditional(lexeme))) refuse_cut(lexeme);
    if (closes_conditional(lexeme)) open.pop_back();
  }
  if (!open.empty()) refuse_cut(*open.back());
}

std::size_t Layout::line_breaks_before(std::size_t index) const {
  const auto bytes = text_->bytes.begin();
  const std::size_t gap = index == 0 ? 0 : lexemes_[index - 1].span.end;
  return std::count(bytes + gap, bytes + lexemes_[index].span.begin, '\n');
}

bool Layout::starts_line(std::size_t index) const { return index == 0 || line_breaks_before(index) > 0; }

std::size_t Layout::insertion_point(Span definition, std::size_t floor) const {
  std::size_t k = leading_tokens(index_at(definition.begin), floor);
  k = leading_pragmas(k, index_at(definition.end));
  while (k > 0 && lexemes_[k - 1].kind == Kind::Comment && line_breaks_before(k) < 2 && starts_line(k - 1))
    k--;

  std::size_t offset = lexemes_[k].span.begin;
  if (!starts_line(k)) return offset;
  while (offset > 0 && (text_->bytes[offset - 1] == ' ' || text_->bytes[offset - 1] == '\t')) offset--;
  return offset;
}

}  // namespace floe::front
