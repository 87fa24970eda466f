// A folder for generated files, and the programs that run on them.
#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace floe::harness {

struct Command {
  std::vector<std::string> arguments;  ///< The first is the program, looked up in PATH unless it has a slash.
  std::map<std::string, std::string> environment = {};  ///< On top of Floe's own.
  int time_limit = 0;                                   ///< In seconds; 0 for none.
};

struct Outcome {
  std::string failure;  ///< How it ended, as in `exited with status 1`; empty for success.
  bool timed_out = false;
  std::string output;
  std::string errors;
};

class Workspace {
 public:
  /// With an empty `keep_folder`, a temporary folder that goes with this object.
  explicit Workspace(const std::string& keep_folder);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  /// Gives the file's path.
  [[nodiscard]] std::string write(const std::string& name, const std::string& text) const;

  /// Throws a Refusal if the program cannot be started.
  [[nodiscard]] Outcome run(const Command& command) const;
  [[nodiscard]] std::vector<Outcome> run_together(const std::vector<Command>& commands) const;

 private:
  std::filesystem::path folder_;
  bool is_temporary_;
};

}  // namespace floe::harness
