#include "ast/clang/library.h"

#include <iterator>
#include <sstream>

namespace floe::front {
namespace {

using Names = std::set<std::string, std::less<>>;

Names words(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string_view without_builtin_prefix(std::string_view name) {
  constexpr std::string_view kPrefix = "__builtin_";
  return name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : name;
}

}  // namespace

bool is_math_function(std::string_view name) {
  // Each of these also has forms that end in f and l. lgamma is absent because it sets `signgam`.
  static const Names kFamilies = words(
      "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs "
      "fdim floor fma fmax fmin fmod huge_val hypot ilogb j0 j1 jn ldexp llrint llround log log10 log1p log2 "
      "logb lrint lround nearbyint nextafter nexttoward pow remainder rint round roundeven scalbln scalbn "
      "signbit sin sinh sqrt tan tanh tgamma trunc y0 y1 yn cabs cacos cacosh carg casin casinh catan catanh "
      "ccos ccosh cexp cimag clog conj cpow cproj creal csin csinh csqrt ctan ctanh");
  static const Names kSingles = words(
      "abs labs llabs imaxabs fpclassify isfinite isgreater isgreaterequal isinf isinf_sign isless "
      "islessequal islessgreater isnan isnormal isunordered");
  name = without_builtin_prefix(name);
  if (kSingles.contains(name) || kFamilies.contains(name)) return true;
  return (name.ends_with('f') || name.ends_with('l')) && kFamilies.contains(name.substr(0, name.size() - 1));
}

bool is_stream_function(std::string_view name) {
  static const Names kNames = words(
      "printf fprintf dprintf __printf_chk __fprintf_chk puts fputs putchar putc fputc fwrite fflush perror "
      "getchar getc fgetc rand srand random srandom drand48 lrand48 mrand48 srand48 clock omp_get_wtime "
      "abort exit _Exit _exit quick_exit trap unreachable __assert_fail");
  return kNames.contains(without_builtin_prefix(name));
}

bool is_standard_stream(std::string_view name) {
  return name == "stdin" || name == "stdout" || name == "stderr";
}

bool is_thread_query(std::string_view name) {
  static const Names kNames = words(
      "omp_get_thread_num omp_get_num_threads omp_in_parallel omp_get_level omp_get_active_level "
      "omp_get_ancestor_thread_num omp_get_team_size omp_get_team_num omp_get_num_teams omp_get_place_num");
  return kNames.contains(name);
}

bool returns_twice(std::string_view name) {
  static const Names kNames = words("setjmp _setjmp sigsetjmp __sigsetjmp getcontext vfork");
  return kNames.contains(without_builtin_prefix(name));
}

const Names& c_keywords() {
  static const Names kNames = words(
      "alignas alignof asm auto bool break case char const constexpr continue default do double else enum "
      "extern false float for goto if inline int long nullptr register restrict return short signed sizeof "
      "static static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void "
      "volatile while _Alignas _Alignof _Atomic _BitInt _Bool _Complex _Generic _Imaginary _Noreturn "
      "_Static_assert _Thread_local");
  return kNames;
}

}  // namespace floe::front
