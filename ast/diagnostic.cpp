#include "ast/diagnostic.h"

#include <fmt/format.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/raw_ostream.h>

#include <fmt/ranges.h>
#include <algorithm>

namespace floe {
namespace {

std::string render_message(const Location& location, llvm::SourceMgr::DiagKind kind,
                           const std::string& message) {
  llvm::SourceMgr files;
  std::string text;
  llvm::raw_string_ostream out(text);
  if (!location.file) {
    llvm::SMDiagnostic("", kind, message).print(kind == llvm::SourceMgr::DK_Error ? "floe" : "", out, false);
    return text;
  }
  const std::string& bytes = location.file->bytes;
  files.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(bytes, location.file->path), {});
  const auto at = [&](std::size_t offset) {
    return llvm::SMLoc::getFromPointer(bytes.data() + std::min(offset, bytes.size()));
  };
  const llvm::SMRange span(at(location.offset), at(location.offset + location.length));
  files.PrintMessage(out, span.Start, kind, message, span, {}, false);
  return text;
}

}  // namespace

int Location::line() const {
  if (!file) return 0;
  return 1 + static_cast<int>(std::ranges::count(std::string_view(file->bytes).substr(0, offset), '\n'));
}

void refuse(const std::string& message, const Location& location, const std::string& help) {
  Refusal refusal(message, location);
  refusal.help = help;
  throw refusal;
}

Refusal::Refusal(std::string message, Location location)
    : message(std::move(message)), location(std::move(location)) {}

std::string Refusal::render() const {
  std::string text = render_message(location, llvm::SourceMgr::DK_Error, message);
  for (const Note& note : notes)
    text += render_message(note.location, llvm::SourceMgr::DK_Note, note.message);
  if (!help.empty()) text += fmt::format("help: {}\n", help);
  return text;
}

std::shared_ptr<const SourceText> read_source_text(const std::string& path) {
  const auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer) throw Refusal(fmt::format("cannot read {}: {}", path, buffer.getError().message()));
  return std::make_shared<SourceText>(SourceText{path, (*buffer)->getBuffer().str()});
}

Location line_location(const std::shared_ptr<const SourceText>& file, int line) {
  llvm::StringRef rest = file->bytes;
  for (int skipped = 1; skipped < line && rest.contains('\n'); ++skipped)
    rest = rest.substr(rest.find('\n') + 1);
  const llvm::StringRef text = rest.substr(0, rest.find('\n')).trim();
  return {file, static_cast<std::size_t>(text.data() - file->bytes.data()), text.size()};
}

std::string suggest_names(const std::string& name, std::vector<std::string> candidates) {
  constexpr std::size_t kMostSuggestions = 4;
  if (candidates.empty()) return "";
  const auto distance = [&](const std::string& other) {
    return llvm::StringRef(name).edit_distance_insensitive(other);
  };
  std::ranges::sort(candidates);
  candidates.erase(std::ranges::unique(candidates).begin(), candidates.end());
  std::ranges::stable_sort(candidates, {}, distance);
  const unsigned nearest = distance(candidates.front());
  std::erase_if(candidates, [&](const std::string& other) { return distance(other) > nearest + 1; });
  candidates.resize(std::min(candidates.size(), kMostSuggestions));
  return fmt::format("did you mean \"{}\"?", fmt::join(candidates, "\" or \""));
}

}  // namespace floe
