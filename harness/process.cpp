#include "harness/process.h"

#include <fmt/format.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <unistd.h>

#include <fstream>

#include "ast/diagnostic.h"

namespace floe::harness {
namespace {

struct Child {
  llvm::sys::ProcessInfo process;
  std::string output_path;
  std::string errors_path;
  int time_limit = 0;
};

std::vector<std::string> environment_with(const std::map<std::string, std::string>& settings) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!settings.contains(llvm::StringRef(*entry).split('=').first.str())) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : settings) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

Child start(const Command& command, const std::string& output_path, const std::string& errors_path) {
  const std::string& name = command.arguments.front();
  const auto program = llvm::sys::findProgramByName(name);
  if (!program) throw Refusal(fmt::format("cannot find the program `{}`", name));

  const auto environment = environment_with(command.environment);
  const std::vector<llvm::StringRef> argument_views(command.arguments.begin(), command.arguments.end());
  const std::vector<llvm::StringRef> environment_views(environment.begin(), environment.end());
  // LLVM does not truncate the files that it redirects to, and reads an empty path as the null device.
  std::filesystem::remove(output_path);
  std::filesystem::remove(errors_path);
  std::string error;
  bool has_failed = false;
  const auto process = llvm::sys::ExecuteNoWait(
      *program, argument_views, environment_views,
      {llvm::StringRef(), llvm::StringRef(output_path), llvm::StringRef(errors_path)}, 0, &error,
      &has_failed);
  if (has_failed || process.Pid == 0) throw Refusal(fmt::format("cannot run `{}`: {}", name, error));
  return {process, output_path, errors_path, command.time_limit};
}

Outcome finish(const Child& child) {
  std::string error;
  const auto limit = child.time_limit > 0 ? std::optional<unsigned>(child.time_limit) : std::nullopt;
  const int status = llvm::sys::Wait(child.process, limit, &error).ReturnCode;
  Outcome outcome{.failure = {},
                  .timed_out = llvm::StringRef(error).starts_with("Child timed out"),
                  .output = read_source_text(child.output_path)->bytes,
                  .errors = read_source_text(child.errors_path)->bytes};
  if (outcome.timed_out) {
    outcome.failure = fmt::format("did not finish in {} s", child.time_limit);
  } else if (status < 0) {
    outcome.failure = fmt::format("crashed ({})", error);
  } else if (status > 0) {
    outcome.failure = fmt::format("exited with status {}", status);
  }
  return outcome;
}

}  // namespace

Workspace::Workspace(const std::string& keep_folder) : is_temporary_(keep_folder.empty()) {
  llvm::SmallString<128> folder(keep_folder);
  const std::error_code error = is_temporary_ ? llvm::sys::fs::createUniqueDirectory("floe", folder)
                                              : llvm::sys::fs::create_directories(folder);
  if (error) {
    throw Refusal(fmt::format("cannot create {}: {}", is_temporary_ ? "a temporary folder" : keep_folder,
                              error.message()));
  }
  folder_ = std::filesystem::absolute(folder.c_str());
}

Workspace::~Workspace() {
  std::error_code ignored;
  if (is_temporary_) std::filesystem::remove_all(folder_, ignored);
}

std::string Workspace::write(const std::string& name, const std::string& text) const {
  std::ofstream file(path(name), std::ios::binary);
  if (!(file << text << std::flush)) throw Refusal("cannot write " + path(name));
  return path(name);
}

Outcome Workspace::run(const Command& command) const { return run_together({command}).front(); }

std::vector<Outcome> Workspace::run_together(const std::vector<Command>& commands) const {
  std::vector<Child> children;
  children.reserve(commands.size());
  for (const Command& command : commands) {
    const std::string stem = path(fmt::format("process{}", children.size()));
    children.push_back(start(command, stem + ".out", stem + ".err"));
  }
  std::vector<Outcome> outcomes;
  outcomes.reserve(children.size());
  for (const Child& child : children) outcomes.push_back(finish(child));
  return outcomes;
}

}  // namespace floe::harness
