#pragma once
#include <cstddef>
#include <exception>
#include <memory>
#include <string>
#include <vector>

namespace floe {

/// A file as the user named it, with its bytes.
struct SourceText {
  std::string path;
  std::string bytes;
};

/// A span of bytes in a file, or nowhere if `file` is null.
struct Location {
  std::shared_ptr<const SourceText> file;
  std::size_t offset = 0;
  std::size_t length = 0;

  /// Counted from 1; 0 for nowhere.
  [[nodiscard]] int line() const;
};

struct Note {
  Location location;
  std::string message;
};

/// Floe declines its input, and says why. Everything that can throw one works on values,
/// so catching it leaves the caller's state as it was.
class Refusal : public std::exception {
 public:
  explicit Refusal(std::string message, Location location = {});
  [[nodiscard]] const char* what() const noexcept override { return message.c_str(); }
  /// The message as a compiler prints it: file, line, the text with a caret, then notes and help.
  [[nodiscard]] std::string render() const;

  std::string message;
  Location location;
  std::vector<Note> notes;
  std::string help;
};

[[noreturn]] void refuse(const std::string& message, const Location& location, const std::string& help = "");

/// Throws a Refusal if the file cannot be read.
[[nodiscard]] std::shared_ptr<const SourceText> read_source_text(const std::string& path);

/// The text of line `line` (from 1), without its indentation.
[[nodiscard]] Location line_location(const std::shared_ptr<const SourceText>& file, int line);

/// "did you mean ...?" with the candidates nearest to `name`; empty if there are none.
[[nodiscard]] std::string suggest_names(const std::string& name, std::vector<std::string> candidates);

}  // namespace floe
