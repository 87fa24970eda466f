// Short ways for tests to read C and to look at the result.
#pragma once
#include <gmock/gmock.h>

#include <sstream>

#include "ast/clang/read_c.h"
#include "ast/print.h"
#include "ast/rewrite.h"

namespace floe {

inline SourceFile read(const std::string& code, const ReadOptions& options = {},
                       const std::string& path = "kernel.c") {
  return read_c(std::make_shared<const SourceText>(SourceText{path, code}), options);
}

inline Region region_of(const std::string& code) { return read(code).regions.at(0); }

inline std::string text_at(const Location& location) {
  return location.file ? location.file->bytes.substr(location.offset, location.length) : "";
}

/// The tree as C on one line, without braces and with single spaces, so that layout does not matter.
inline std::string flattened(const Stmt& stmt) {
  std::istringstream words(to_c(stmt));
  std::string text;
  for (std::string word; words >> word;) {
    if (word != "{" && word != "}") text += (text.empty() ? "" : " ") + word;
  }
  return text;
}

/// A file whose region is `statements`, in a function with some parameters to use.
inline std::string marked(const std::string& statements, const std::string& before = "") {
  return before + "\nvoid f(int n, int k, double x, double *a) {\n#pragma scop\n" + statements +
         "\n#pragma endscop\n}\n";
}

inline std::string reprinted(const std::string& statements, const std::string& before = "") {
  return flattened(region_of(marked(statements, before)).body);
}

inline Expr expr_of(const std::string& expression, const std::string& before = "") {
  return region_of(marked(expression + ";", before)).body->children.at(0)->value;
}

/// `[the text under the caret] the message`.
inline std::string refusal_of(const std::string& code, const ReadOptions& options = {}) {
  try {
    read(code, options);
    return "accepted";
  } catch (const Refusal& refusal) {
    return "[" + text_at(refusal.location) + "] " + refusal.message;
  }
}

inline std::set<std::string> names_of(const std::set<Variable>& variables) {
  std::set<std::string> names;
  for (const Variable& variable : variables) names.insert(variable->name);
  return names;
}

}  // namespace floe
