// The tree as C text.
#pragma once
#include <set>

#include "ast/tree.h"

namespace floe {

struct PrintStyle {
  std::string margin = {};  ///< Before every line.
  std::string indent = "  ";
  std::string helper_prefix = kHelperPrefix;
  std::string index_name = "long";  ///< Of the type that generated loops count in.
};

/// Text of Floe's own, with the style's prefix on its helpers' names.
[[nodiscard]] std::string with_helper_prefix(const std::string& text, const PrintStyle& style);

[[nodiscard]] std::string to_c(const Expr& expr, const PrintStyle& style = {});
/// Whole lines. A Block gives its statements without braces.
[[nodiscard]] std::string to_c(const Stmt& stmt, const PrintStyle& style = {});
/// `double (*name)[n]`; with an empty name, the type as a cast spells it.
[[nodiscard]] std::string declaration_to_c(const Type& type, const std::string& name,
                                           const PrintStyle& style = {});
/// A short name made from any text: `t->cols` gives `t_cols`.
[[nodiscard]] std::string identifier_from(const std::string& text);
/// A C string literal that holds `text`.
[[nodiscard]] std::string quoted(const std::string& text);

/// The definitions of the helpers that the tree uses and `printed` does not name yet, which it adds there.
[[nodiscard]] std::string helpers_to_c(const Stmt& stmt, const PrintStyle& style,
                                       std::set<std::string>& printed);

}  // namespace floe
