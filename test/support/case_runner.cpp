#include "test/support/case_runner.h"

#include <cmath>
#include <iterator>
#include <regex>
#include <sstream>

namespace floe::test {
namespace {

Words words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// The pattern's first group, in each line that it matches whole.
Words captures(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  std::istringstream lines(text);
  Words found;
  std::smatch match;
  for (std::string line; std::getline(lines, line);)
    if (std::regex_match(line, match, expression)) found.push_back(match[1]);
  return found;
}

void expect_matches(const Words& patterns, const std::string& text) {
  for (const std::string& pattern : patterns)
    EXPECT_TRUE(std::regex_search(text, std::regex(pattern, std::regex::icase | std::regex::multiline)))
        << pattern << " does not match\n"
        << text;
}

std::string without_comments(const std::string& code) {
  return std::regex_replace(code, std::regex(R"(/\*[\s\S]*?\*/|//.*)"), "");
}

bool agree(const std::string& wanted, const std::string& got, double tolerance) {
  if (wanted == got) return true;
  double a = 0;
  double b = 0;
  if (tolerance == 0 || !(std::istringstream(wanted) >> a) || !(std::istringstream(got) >> b)) return false;
  return std::abs(a - b) <= tolerance * std::max({1.0, std::abs(a), std::abs(b)});
}

void expect_same_values(const Words& wanted, const Words& got, double tolerance) {
  ASSERT_EQ(got.size(), wanted.size());
  for (std::size_t k = 0; k < got.size(); ++k)
    ASSERT_TRUE(agree(wanted[k], got[k], tolerance))
        << "value " << k << " is " << got[k] << ", not " << wanted[k];
}

harness::Command build_command(const std::string& source, const std::string& program) {
  return {{"gcc", "-O1", "-march=native", "-fopenmp", "-ffp-contract=off", "-w",
           "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-DFLOE_TRACE", source, "-o", program,
           "-lm"}};
}

}  // namespace

Words Case::directives(const std::string& key) const {
  const std::string text = read_file(path_);
  return captures(text.substr(0, text.find("*/")), "[ *]*" + key + R"(: *(.*?)\s*)");
}

std::string Case::directive(const std::string& key, const std::string& otherwise) const {
  const Words values = directives(key);
  return values.empty() ? otherwise : values.front();
}

Outcome Case::compile_case(const Words& recipe, const std::string& output) const {
  std::string text;
  for (const std::string& line : recipe) text += line + "\n";
  return floe({"compile", path_, folder_.write("recipe.lua", text), "--function", "kernel", "-o", output});
}

void Case::expect_refusal(const Outcome& outcome) const {
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(words_of(outcome.errors), testing::Not(testing::IsEmpty()));
  EXPECT_FALSE(std::filesystem::exists(output_));
  expect_matches(directives("says"), outcome.errors);
}

void Case::expect_transformed_path(const std::string& trace) const {
  const Words paths = captures(trace, "floe: kernel: (.*)");
  const std::size_t call = std::stoul(directive("transformed", std::to_string(paths.size())));
  ASSERT_TRUE(call >= 1 && call <= paths.size()) << trace;
  EXPECT_EQ(paths[call - 1], "transformed");
}

void Case::expect_same_output() const {
  const std::string original = folder_.path("original");
  const std::string transformed = folder_.path("transformed");
  ASSERT_THAT(folder_.run_together({build_command(path_, original), build_command(output_, transformed)}),
              testing::Each(ExitsWith(0)));
  const Outcome wanted = run({original});
  ASSERT_THAT(wanted, ExitsWith(0));
  ASSERT_THAT(words_of(wanted.output), testing::Not(testing::IsEmpty()));
  for (const char* threads : {"1", "3"}) {
    const Outcome got = run({transformed}, {{"OMP_NUM_THREADS", threads}});
    ASSERT_THAT(got, ExitsWith(0));
    expect_same_values(words_of(wanted.output), words_of(got.output), std::stod(directive("within", "0")));
    if (directive("expect") == "same") expect_transformed_path(got.errors);
  }
}

void Case::expect_changed_code() const {
  const std::string plain = folder_.path("plain.c");
  ASSERT_THAT(compile_case({}, plain), ExitsWith(0));
  EXPECT_NE(words_of(without_comments(read_file(plain))), words_of(without_comments(read_file(output_))));
}

void Case::run_case() {
  const std::string expected = directive("expect");
  ASSERT_THAT(expected, testing::AnyOf("same", "refused", "same-or-refused"));
  ASSERT_THAT(directives("recipe"), testing::Not(testing::IsEmpty()));
  const Outcome outcome = compile_case(directives("recipe"), output_);
  if (expected == "refused" || (expected != "same" && !outcome.failure.empty()))
    return expect_refusal(outcome);
  ASSERT_THAT(outcome, ExitsWith(0));
  expect_matches(directives("emits"), without_comments(read_file(output_)));
  expect_same_output();
  if (expected == "same") expect_changed_code();
}

}  // namespace floe::test
