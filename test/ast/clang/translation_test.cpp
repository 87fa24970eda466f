#include "ast/build.h"
#include "test/ast/clang/reading.h"

namespace floe {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

std::string repeated(const std::string& text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

Type parameter_type(const std::string& parameters, const std::string& statements = "") {
  return region_of("void f(" + parameters + ") {" + statements + " for (;;); }")
      .function.parameters.back()
      ->type;
}

TEST(Statements, WhileIsAForAndDoWhileZeroIsItsBlock) {
  const Stmt body = region_of(marked("while (n) do { n--; } while (0);")).body;
  ASSERT_EQ(body->children.at(0)->kind, StmtKind::For);
  EXPECT_EQ(flattened(body->children[0]->children.at(0)), "n--;");
  EXPECT_EQ(region_of(marked("do { if (n) break; k++; } while (0);")).body->children.at(0)->kind,
            StmtKind::DoWhile);
}

TEST(Statements, EachDeclaratorIsADeclaration) {
  EXPECT_EQ(reprinted("int p = 1, *q, r[2] = {p, 3};"), "int p = 1; int *q; int r[2] = {p, 3};");
}

TEST(Statements, AreLocatedAtTheMacroThatMakesThem) {
  const Stmt body = region_of(marked("BUMP(n);", "#define BUMP(v) v += 1")).body;
  EXPECT_EQ(text_at(body->children.at(0)->location), "BUMP(n)");
}

TEST(Expressions, KeepTheirSpellingAndMeaning) {
  EXPECT_EQ(reprinted("x = ((0.1f)) + 0x10u * ('a' + 1e-3) - (double)x;"),
            "x = 0.1f + 0x10u * ('a' + 1e-3) - (double)x;");
  EXPECT_EQ(reprinted("n[a] = SQUARE(n + 1);", "#define SQUARE(v) v * v"), "a[n] = n + 1 * n + 1;");
  EXPECT_EQ(reprinted("n = _Generic(x, double: k, default: 0) + __builtin_choose_expr(0, x, n);"),
            "n = k + n;");
}

TEST(Expressions, ImplicitConversionsAreNodes) {
  const Expr product = expr_of("n * x");
  EXPECT_EQ(product->operands.at(0)->kind, ExprKind::Convert);
  EXPECT_EQ(product->operands.at(1)->kind, ExprKind::Variable);
  EXPECT_EQ(expr_of("x += n")->operands.at(1)->type->name, "double");
}

TEST(Expressions, MembersKeepUnionsAndBitFieldsVisible) {
  const std::string cell =
      "struct cell { union { int whole; float real; }; unsigned flag : 1; struct cell *next; } *c;";
  EXPECT_EQ(reprinted("c->next->whole = c->flag;", cell), "c->next->whole = c->flag;");
  EXPECT_TRUE(expr_of("c->whole", cell)->operands.at(0)->type->is_union);
  EXPECT_EQ(expr_of("c->flag = 1", cell)->operands.at(0)->type->kind, TypeKind::Other);
}

TEST(Expressions, ALongSumIsReadAndAnEndlessOneRefused) {
  EXPECT_EQ(expr_of("x" + repeated(" + x", 1000))->kind, ExprKind::Binary);
  EXPECT_THAT(refusal_of(marked("x" + repeated(" + x", 20000) + ";")),
              HasSubstr("expressions nest more than 2000"));
  EXPECT_THAT(refusal_of(marked(repeated("- ", 200000) + "n;")), HasSubstr("nests too deeply"));
  EXPECT_THAT(refusal_of(marked(repeated("if (n) ", 300) + "n++;")),
              HasSubstr("statements nest more than 200"));
}

TEST(Constants, KeepTheNameOfTheirMacro) {
  const std::string macros =
      "#include <limits.h>\n#include <math.h>\n#define N 10\n#define M N + 1\n#define ID(v) v";
  EXPECT_EQ(reprinted("x = M_PI * ID(N) + INFINITY - INT_MAX; n = M; n = 2 * M;", macros),
            "x = M_PI * N + INFINITY - INT_MAX; n = (M); n = 2 * N + 1;");
  EXPECT_EQ(expr_of("M", macros)->value, 11);
  EXPECT_EQ(reprinted("n = SQUARE(N);", "#define N 3\n#define SQUARE(v) v * v"), "n = N * N;");
}

TEST(Constants, AreNumbersWithText) {
  const Expr sum = expr_of("size + blue", "const int size = 10; enum { red, blue };");
  EXPECT_EQ(to_c(sum), "size + blue");
  EXPECT_EQ(sum->operands.at(0)->value, 10);
  EXPECT_EQ(sum->operands.at(1)->value, 1);
  EXPECT_EQ(expr_of("18446744073709551615u")->kind, ExprKind::Constant);
}

TEST(Constants, DoNotNameVariables) {
  EXPECT_EQ(reprinted("int *t; n = sizeof x + LENGTH;", "#define LENGTH sizeof t"),
            "int *t; n = sizeof(double) + sizeof(int *);");
}

TEST(Constants, LoseANameThatMeansSomethingElseInTheRegion) {
  const std::string before =
      "#define K 1\nenum { n = 5 };\nint g(int v) { return v + K + n; }\n#undef K\n#define K 2";
  EXPECT_EQ(to_c(expr_of("g(k)", before)->callee->body), "v + 1 + 5");
}

TEST(Macros, AreRecordedThroughOtherMacrosAndTypes) {
  const Region region = region_of(marked("for (int i = 0; i < LAST; i++) grid[i][0] = INT_MAX * SCALE;", R"(
    #include <limits.h>
    #define N 8
    #define LAST (N - 1)
    #define WIDTH 5
    #define SCALE 0.5
    #define UNUSED 1
    typedef double row[WIDTH];
    row grid[100];)"));
  std::map<std::string, std::int64_t> macros;
  for (const MacroConstant& macro : region.macros) macros[macro.name] = macro.value;
  EXPECT_EQ(macros, (decltype(macros){{"LAST", 7}, {"N", 8}, {"WIDTH", 5}}));
}

TEST(Types, AnArrayParameterIsAPointerWithAnExtent) {
  const Region region = region_of("void f(int n, int m, double A[restrict n][m]) { for (;;); }");
  const Type type = region.function.parameters.at(2)->type;
  EXPECT_EQ(type->kind, TypeKind::Pointer);
  EXPECT_TRUE(type->is_restrict);
  EXPECT_EQ(type->extent->variable, region.function.parameters[0]);
  EXPECT_EQ(type->element->extent->variable, region.function.parameters[1]);
}

TEST(Types, AnExtentWhoseVariableChangesIsMeasuredInstead) {
  EXPECT_EQ(to_c(parameter_type("int m, double A[][m]", "m--;")->element->extent),
            "(long)(sizeof(A[0]) / sizeof(A[0][0]))");
}

TEST(Types, KeepOnlyTypedefsOfFileScope) {
  EXPECT_EQ(reprinted("real r; size_t s; vector v;", "#include <stddef.h>\ntypedef float real, *vector;"),
            "real r; size_t s; float *v;");
  EXPECT_EQ(
      flattened(region_of("void f(void) { typedef long own;\n#pragma scop\nown v;\n#pragma endscop\n}").body),
      "long v;");
  EXPECT_EQ(expr_of("s", "struct { int v; } s;")->type->name, "__typeof__(s)");
}

TEST(Types, ExoticNumbersAreOther) {
  for (const std::string name : {"long double", "_Complex double", "__int128"}) {
    const Type type = parameter_type(name + " v");
    EXPECT_EQ(type->kind, TypeKind::Other);
    EXPECT_EQ(type->name, name);
  }
  EXPECT_EQ(expr_of("c", "enum colour { red } c;")->type->kind, TypeKind::Integer);
}

TEST(Verbatim, ASwitchTellsWhatItReadsAndWrites) {
  const Expr choice = expr_of("switch (n) { case 1: { int t = k; x = t; break; } default: x = '$'; }");
  EXPECT_THAT(choice->text,
              AllOf(StartsWith("switch ($0)"), HasSubstr("int t = $1;"), HasSubstr("$2 = '$$';")));
  EXPECT_EQ(choice->operands.at(1)->kind, ExprKind::Convert);
  EXPECT_EQ(choice->operands.at(2)->kind, ExprKind::Variable);
  EXPECT_EQ(choice->callee->effects, Effects::None);
}

TEST(Verbatim, EffectsFollowPointersAndCalls) {
  EXPECT_EQ(expr_of("switch (n) { case 1: x = a[0]; }")->callee->effects, Effects::Reads);
  EXPECT_EQ(expr_of("switch (n) { case 1: a[0] = x; }")->callee->effects, Effects::Unknown);
  EXPECT_EQ(expr_of("hook(x)", "double (*hook)(double);")->callee->effects, Effects::Unknown);
  EXPECT_EQ(expr_of("__asm__ volatile(\"\" : \"+r\"(n))")->callee->effects, Effects::Unknown);
}

TEST(Verbatim, IsValidInEveryDialect) {
  EXPECT_THAT(reprinted("__asm__ volatile(\"nop\");"), StartsWith("__asm__ volatile"));
  EXPECT_EQ(reprinted("n = ({ __typeof__(k) t = k; t++; t; });"), "n = ({ int t = k; t++; t; });");
  EXPECT_EQ(reprinted("n = 2 * (k ?: 1);"), "n = 2 * (k ?: 1);");
  EXPECT_EQ(reprinted("x = sqrt(x);", "#include <tgmath.h>"), "x = sqrt((double)x);");
}

TEST(Verbatim, AStoreIntoOneIsPartOfIt) {
  const Expr store = expr_of("__real__ z = x", "_Complex double z;");
  EXPECT_EQ(store->kind, ExprKind::Verbatim);
  EXPECT_EQ(store->operands.at(0)->kind, ExprKind::Variable);
}

TEST(Verbatim, AssertStaysACall) {
  const Expr check = expr_of("assert(a[n] > 0)", "#include <assert.h>");
  EXPECT_EQ(to_c(check), "assert(a[n] > 0)");
  EXPECT_EQ(check->callee->effects, Effects::Stream);
}

TEST(Verbatim, TheMinimumIdiomIsAConditional) {
  const std::string min =
      "#define MIN(a, b) ({ typeof(a) _a = (a); typeof(b) _b = (b); _a < _b ? _a : _b; })";
  EXPECT_EQ(to_c(expr_of("MIN(n, k + 1)", min)), "n < k + 1 ? n : k + 1");
  EXPECT_EQ(expr_of("MIN(n++, k)", min)->kind, ExprKind::Verbatim);
}

TEST(OpenMP, PrivateVariablesAreFreshOnes) {
  const Region region = region_of(marked(R"(
    #pragma omp parallel for private(x) schedule(dynamic, n / 2)
    for (k = 0; k < n; k++) { x = a[k]; a[k] = x * x; })"));
  EXPECT_EQ(flattened(region.body), "for (int k = 0; k < n; k++) double x; x = a[k]; a[k] = x * x;");
  EXPECT_TRUE(region.body->children.at(0)->marks.parallel);
  EXPECT_FALSE(mentions(region.body, region.function.parameters.at(1)));
  EXPECT_FALSE(mentions(region.body, region.function.parameters.at(2)));
}

TEST(OpenMP, LoopsHaveTheirSequentialMeaning) {
  EXPECT_EQ(reprinted("#pragma omp parallel for collapse(2) lastprivate(n) reduction(+ : x)\n"
                      "for (n = 0; n < 4; n++) { for (k = 0; k < 4; k++) x += k; }"),
            "for (n = 0; n < 4; n++) for (int k = 0; k < 4; k++) x += k;");
  EXPECT_EQ(reprinted("#pragma omp parallel firstprivate(x)\n{\n#pragma omp for nowait\n"
                      "for (int i = 0; i < n; i++) {\n#pragma omp atomic\na[0] += x;\n}\n}"),
            "for (int i = 0; i < n; i++) a[0] += x;");
  EXPECT_EQ(reprinted("#pragma omp simd\nfor (k = 0; k < n; k++) a[k] = 0;"),
            "for (k = 0; k < n; k++) a[k] = 0;");
}

TEST(OpenMP, WhatHasNoSequentialMeaningIsRefused) {
  const std::string loop = "\nfor (int i = 0; i < n; i++) x += i;";
  EXPECT_THAT(refusal_of(marked("#pragma omp for" + loop)), StartsWith("[#pragma omp for"));
  EXPECT_THAT(refusal_of(marked("#pragma omp task" + loop)),
              HasSubstr("'omp task' has no sequential meaning"));
  EXPECT_THAT(refusal_of(marked("#pragma omp parallel" + loop)), HasSubstr("every thread"));
  EXPECT_THAT(refusal_of(marked("#pragma omp parallel for firstprivate(x)" + loop)),
              HasSubstr("variable 'x'"));
  EXPECT_THAT(refusal_of(marked("#pragma omp simd linear(k)" + loop)), StartsWith("[linear]"));
  EXPECT_THAT(refusal_of(marked("n = omp_get_thread_num();", "int omp_get_thread_num(void);")),
              StartsWith("[omp_get_thread_num()]"));
}

}  // namespace
}  // namespace floe
