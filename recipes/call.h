// What a command's function is given.
#pragma once
#include "recipes/command.h"
#include "recipes/session.h"

namespace floe {

/// A call whose arguments fit the command's declaration. They are read by their declared names; one that was
/// left out reads as nil, as an empty list or as `otherwise`.
class Call {
 public:
  Call(const Command& command, Session& session, Values given, Location line);

  [[nodiscard]] Session& session() const { return session_; }
  [[nodiscard]] const Kernel& kernel() const { return session_.kernel; }

  [[nodiscard]] Value value(const std::string& name) const;
  [[nodiscard]] bool has(const std::string& name) const { return !value(name).is_nil(); }
  [[nodiscard]] std::int64_t integer(const std::string& name) const;
  /// Refuses a value below 1 or above kLargestArgument.
  [[nodiscard]] int count(const std::string& name, int otherwise = 0) const;
  [[nodiscard]] std::string text(const std::string& name) const;
  [[nodiscard]] Selection loop(const std::string& name = "loop") const;
  [[nodiscard]] std::vector<Selection> loops() const;
  [[nodiscard]] Values items(const std::string& name) const;

  template <typename Kind>
  [[nodiscard]] std::vector<Kind> list(const std::string& name) const {
    std::vector<Kind> all;
    for (const Value& item : items(name)) all.push_back(std::get<Kind>(item));
    return all;
  }

  /// The step that applies `transform` to the call's `loop` or `loops`.
  [[nodiscard]] Step step(std::function<Transformed(Kernel)> transform) const;
  [[nodiscard]] Values apply(const Step& step) const { return session_.apply(step, line_); }

 private:
  const Command& command_;
  Session& session_;
  Table arguments_;
  Location line_;
};

}  // namespace floe
