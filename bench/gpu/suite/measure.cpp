// Checks and times the versions of one problem at one size, and prints a row for each.
//
//   measure BUILD PROBLEM check|time|both SIZE UNIT BYTES_EACH REFERENCE VERSION...
//
// Only a child process touches CUDA. It ends at the first failure, and a new one takes the next version.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <span>
#include <stdexcept>
#include <system_error>

#include "data.h"
#include "row.h"

suite_clock suite_device_clock;

namespace suite {
namespace {

constexpr unsigned kSecondsForOneVersion = 60;

struct Case {
  std::string build;
  Row row;  // What all versions share.
  bool is_timed;
  std::string reference;
  std::vector<std::string> versions;
};

/// In memory that the child shares with its parent.
struct Outcome {
  bool has_passed;
  suite_clock clock;
  char errors[400];
};

int checked(int status, const char* action) {
  if (status < 0) throw std::system_error(errno, std::generic_category(), action);
  return status;
}

std::span<Outcome> shared_outcomes(size_t count) {
  void* memory =
      mmap(nullptr, count * sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  checked(memory == MAP_FAILED ? -1 : 0, "mmap");
  return {static_cast<Outcome*>(memory), count};
}

template <typename Function>
Function* load(const Case& own, const std::string& library, const std::string& name) {
  const std::string path = own.build + "/" + library + ".so";
  if (access(path.c_str(), F_OK) != 0) throw std::runtime_error("not built");
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = handle ? dlsym(handle, name.c_str()) : nullptr;
  if (!function) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(function);
}

bool is_peer(const std::string& version) { return version.starts_with("peers/"); }
std::string name_of(const std::string& version) { return version.substr(version.find('/') + 1); }

Run* entry_of(const Case& own, const std::string& version) {
  if (void* linked = dlsym(RTLD_DEFAULT, version.c_str()))
    return reinterpret_cast<Run*>(linked);  // See emulator.mk.
  return is_peer(version) ? load<Run>(own, "peers", "peer_" + name_of(version))
                          : load<Run>(own, version, "suite_run");
}

/// Keeps the start of standard error, and ends the child before the original loops stand in for the device.
ssize_t watch_errors(void* cookie, const char* bytes, size_t count) {
  auto& errors = static_cast<Outcome*>(cookie)->errors;
  const std::string text(bytes, count);
  if (!text.ends_with(": transformed\n"))
    std::strncat(errors, text.c_str(), sizeof errors - 1 - std::strlen(errors));
  if (text.find(": original (") != std::string::npos) _exit(1);
  return static_cast<ssize_t>(count);
}

void run_on_device(Run* run, const Data& data, bool is_timing) {
  suite_device_clock.is_timing = is_timing;
  suite_device_clock.offloads = 0;
  suite_device_clock.seconds = 0;
  run(data.call());
  if (suite_device_clock.offloads == 0) throw std::runtime_error("nothing ran on the device");
}

void try_version(const Case& own, const std::string& version, Data& data) {
  Run* run = entry_of(own, version);
  if (own.row.is_checked) {
    data.reset_results();
    run_on_device(run, data, false);
    if (const std::string difference = data.difference(); !difference.empty())
      throw std::runtime_error("wrong result: " + difference);
  }
  if (own.is_timed) run_on_device(run, data, true);
}

[[noreturn]] void be_child(const Case& own, Data& data, std::span<Outcome> outcomes, size_t first) {
  dup2(STDERR_FILENO, STDOUT_FILENO);
  try {
    for (size_t k = first; k < outcomes.size(); k++) {
      stderr = fopencookie(&outcomes[k], "w", {nullptr, watch_errors, nullptr, nullptr});
      setvbuf(stderr, nullptr, _IOLBF, BUFSIZ);
      alarm(kSecondsForOneVersion);
      try_version(own, own.versions[k], data);
      outcomes[k].clock = suite_device_clock;
      outcomes[k].has_passed = true;
    }
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
  }
  _exit(0);
}

std::string failure_of(const Outcome& outcome, int status) {
  std::string text = outcome.errors;
  if (WIFSIGNALED(status)) text += WTERMSIG(status) == SIGALRM ? "out of time" : strsignal(WTERMSIG(status));
  if (text.ends_with('\n')) text.pop_back();
  return text.empty() ? "ended early" : text;
}

void print_row(const Case& own, size_t k, const Outcome& outcome, int status) {
  Row row = own.row;
  row.version = name_of(own.versions[k]);
  row.is_peer = is_peer(own.versions[k]);
  row.seconds = outcome.clock.seconds;
  row.device = outcome.clock.device;
  if (!outcome.has_passed) row.failure = failure_of(outcome, status);
  std::cout << row << std::flush;
}

void try_versions(const Case& own, Data& data) {
  const std::span<Outcome> outcomes = shared_outcomes(own.versions.size());
  for (size_t next = 0; next < outcomes.size();) {
    const pid_t child = checked(fork(), "fork");
    if (child == 0) be_child(own, data, outcomes, next);
    int status = 0;
    checked(waitpid(child, &status, 0), "waitpid");
    do print_row(own, next, outcomes[next], status);
    while (outcomes[next++].has_passed && next < outcomes.size());
  }
}

/// The turn lasts until this process ends.
void await_turn_on_device(const Case& own) {
  checked(flock(checked(open(own.build.c_str(), O_RDONLY), "open"), LOCK_EX), "flock");
}

void measure(Case own) {
  Data data(own.row.size, load<Describe>(own, own.reference, "suite_describe"));
  own.row.work = data.work();
  if (own.row.is_checked) data.expect_results_of(load<Run>(own, own.reference, "suite_run"));
  await_turn_on_device(own);
  const auto start = std::chrono::steady_clock::now();
  try_versions(own, data);
  const std::chrono::duration<double> turn = std::chrono::steady_clock::now() - start;
  std::fprintf(stderr, "%s at %s: %.1f s\n", own.row.problem.c_str(), own.row.size.c_str(), turn.count());
}

Case case_from(const std::vector<std::string>& words) {
  if (words.size() < 8) throw std::runtime_error("too few arguments");
  Row row;
  row.problem = words[1];
  row.is_checked = words[2] != "time";
  row.size = words[3];
  row.unit = words[4];
  row.bytes_each = std::stoi(words[5]);
  return {words[0], row, words[2] != "check", words[6], {words.begin() + 7, words.end()}};
}

}  // namespace
}  // namespace suite

int main(int count, char** words) try {
  setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
  suite::measure(suite::case_from({words + 1, words + count}));
} catch (const std::exception& failure) {
  std::cerr << "measure: " << failure.what() << '\n';
  return 1;
}
