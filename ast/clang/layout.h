// The main file as it is written, before preprocessing: where text may be cut and inserted.
#pragma once
#include <optional>

#include "ast/diagnostic.h"

namespace floe::front {

/// The bytes of the main file from `begin` up to, but not including, `end`.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] bool contains(Span other) const { return begin <= other.begin && other.end <= end; }
  [[nodiscard]] bool overlaps(Span other) const { return begin < other.end && other.begin < end; }
};

struct Lexeme {
  enum class Kind { Token, Comment, Directive };
  Kind kind = Kind::Token;
  Span span;
  std::string words = {};  ///< Of a directive: its tokens after the `#`, each followed by a space.
};

class Layout {
 public:
  Layout(std::shared_ptr<const SourceText> text, std::vector<Lexeme> lexemes);

  [[nodiscard]] Location locate(Span span) const;
  /// The end of the first token at or after `offset`, if that is a semicolon.
  [[nodiscard]] std::optional<std::size_t> semicolon_end(std::size_t offset) const;
  /// The statements with the loop pragmas before them, and with any `#if` that guards just those pragmas.
  /// Other code ends at `floor`.
  [[nodiscard]] Span with_leading_pragmas(Span statements, std::size_t floor) const;
  /// Throws a Refusal if the directives in the span keep it from being replaced or repeated.
  void check_directives(Span span) const;
  /// A place for file-scope text before the function `definition` and its comment, and not before `floor`.
  [[nodiscard]] std::size_t insertion_point(Span definition, std::size_t floor) const;

 private:
  [[nodiscard]] std::size_t index_at(std::size_t offset) const;
  [[nodiscard]] std::size_t leading_tokens(std::size_t first, std::size_t floor) const;
  [[nodiscard]] std::size_t leading_pragmas(std::size_t first, std::size_t last) const;
  [[nodiscard]] bool starts_line(std::size_t index) const;
  [[nodiscard]] std::size_t line_breaks_before(std::size_t index) const;

  std::shared_ptr<const SourceText> text_;
  std::vector<Lexeme> lexemes_;
};

}  // namespace floe::front
