#include "test/support/compiled.h"

#include <regex>
#include <sstream>

#include "harness/harness.h"
#include "recipes/program.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::Field;
using testing::HasSubstr;

MATCHER(PassesCheck, "computes what the source computes") {
  const CheckReport report = check(*arg.program, {.threads = {3}});
  *result_listener << to_text(report);
  return report.passed();
}

MATCHER(ChangesTheCode, "changes the code") { return arg.code != arg.program->source.text->bytes; }

}  // namespace

std::ostream& operator<<(std::ostream& out, const Compiled& compiled) {
  return out << '\n' << compiled.printed << compiled.refusal << compiled.code;
}

Compiled compile(const std::string& source, const std::string& recipe, const Settings& settings) {
  std::ostringstream printed;
  Compiled compiled;
  try {
    auto program = std::make_shared<Program>(
        load_program({.source = std::make_shared<SourceText>(SourceText{"kernel.c", source}),
                      .recipe = std::make_shared<SourceText>(SourceText{"recipe.lua", recipe}),
                      .read = {.function = settings.function},
                      .settings = settings.params,
                      .cpu = settings.cpu,
                      .recipe_output = &printed}));
    const std::vector<RegionText> regions = generate_regions(*program);
    compiled.code = splice_regions(program->source, regions) + cuda_file(regions);
    compiled.program = std::move(program);
  } catch (const Refusal& refusal) {
    compiled.refusal = refusal.render();
  }
  compiled.printed = printed.str();
  return compiled;
}

std::ptrdiff_t count_of(const Compiled& compiled, const std::string& pattern) {
  const std::regex expression(pattern);
  return std::distance(std::sregex_iterator(compiled.code.begin(), compiled.code.end(), expression), {});
}

Claim IsAccepted() { return Field("refusal", &Compiled::refusal, ""); }

Claim RunsLikeSource() { return AllOf(IsAccepted(), ChangesTheCode(), PassesCheck()); }

Claim Emits(const std::string& text) { return Field("code", &Compiled::code, HasSubstr(text)); }

Claim Prints(const std::string& text) {
  return AllOf(IsAccepted(), Field("printed", &Compiled::printed, text + "\n"));
}

Claim IsRefusedWith(const Evidence& evidence) {
  std::vector<testing::Matcher<std::string>> parts = {HasSubstr("error: ")};
  for (const std::string& text : evidence) parts.emplace_back(HasSubstr(text));
  return Field("refusal", &Compiled::refusal, testing::AllOfArray(parts));
}

std::string recipe_line(int line) { return "recipe.lua:" + std::to_string(line) + ":"; }

std::string source_line(int line) { return "kernel.c:" + std::to_string(line) + ":"; }

}  // namespace floe::test
