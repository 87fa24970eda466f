#include <filesystem>
#include <fstream>

#include "test/ast/clang/reading.h"

namespace floe {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string kLoop = "for (int i = 0; i < n; i++) a[i] = 0;";

std::string function(const std::string& body, const std::string& name = "f") {
  return "void " + name + "(int n, double *a) {\n" + body + "\n}\n";
}

std::string region_text(const std::string& code) { return text_at(region_of(code).location); }

std::string text_before_helpers(const std::string& before) {
  const std::string code = before + function(kLoop);
  return code.substr(0, region_of(code).function.helper_offset);
}

TEST(Regions, RunFromTheFirstLoopToTheLast) {
  const std::string loops = kLoop + " n--; if (n) { while (n) n--; }";
  EXPECT_EQ(region_text(function("do { n++; } while (0); " + loops + " a[0] = 1;")), loops);
}

TEST(Regions, EndWithTheirSemicolon) {
  EXPECT_EQ(region_text(function("do n--; while (n) /* done */ ; n++;")), "do n--; while (n) /* done */ ;");
  EXPECT_EQ(region_text("#define CLEAR(v) v = 0;\n" + function("while (n) CLEAR(n) ;")),
            "while (n) CLEAR(n)");
  EXPECT_EQ(region_text("#define CLEAR(v) v = 0\n" + function("while (n) CLEAR(n);")), "while (n) CLEAR(n);");
}

TEST(Regions, IncludeThePragmasOfTheirFirstLoop) {
  for (const std::string pragma :
       {"#pragma omp parallel for\n", "#pragma GCC ivdep\n", "_Pragma(\"GCC ivdep\") /* Safe. */ ",
        "#pragma unroll 4\n", "_Pragma(\"omp simd\") ", "#ifdef _OPENMP\n#pragma omp parallel for\n#endif\n",
        "#if 0\n#pragma omp simd\n#endif\n"}) {
    EXPECT_EQ(region_text(function("n++;\n" + pragma + kLoop)), pragma + kLoop);
  }
}

TEST(Regions, MayBeMarkedByThePragmaOperator) {
  EXPECT_EQ(region_text(function("n++; _Pragma(\"scop\") n--; _Pragma(\"endscop\") " + kLoop)), "n--;");
}

TEST(Regions, MayBeSeveralAndNested) {
  const std::string scop = "\n#pragma scop\n" + kLoop + "\n#pragma endscop\n";
  const SourceFile file =
      read(function(scop + "while (n--) {" + scop + "}") + function(kLoop, "g") + function(scop, "h"));
  ASSERT_EQ(file.regions.size(), 3U);
  for (const Region& region : file.regions) EXPECT_EQ(text_at(region.location), kLoop);
  EXPECT_EQ(file.regions[2].function.name, "h");
}

TEST(Regions, NeedBalancedPragmasInOneBlock) {
  EXPECT_EQ(refusal_of(function("#pragma scop\n" + kLoop)),
            "[#pragma scop] #pragma scop without #pragma endscop");
  EXPECT_THAT(refusal_of(function(kLoop + "\n#pragma endscop")), StartsWith("[#pragma endscop]"));
  EXPECT_EQ(refusal_of(function("#pragma scop\nwhile (n) { n--;\n#pragma endscop\n}")),
            "[#pragma endscop] #pragma scop and #pragma endscop must be in the same block");
  EXPECT_THAT(refusal_of(marked("")), HasSubstr("no whole statement"));
}

TEST(Regions, AreInTheOnlyFunctionWithLoopsButForMain) {
  EXPECT_EQ(region_of(function(kLoop) + "int main(void) { for (;;); }").function.name, "f");
  const std::string two = function(kLoop) + function(kLoop, "smooth");
  EXPECT_EQ(refusal_of(two), "[] several functions of kernel.c have loops: f, smooth");
  EXPECT_EQ(read(two, {.function = "smooth"}).regions.at(0).function.name, "smooth");
  EXPECT_EQ(refusal_of(function("n++;"), {.function = "f"}), "[f] 'f' has no loop");
  EXPECT_EQ(refusal_of(""), "[] kernel.c has no function with a loop");
}

TEST(Regions, AMisspeltFunctionGetsTheNearestName) {
  try {
    read(function(kLoop, "smooth"), {.function = "smoth"});
    FAIL();
  } catch (const Refusal& refusal) {
    EXPECT_THAT(refusal.help, HasSubstr("smooth"));
  }
}

TEST(Regions, MayUseMacrosButNotShareOneWithOtherCode) {
  EXPECT_EQ(region_text("#define EACH(i) for (int i = 0; i < n; i++)\n" + function("EACH(j) a[j] = 0;")),
            "EACH(j) a[j] = 0;");
  EXPECT_THAT(refusal_of("#define ALL n++; " + kLoop + "\n" + function("ALL")),
              StartsWith("[ALL] this macro"));
  EXPECT_THAT(refusal_of("#define DEFINE(g) void g(int n, int *a) { " + kLoop + " }\nDEFINE(f)"),
              StartsWith("[DEFINE(f)] this macro"));
}

TEST(Regions, HoldOnlyWholeConditionalsAndNoDefinitions) {
  EXPECT_EQ(reprinted("n++;\n#if 0\nn--;\n#else\nk--;\n#endif\nk++;"), "n++; k--; k++;");
  EXPECT_THAT(refusal_of(marked("n++;\n#if 1\nk++;\n#endif")),
              StartsWith("[#if 1] the region holds only part"));
  EXPECT_THAT(refusal_of(marked("n++;\n#define K 2\nk++;")),
              StartsWith("[#define K 2] the region cannot hold"));
}

TEST(Regions, RefuseJumpsOutAndDeclarationsThatCannotBeRepeated) {
  EXPECT_EQ(refusal_of(marked("if (n) return;")), "[return] the region cannot hold a return");
  EXPECT_EQ(refusal_of(marked("again: n++;")), "[again] the region cannot hold a label");
  EXPECT_THAT(refusal_of(function("while (n) {\n#pragma scop\nif (--n) break;\n#pragma endscop\n}")),
              StartsWith("[break]"));
  EXPECT_THAT(refusal_of(marked("while (n--) switch (k) { case 1: continue; }")), StartsWith("[continue]"));
  EXPECT_THAT(refusal_of(marked("static int calls; calls++;")), StartsWith("[calls]"));
  EXPECT_THAT(refusal_of(marked("typedef int number;")), StartsWith("[number]"));
  EXPECT_THAT(refusal_of(marked("int v __attribute__((cleanup(drop)));", "void drop(int *);")),
              StartsWith("[v]"));
  EXPECT_THAT(refusal_of(marked("setjmp(back);", "#include <setjmp.h>\njmp_buf back;")), HasSubstr("twice"));
}

TEST(Helpers, GoBeforeTheFunctionsCommentAndAttributes) {
  EXPECT_EQ(text_before_helpers("int g; // g\n// Clears.\n__attribute__((hot))\nstatic "), "int g; // g\n");
  EXPECT_EQ(text_before_helpers("// Licence.\n\n/* Clears. */\n"), "// Licence.\n\n");
  EXPECT_EQ(text_before_helpers("#define API\nAPI\n"), "#define API\n");
  EXPECT_EQ(text_before_helpers("int g;\n#ifdef _OPENMP\n#pragma omp declare simd\n#endif\n"), "int g;\n");
  EXPECT_EQ(text_before_helpers("\xEF\xBB\xBF"), "\xEF\xBB\xBF");
}

TEST(Parsing, TakesOldStyleCUnderAnOlderStandard) {
  const std::string old = "double sqrt();\nf(n, a) double *a; { while (n--) a[n] = sqrt(a[n]) + g(); }";
  const std::string modern =
      "double sqrt(double); int g();" + function("while (n--) a[n] = sqrt(a[n]) + g();");
  EXPECT_EQ(flattened(read(old, {.compiler_flags = {"-std=gnu17"}}).regions.at(0).body),
            flattened(region_of(modern).body));
}

TEST(Parsing, KeepsOffsetsExactWhateverTheBytesAndThePath) {
  const std::string code = "\xEF\xBB\xBF// größe\r\nvoid f(int n, double *a) {\r\n\t" + kLoop + "\r\n}\r\n";
  for (const std::string path : {"-o x.cpp", "no such/földer/@k", "-", ""}) {
    EXPECT_EQ(text_at(read(code, {}, path).regions.at(0).location), kLoop);
  }
}

TEST(Parsing, DefinesOpenMP) { EXPECT_EQ(reprinted("#ifdef _OPENMP\nn++;\n#endif"), "n++;"); }

TEST(Parsing, ReportsTheFirstErrorAndPrintsNothing) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(refusal_of(function("while (n) missing++; other++;")),
            "[missing] use of undeclared identifier 'missing'");
  EXPECT_THAT(refusal_of(function(kLoop), {.compiler_flags = {"-std=c77"}}), HasSubstr("c77"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(Names, ThoseThatTheRegionUsesAreReserved) {
  const SourceFile file =
      read(marked("for (int i = 0; i < n; i++) a[i] = (real)g(LIMIT);",
                  "typedef float real; enum { most };\n#define LIMIT most\nint g(int), floe_min;"));
  EXPECT_THAT(file.reserved_names,
              testing::IsSupersetOf({"n", "a", "real", "g", "LIMIT", "most", "asm", "for"}));
  EXPECT_THAT(file.reserved_names, Not(Contains("i")));
  EXPECT_THAT(file.helper_like_names, ElementsAre("floe_min"));
}

class Project : public testing::Test {
 protected:
  Project() {
    std::string pattern = testing::TempDir() + "floe project XXXXXX";
    root = fs::canonical(mkdtemp(pattern.data()));
  }
  ~Project() override { fs::remove_all(root); }

  void write(const std::string& path, const std::string& text) const {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }

  SourceFile read_source(const std::string& code, const ReadOptions& options = {}) const {
    return read(code, options, root / "src/kernel.c");
  }

  fs::path root;
};

TEST_F(Project, FlagsComeFromTheBuildFolder) {
  write("include/size.h", "#define SIZE (2 * HALF)");
  write("build/compile_commands.json", R"([{"directory": ")" + (root / "build").string() + R"(",
      "file": "../src/kernel.c", "command": "gcc -I ../include -DHALF=4 -fgcc-only -std=c99 -c ../src/kernel.c"}])");
  const SourceFile file =
      read_source(marked("n = SIZE;", "#include <size.h>"), {.build_folder = root / "build"});
  EXPECT_THAT(file.compiler_flags, ElementsAre("-I" + (root / "include").string(), "-DHALF=4", "-std=c99"));
  EXPECT_EQ(file.regions.at(0).body->children.at(0)->value->operands.at(1)->value, 8);
  EXPECT_THAT(refusal_of("", {.build_folder = root / "build"}), HasSubstr("has no command for kernel.c"));
}

TEST_F(Project, AHeaderBesideTheFileComesBeforeTheIncludePath) {
  write("src/size.h", "#define SIZE 1");
  write("include/size.h", "#define SIZE 2");
  const SourceFile file = read_source(marked("n = SIZE;", "#include \"size.h\""),
                                      {.compiler_flags = {"-I" + (root / "include").string()}});
  EXPECT_EQ(file.regions.at(0).macros.at(0).value, 1);
}

TEST_F(Project, AnErrorInAHeaderIsLocatedThere) {
  write("src/broken.h", "\nint g = ;");
  try {
    read_source("#include \"broken.h\"");
    FAIL();
  } catch (const Refusal& refusal) {
    EXPECT_THAT(refusal.render(), AllOf(HasSubstr("broken.h:2"), HasSubstr("kernel.c:1")));
  }
}

}  // namespace
}  // namespace floe
