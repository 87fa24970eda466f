// Whatever Floe accepts of a random recipe on a random nest must run like the source.
// FLOE_PROPERTY_CASES and FLOE_PROPERTY_SEED choose the run; case k has the seed FLOE_PROPERTY_SEED + k.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <sstream>

#include "ast/diagnostic.h"
#include "test/property/random_stencil.h"
#include "test/property/run_cases.h"

namespace floe::property {
namespace {

constexpr int kBatchSize = 50;

std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);
  return text ? std::stoull(text) : fallback;
}

class Tally {
 public:
  /// Counts the commands in a recipe's log, where a refused one is a comment.
  void add(const std::string& log) {
    std::istringstream lines(log);
    for (std::string line; std::getline(lines, line);) {
      const bool is_refused = line.starts_with("-- ");
      const std::string command = line.substr(is_refused ? 3 : 0);
      Counts& counts = counts_[command.substr(0, command.find('('))];
      ++(is_refused ? counts.refused : counts.accepted);
    }
  }

  void print() const {
    fmt::print("{:<16}{:>9}{:>9}\n", "command", "accepted", "refused");
    for (const auto& [command, counts] : counts_)
      fmt::print("{:<16}{:>9}{:>9}\n", command, counts.accepted, counts.refused);
  }

  /// One in twenty at least, or the test would say little about that command.
  void expect_accepted_often(std::initializer_list<const char*> commands) {
    for (const char* command : commands)
      EXPECT_GT(19 * counts_[command].accepted, counts_[command].refused)
          << command << " is hardly ever accepted";
  }

 private:
  struct Counts {
    int accepted = 0;
    int refused = 0;
  };
  std::map<std::string, Counts> counts_;
};

/// While it lives, a crash in Floe first prints the case that caused it.
class CrashNote {
 public:
  explicit CrashNote(std::string text) {
    text_ = std::move(text);
    handle_with(print_and_die);
  }
  CrashNote(const CrashNote&) = delete;
  CrashNote& operator=(const CrashNote&) = delete;
  ~CrashNote() { handle_with(SIG_DFL); }

 private:
  static void handle_with(void (*handler)(int)) {
    for (const int number : {SIGSEGV, SIGABRT, SIGFPE}) std::signal(number, handler);
  }

  static void print_and_die(int number) {
    std::ignore = write(STDERR_FILENO, text_.data(), text_.size());
    handle_with(SIG_DFL);
    std::raise(number);
  }

  static inline std::string text_;
};

Case random_case(std::uint64_t seed, bool is_stencil, bool is_cuda) {
  static const auto kRecipe = read_source_text(FLOE_SOURCE_DIR "/test/property/random_recipe.lua");
  Dice dice(seed);
  const Nest nest = is_stencil ? random_stencil(dice) : random_nest(dice);
  const CrashNote note(fmt::format("seed {}: Floe crashed\n{}", seed, nest.source()));
  Case result = transform(nest,
                          fmt::format("math.randomseed({}) is_exact = {} is_stencil = {} is_cuda = {} {}",
                                      seed, nest.is_exact, is_stencil, is_cuda, kRecipe->bytes),
                          is_stencil && seed % 2 == 1 ? "avx512" : "avx2");
  // What a GPU cannot take shows only when its code is written.
  for (const char* limit :
       {"to copy to the GPU", "cannot be moved to a GPU", "each thread would need", "no constant"}) {
    if (!is_cuda || !result.failure.contains(limit)) continue;
    result = {nest, nest.source(), "", result.log + "-- code(): " + result.failure};
  }
  for (const char* symptom : {"isl failed", "internal error"})
    if (result.log.contains(symptom)) result.failure = std::string("a refusal says ") + symptom;
  return result;
}

/// Most batches are built the quickest way. Some look for stray accesses, and some for the warnings that only
/// an optimiser gives, in the code for this processor.
std::vector<std::string> flags_for(std::uint64_t batch) {
  if (batch % 6 == 1) return {"-O0", "-fsanitize=address"};
  if (batch % 6 == 2) return {"-O1", "-march=native"};
  return {"-O0"};
}

Tally run_random_cases(std::uint64_t count, bool is_stencil, bool is_cuda = false) {
  const std::uint64_t first = setting("FLOE_PROPERTY_SEED", 0);
  Tally tally;
  for (std::uint64_t seed = first; seed < first + count;) {
    const std::uint64_t start = seed;
    const std::uint64_t batch = start / kBatchSize;
    std::vector<Case> cases;
    for (; seed < first + count && seed / kBatchSize == batch; ++seed)
      cases.push_back(random_case(seed, is_stencil, is_cuda));
    run_cases(cases, flags_for(is_cuda ? 0 : batch + (is_stencil ? 1 : 0)));
    for (std::size_t k = 0; k < cases.size(); ++k) {
      tally.add(cases[k].log);
      if (!cases[k].failure.empty()) ADD_FAILURE() << "seed " << start + k << ": " << cases[k].report();
    }
  }
  tally.print();
  return tally;
}

TEST(RandomRecipes, RunLikeTheSource) {
  const std::uint64_t count = setting("FLOE_PROPERTY_CASES", 150);
  Tally tally = run_random_cases(count, false);
  if (count < 150) return;
  tally.expect_accepted_often(
      {"permute",    "tile",           "shift",  "skew",     "reverse", "scale",       "fuse",
       "distribute", "peel",           "split",  "remap",    "unroll",  "vectorize",   "parallel",
       "datacopy",   "scalar_replace", "expand", "prefetch", "assume",  "reassociate", "pipeline"});
}

TEST(RandomStencils, RunLikeTheSource) {
  const std::uint64_t count = setting("FLOE_PROPERTY_CASES", 50);
  Tally tally = run_random_cases(count, true);
  if (count < 50) return;
  tally.expect_accepted_often({"time_tile", "partial_sums", "split_boundary", "pad", "compute_at",
                               "register_tile", "stream", "align", "pipeline"});
}

TEST(RandomGpuMappings, RunLikeTheSource) {
  const std::uint64_t count = setting("FLOE_PROPERTY_CASES", 30);
  Tally tally = run_random_cases(count, false, true);
  if (count >= 30) tally.expect_accepted_often({"cudaize", "copy_to_shared", "copy_to_registers"});
}

TEST(RandomGpuStencils, RunLikeTheSource) { run_random_cases(setting("FLOE_PROPERTY_CASES", 4), true, true); }

}  // namespace
}  // namespace floe::property
