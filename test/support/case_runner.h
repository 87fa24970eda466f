// A case is one C file with a function `kernel`, and a `main` that calls it and prints results. Lines of its
// opening comment say what must happen:
//
//   recipe:       one line of the recipe; repeatable
//   expect:       same, refused or same-or-refused
//   says:         a regular expression that a refusal must match; repeatable
//   emits:        one that the generated code must match; repeatable
//   within:       the relative tolerance for printed numbers; by default the text must be the same
//   transformed:  which call of `kernel`, from 1, must take the transformed path; by default the last
//
// Doing nothing does not pass: under `same` the code must change, and that call must not fall back.
#pragma once
#include "test/support/programs.h"

namespace floe::test {

/// The parameter is the case's path from the root.
class Case : public InFolder, public testing::WithParamInterface<std::string> {
 protected:
  void run_case();

 private:
  void expect_refusal(const Outcome& outcome) const;
  void expect_same_output() const;
  void expect_transformed_path(const std::string& trace) const;
  void expect_changed_code() const;

  [[nodiscard]] Outcome compile_case(const Words& recipe, const std::string& output) const;
  [[nodiscard]] Words directives(const std::string& key) const;
  [[nodiscard]] std::string directive(const std::string& key, const std::string& otherwise = "") const;

  std::string path_ = FLOE_SOURCE_DIR "/" + GetParam();
  std::string output_ = folder_.path("out.c");
};

}  // namespace floe::test
