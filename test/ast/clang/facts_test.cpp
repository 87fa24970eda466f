#include "test/ast/clang/reading.h"

namespace floe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::string kHeaders = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n";

Effects effects_of(const std::string& call, const std::string& before = "") {
  return expr_of(call, kHeaders + before)->callee->effects;
}

std::string body_of(const std::string& call, const std::string& before) {
  const Expr body = expr_of(call, before)->callee->body;
  return body ? to_c(body) : "none";
}

/// A loop over `i` that writes `t`, between two pieces of code.
Region loop_between(const std::string& before, const std::string& after) {
  return region_of("void use(...), *a; void f(void) { int i, n = 100; double t;" + before +
                   "\n#pragma scop\nfor (i = 0; i < n; i++) t = i;\n#pragma endscop\n" + after + "}");
}

std::set<std::string> live(const std::string& before, const std::string& after) {
  return names_of(loop_between(before, after).live_after);
}

TEST(Effects, OfTheLibraryAreKnownByName) {
  EXPECT_EQ(effects_of("powf(x, 2)"), Effects::None);
  EXPECT_TRUE(expr_of("sqrt(x)", "double sqrt(double);")->callee->is_library);
  EXPECT_EQ(effects_of("lgamma(x)"), Effects::Unknown);
  EXPECT_EQ(effects_of("frexp(x, &n)"), Effects::Unknown);
  EXPECT_EQ(effects_of("rand()"), Effects::Stream);
  EXPECT_EQ(effects_of("printf(\"%d\", n)"), Effects::Stream);
  EXPECT_EQ(effects_of("printf(\"%n\", &n)"), Effects::Unknown);
  EXPECT_EQ(expr_of("sin(x)", "int calls; static double sin(double v) { return calls++; }")->callee->effects,
            Effects::Unknown);
}

TEST(Effects, OfAFunctionFollowFromItsBody) {
  EXPECT_EQ(
      effects_of("g(n)", "const int w[] = {1, 2}; int g(int v) { int t[1]; t[0] = w[v]; return abs(t[0]); }"),
      Effects::None);
  EXPECT_EQ(effects_of("g(a)", "double g(double *p) { return *p; }"), Effects::Reads);
  EXPECT_EQ(effects_of("g()", "int s; int g(void) { return s; }"), Effects::Reads);
  EXPECT_EQ(effects_of("g(n)", "void g(int v) { fprintf(stderr, \"%d\", v); }"), Effects::Stream);
  EXPECT_EQ(effects_of("g()", "int s; void g(void) { printf(\"%d\", s); }"), Effects::Unknown);
  EXPECT_EQ(effects_of("g()", "int g(void) { static int s; return s++; }"), Effects::Unknown);
  EXPECT_EQ(effects_of("g()", "__attribute__((weak)) int g(void) { return 0; }"), Effects::Unknown);
}

TEST(Effects, AreFoundThroughRecursion) {
  EXPECT_EQ(effects_of("g(n)", "int g(int v) { return v ? v * g(v - 1) : 1; }"), Effects::None);
  EXPECT_EQ(
      effects_of("h(n)", "int s, g(int); int h(int v) { return g(v); } int g(int v) { return h(v) + s++; }"),
      Effects::Unknown);
}

TEST(Effects, AttributesAreHonoured) {
  EXPECT_EQ(effects_of("g()", "__attribute__((const)) int g(void);"), Effects::None);
  EXPECT_EQ(effects_of("g()", "__attribute__((pure)) int g(void);"), Effects::Reads);
}

TEST(Bodies, FoldBranchesAndLocals) {
  EXPECT_EQ(body_of("clamp(n, k)",
                    "int clamp(int v, int n) { const int last = n - 1;"
                    "if (v < 0) return 0; else if (v > last) { return last; } return v; }"),
            body_of("clamp(n, k)", "int clamp(int v, int n) { return v < 0 ? 0 : v > n - 1 ? n - 1 : v; }"));
  EXPECT_EQ(body_of("g(x)", "int g(double v) { float t = v; return t * 2; }"), "(int)((float)v * 2)");
}

TEST(Bodies, AreOfferedOnlyWhereTheyMeanTheSameInTheRegion) {
  EXPECT_EQ(body_of("g(n)", "int g(int v) { v++; return v; }"), "none");
  EXPECT_EQ(body_of("g(n)", "int s; int g(int v) { return v + s; }"), "none");
  EXPECT_EQ(body_of("g(n)", "const double x = 2; double g(int v) { return v * x; }"), "none");
}

TEST(Liveness, AValueIsLiveOnlyIfItMayBeRead) {
  EXPECT_THAT(live("", ""), IsEmpty());
  EXPECT_THAT(live("", "use(i, t);"), ElementsAre("i", "t"));
  EXPECT_THAT(live("", "for (i = 0; i < 4; i++) { t = i; use(t); }"), IsEmpty());
  EXPECT_THAT(live("", "if (a) t = 0; use(t);"), ElementsAre("t"));
  EXPECT_THAT(live("use(&t);", ""), ElementsAre("t"));
  EXPECT_THAT(live("", "double (*rows)[i];"), ElementsAre("i"));
}

TEST(Liveness, FollowsLoopsAndJumps) {
  EXPECT_THAT(live("while (a) { use(t);", "}"), ElementsAre("n", "t"));
  EXPECT_THAT(live("while (a) {", "if (a) break; t = 0; } use(t);"), ElementsAre("n", "t"));
  EXPECT_THAT(live("", "if (a) goto out; t = 0; out: use(t);"), ElementsAre("t"));
  EXPECT_THAT(live("again: use(t);", "goto again;"), ElementsAre("i", "n", "t"));
}

TEST(Liveness, ADeclarationThatLaterCodeNamesIsReported) {
  const Region region = region_of("void f(void) { for (;;); int p = 1, q = 2; for (;;); p = 3; }");
  EXPECT_THAT(names_of(region.named_after), ElementsAre("p"));
  EXPECT_THAT(region.live_after, IsEmpty());
}

TEST(Entry, AConstantIsKnownUnlessItMayHaveChanged) {
  EXPECT_EQ(loop_between("", "n++;").known_on_entry.at(0).second, 100);
  EXPECT_THAT(loop_between("if (a) n++;", "").known_on_entry, IsEmpty());
  EXPECT_THAT(loop_between("while (a) {", "n++; }").known_on_entry, IsEmpty());
  EXPECT_THAT(loop_between("use(&n);", "").known_on_entry, IsEmpty());
}

TEST(Addresses, IndexingAnArrayDoesNotExposeIt) {
  const auto is_addressed = [](const std::string& before) {
    return root_variable(expr_of("t[0][0]", before))->is_addressed;
  };
  EXPECT_FALSE(is_addressed("static int t[2][2]; int g(void) { return t[1][1]; }"));
  EXPECT_TRUE(is_addressed("static int t[2][2]; int *g(void) { return t[1]; }"));
  EXPECT_TRUE(is_addressed("int t[2][2];"));
}

}  // namespace
}  // namespace floe
