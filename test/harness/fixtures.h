// Programs for the harness's tests, with recipes or with code written in their place.
#pragma once
#include <gmock/gmock.h>

#include "harness/harness.h"
#include "harness/process.h"
#include "recipes/program.h"

namespace floe {

inline Program program_of(const std::string& source, const std::string& recipe = "") {
  return load_program({.source = std::make_shared<const SourceText>(SourceText{"kernel.c", source}),
                       .recipe = std::make_shared<const SourceText>(SourceText{"recipe.lua", recipe})});
}

/// Code for the only region of a function `f`, which claims to be transformed.
inline std::vector<RegionText> as_transformed(const std::string& code) {
  return {{"#include <stdio.h>\n", "fputs(\"floe: f: transformed\\n\", stderr);\n" + code}};
}

inline CheckReport check_code(const std::string& source, const std::string& code,
                              const HarnessOptions& options = {}) {
  return check(program_of(source), as_transformed(code), options);
}

inline CheckReport check_recipe(const std::string& source, const std::string& recipe,
                                const HarnessOptions& options = {}) {
  return check(program_of(source, recipe), options);
}

inline void PrintTo(const CheckReport& report, std::ostream* stream) { *stream << to_text(report); }

MATCHER(Passes, "") { return arg.passed(); }

MATCHER_P(DiffersAt, element, "") {
  return arg.verdict == Verdict::Different && arg.difference->element == element;
}

MATCHER_P2(EndsAs, verdict, words, "") {
  return arg.verdict == verdict && to_text(arg).find(words) != std::string::npos;
}

}  // namespace floe
