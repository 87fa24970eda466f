#include "test/lower/lowered.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "ast/clang/read_c.h"
#include "ast/index.h"
#include "ast/print.h"
#include "ast/update.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/lower_loops.h"
#include "codegen/lower/share_values.h"

namespace floe {
namespace {

constexpr auto kPrelude = R"(
double sqrt(double), fabs(double), fmax(double, double), exp(double);
float fminf(float, float), sqrtf(float), fabsf(float);
int abs(int);
inline __attribute__((always_inline)) long min(long a, long b) { return a < b ? a : b; }
double s, *x, *y;
float *f;
int total, *v, *place;
unsigned char *u;
#define KERNEL(name) void name(int n, double A[][n + !n], double B[][n + !n], double C[][n + !n])
)";

constexpr auto kDriver = R"(
#include <stdio.h>
#include <stdlib.h>
static unsigned long hash;
static void *filled(int count, int size, int kind) {
  void *a = malloc(count * size + !count);
  for (int k = 0; k < count; k++) {
    const int r = rand() % 201 - 100;
    if (kind == 'd') ((double *)a)[k] = r / 7.0;
    if (kind == 'f') ((float *)a)[k] = r / 3.0f;
    if (kind == 'i') ((int *)a)[k] = r % 5 == 0 ? 0 : r % 7 == 0 ? 2147483647 : r;
    if (kind == 'p') ((int *)a)[k] = (r + 100) % count;
    if (kind == 'u') ((unsigned char *)a)[k] = r * 5;
  }
  return a;
}
static void digest(const void *a, int bytes) {
  for (int k = 0; k < bytes; k++) hash = hash * 1000003 + ((const unsigned char *)a)[k];
}
static void release(void *a, int bytes) { digest(a, bytes), free(a); }
static unsigned long run(KERNEL((*kernel)), int n) {
  srand(n), hash = 0, s = 0.1, total = 3;
  void *A = filled(n * n, 8, 'd'), *B = filled(n * n, 8, 'd'), *C = filled(n * n, 8, 'd');
  x = filled(n, 8, 'd'), y = filled(n, 8, 'd'), f = filled(n, 4, 'f');
  v = filled(n, 4, 'i'), place = filled(n, 4, 'p'), u = filled(n, 1, 'u');
  kernel(n, A, B, C);
  release(A, 8 * n * n), release(B, 8 * n * n), release(C, 8 * n * n), release(x, 8 * n), release(y, 8 * n);
  release(f, 4 * n), release(v, 4 * n), release(place, 4 * n), release(u, n);
  digest(&s, sizeof s), digest(&total, sizeof total);
  return hash;
}
int main(void) {
  for (int n = 0; n <= 37; n++)
    if (run(source, n) != run(lowered, n)) return printf("differs at n = %d\n", n), 1;
}
)";

/// The fragment's `long` arithmetic as index expressions, and the flag that the model would set.
Expr as_modelled(const Expr& expr) {
  ExprNode node = *expr;
  if (expr->kind == ExprKind::Call && expr->callee->name == "min")
    return index_min(expr->operands[0], expr->operands[1]);
  if (same_type(node.type, index_type())) node.type = index_type();
  node.is_reorderable = is_store(expr) && to_c(expr->operands[0]) == "total" && as_update(expr);
  return make_expr(std::move(node));
}

/// `for (long i = a; i < b; i += c)`, or the same with `>` and `-=`, `++` or `--`.
Stmt as_range(const Stmt& stmt, const Marks& marks) {
  if (stmt->kind != StmtKind::For || !stmt->init) return stmt;
  const Stmt start = block({stmt->init})->children[0];
  if (!same_type(start->variable->type, index_type())) return stmt;
  const Expr& advance = stmt->value;
  const std::int64_t size = advance->kind == ExprKind::Assign ? unconverted(advance->operands[1])->value : 1;
  const Variable counter = make_variable(start->variable->name, index_type());
  const Stmt loop = range(counter, simplify_index(start->value), simplify_index(stmt->condition->operands[1]),
                          advance->text[0] == '+' ? size : -size,
                          lower::copy_at(stmt->children[0], start->variable, reference(counter)));
  if (!marks.contains(counter->name)) return loop;
  return lower::edited(loop, [&](StmtNode& node) { node.marks = marks.at(counter->name); });
}

Stmt with_unique_names(const Stmt& code) {
  std::map<std::string, int> uses;
  Substitution renamed;
  const Stmt declared = rewrite_stmts(code, [&](const Stmt& part) {
    if (part->kind != StmtKind::Declare) return part;
    const Variable& old = part->variable;
    if (renamed.contains(old)) ADD_FAILURE() << old->name << " is declared twice";
    const int use = uses[old->name]++;
    const Variable unique =
        lower::variable_like(old, old->name + (use ? fmt::format("__{}", use) : ""), old->type);
    renamed[old] = reference(unique);
    return lower::edited(part, [&](StmtNode& node) { node.variable = unique; });
  });
  Substitution copied;
  return lower::copy_of(declared, [&](const Expr& expr) { return substitute(expr, renamed); }, copied);
}

std::string kernel(const std::string& name, const std::string& body) {
  return fmt::format("KERNEL({}) {{\n  (void)A, (void)B, (void)C;\n#pragma scop\n{}\n#pragma endscop\n}}\n",
                     name, body);
}

}  // namespace

Stmt lowered(const std::string& fragment, const Marks& marks) {
  const auto text =
      std::make_shared<const SourceText>(SourceText{"fragment.c", kPrelude + kernel("source", fragment)});
  const Stmt source = read_c(text, {}).regions.front().body;
  const Stmt modelled = map_exprs(source, [](const Expr& expr) { return rewrite(expr, as_modelled); });
  return with_values_shared(
      lower_loops(rewrite_stmts(modelled, [&](const Stmt& stmt) { return as_range(stmt, marks); })));
}

testing::AssertionResult runs_like_source(const std::string& fragment, const Marks& marks) {
  const Stmt code = with_unique_names(lowered(fragment, marks));
  std::set<std::string> printed;
  const std::string output =
      helpers_to_c(code, {}, printed) + kernel("lowered", to_c(code, {.margin = "  "}));
  const std::string stem = fmt::format("{}floe_lower_{}", testing::TempDir(), getpid());
  std::ofstream(stem + ".c") << kPrelude << kernel("source", fragment) << output << kDriver;
  testing::AssertionResult result = testing::AssertionSuccess();
  for (const char* flags : {"-O1 -march=native", "-fsanitize=address,undefined -fno-sanitize-recover=all"}) {
    const std::string command = fmt::format(
        "cc {0} -ffp-contract=off -Wall -Wextra -Werror -Wno-unknown-pragmas {1}.c -o {1} -lm && {1}", flags,
        stem);
    if (result && std::system(command.c_str()) != 0)
      result = testing::AssertionFailure() << flags << "\n" << output;
  }
  std::filesystem::remove(stem);
  std::filesystem::remove(stem + ".c");
  return result;
}

}  // namespace floe
