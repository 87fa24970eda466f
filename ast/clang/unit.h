// A translation unit that Clang has parsed, and the way back from its nodes to the text.
#pragma once
#include <clang/Basic/SourceLocation.h>

#include <set>

#include "ast/clang/layout.h"

namespace clang {
class ASTContext;
}

namespace floe::front {

/// The stack that a Unit needs: Clang recurses as deeply as the source nests, before Floe can refuse it.
/// What is not touched costs nothing.
inline constexpr unsigned kStackBytes = 512U << 20;

/// `#pragma scop` or `#pragma endscop`, in the main file.
struct ScopPragma {
  bool opens = false;
  Span span;
};

struct MacroUse {
  std::string name;
  clang::SourceLocation location;  ///< Where the outermost expansion around it is written.
  bool is_function_like = false;
  bool is_system = false;  ///< The compiler or a system header defines it.
};

/// Parsing ends before the constructor does, so code that reads the tree may throw: no frame of Clang's,
/// which is built without exceptions, is on the stack.
class Unit {
 public:
  /// Throws a Refusal for the first error.
  Unit(const std::shared_ptr<const SourceText>& text, const std::vector<std::string>& flags);
  ~Unit();

  [[nodiscard]] clang::ASTContext& ast() const;
  [[nodiscard]] const Layout& layout() const;
  [[nodiscard]] const std::vector<ScopPragma>& scop_pragmas() const;
  [[nodiscard]] std::set<std::string> macro_names() const;
  [[nodiscard]] std::set<std::string> identifiers_starting_with(const char* prefix) const;

  /// What comes from a macro is located at the whole use of that macro.
  [[nodiscard]] Location locate(clang::SourceRange range) const;
  /// Nothing if the range is not in the main file.
  [[nodiscard]] std::optional<Span> span_of(clang::SourceRange range) const;
  [[nodiscard]] clang::SourceLocation at(std::size_t offset) const;
  [[nodiscard]] bool is_before(clang::SourceLocation a, clang::SourceLocation b) const;
  [[nodiscard]] std::string spelling(clang::SourceLocation token) const;
  /// Whether a macro's expansion holds this token and more after it.
  [[nodiscard]] bool macro_continues_after(clang::SourceLocation token) const;

  /// The macros whose expansions are exactly these tokens, innermost first.
  [[nodiscard]] std::vector<MacroUse> macros_covering(clang::SourceRange tokens) const;
  /// The identifiers that the macro's expansion goes through, its own name included. Nothing if it would
  /// expand differently when written at `place`.
  [[nodiscard]] std::optional<std::set<std::string>> identifiers_behind(const MacroUse& macro,
                                                                        clang::SourceLocation place) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace floe::front
