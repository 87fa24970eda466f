#include "ast/clang/flags.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/StringSaver.h>

#include <filesystem>

#include "ast/diagnostic.h"

namespace floe::front {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : real;
}

Words command_of(const llvm::json::Object& entry) {
  if (const auto* arguments = entry.getArray("arguments")) {
    Words words;
    for (const auto& argument : *arguments) words.emplace_back(argument.getAsString().value_or(""));
    return words;
  }
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(entry.getString("command").value_or(""), saver, words);
  return {words.begin(), words.end()};
}

bool changes_the_language(llvm::StringRef word) {
  return word.starts_with("-std=") ||
         llvm::is_contained({"-ansi", "-fsigned-char", "-funsigned-char", "-fshort-enums", "-fms-extensions"},
                            word);
}

/// The option that takes a value and that `word` starts with; empty if there is none.
llvm::StringRef valued_option(llvm::StringRef word) {
  if (word == "-include-pch") return {};
  for (const char* option : {"-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"}) {
    if (word.starts_with(option)) return option;
  }
  return {};
}

std::string resolved_value(llvm::StringRef option, const std::string& value, const fs::path& directory) {
  if (option == "-D" || option == "-U") return value;
  // A forced header that is not in the working directory is sought along the include path.
  std::error_code error;
  const bool is_header = option == "-include" || option == "-imacros";
  return is_header && !fs::exists(directory / value, error) ? value : resolved(directory / value).string();
}

/// The other flags are left out: they may be another compiler's, which Clang would reject.
Words meaningful_flags(const Words& command, const fs::path& directory) {
  Words flags;
  for (std::size_t k = 1; k < command.size(); k++) {
    if (changes_the_language(command[k])) flags.push_back(command[k]);
    const llvm::StringRef option = valued_option(command[k]);
    if (option.empty()) continue;
    std::string value = command[k].substr(option.size());
    if (value.empty() && k + 1 < command.size()) value = command[++k];
    value = resolved_value(option, value, directory);
    if (option.size() == 2) {
      flags.push_back(option.str() + value);
    } else {
      flags.insert(flags.end(), {option.str(), value});
    }
  }
  return flags;
}

}  // namespace

Words flags_from_build_folder(const std::string& folder, const std::string& source) {
  std::error_code error;
  const fs::path path =
      fs::is_regular_file(folder, error) ? fs::path(folder) : fs::path(folder) / "compile_commands.json";
  auto database = llvm::json::parse(read_source_text(path.string())->bytes);
  if (!database) throw Refusal(path.string() + " is not valid JSON: " + llvm::toString(database.takeError()));
  if (!database->getAsArray()) throw Refusal(path.string() + " is not a list of commands");

  const fs::path wanted = resolved(source);
  for (const auto& element : *database->getAsArray()) {
    const auto* entry = element.getAsObject();
    if (!entry) continue;
    const fs::path directory = path.parent_path() / entry->getString("directory").value_or("").str();
    if (resolved(directory / entry->getString("file").value_or("").str()) == wanted) {
      return meaningful_flags(command_of(*entry), directory);
    }
  }
  Refusal refusal(path.string() + " has no command for " + source);
  refusal.help = "give the file's flags with -I, -D and -std= instead";
  throw refusal;
}

}  // namespace floe::front
