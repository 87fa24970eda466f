#include "cli/commands.h"

#include <fmt/format.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/raw_ostream.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "polyhedral/isl.h"
#include "recipes/show.h"

namespace floe {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

void print(const Json& json) {
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

Json json_of(const Value& value) {
  if (const auto* truth = value.as<bool>()) return *truth;
  if (const auto* integer = value.as<std::int64_t>()) return *integer;
  if (const auto* text = value.as<std::string>()) return *text;
  if (const auto* statement = value.as<StatementHandle>()) return statement->name;
  const auto* table = value.as<Table>();
  if (!table) return nullptr;
  Json json = table->fields.empty() ? Json::array() : Json::object();
  for (const Value& item : table->items) json.push_back(json_of(item));
  for (const auto& [key, field] : table->fields) json[std::get<std::string>(key)] = json_of(field);
  return json;
}

Table message_table(const std::string& message, const Location& location) {
  Table table = Table().set("message", message);
  if (location.file) table.set("file", location.file->path).set("line", std::int64_t{location.line()});
  return table;
}

Table refusal_table(const Refusal& refusal) {
  Table notes;
  for (const Note& note : refusal.notes) notes.items.emplace_back(message_table(note.message, note.location));
  return Table().set(
      "error",
      message_table(refusal.message, refusal.location).set("notes", notes).set("help", refusal.help));
}

Program load(const Request& request) {
  LoadOptions options = request.load;
  options.source = read_source_text(request.source_path);
  if (!request.recipe_path.empty()) options.recipe = read_source_text(request.recipe_path);
  const bool prints_code = request.command == "compile" && request.output_path.empty();
  options.recipe_output = request.wants_json || prints_code ? &std::cerr : &std::cout;
  return load_program(options);
}

void require_not_an_input(const Request& request) {
  std::error_code missing;
  for (const std::string& input : {request.source_path, request.recipe_path})
    if (fs::equivalent(input, request.output_path, missing))
      throw Refusal(fmt::format("-o {} would overwrite the input {}", request.output_path, input));
}

/// A file appears whole or not at all. Renaming would replace a device, a pipe or a link, so the first two
/// are written in place and the last is followed.
void write_file(const std::string& path, const std::string& text) {
  std::error_code missing;
  if (fs::is_other(path, missing)) {
    if (!(std::ofstream(path) << text << std::flush)) throw Refusal("cannot write " + path);
    return;
  }
  const fs::path target = fs::canonical(path, missing);
  llvm::Error error = llvm::writeToOutput(missing ? path : target.string(), [&](llvm::raw_ostream& out) {
    out << text;
    out.flush();
    // For a regular file this is the stream's type. It ends the process if an error is left on it.
    auto& file = static_cast<llvm::raw_fd_ostream&>(out);
    const std::error_code failure = file.error();
    file.clear_error();
    return llvm::errorCodeToError(failure);
  });
  if (error)
    throw Refusal(
        fmt::format("cannot write {}: {}", path, llvm::errorToErrorCode(std::move(error)).message()));
}

Table compile_table(const Request& request, const Program& program, const std::string& code) {
  Table regions;
  for (const Kernel& kernel : program.transformed)
    regions.items.emplace_back(Table()
                                   .set("function", kernel.region->function.name)
                                   .set("line", std::int64_t{kernel.region->location.line()})
                                   .set("commands", list_of(kernel.history)));
  Table table = Table().set("regions", regions);
  return request.output_path.empty() ? table.set("code", code) : table.set("output", request.output_path);
}

int compile(const Request& request) {
  require_not_an_input(request);
  const Program program = load(request);
  const std::string code = splice_regions(program.source, generate_regions(program));
  if (!request.output_path.empty()) write_file(request.output_path, code);
  if (request.wants_json) {
    print(json_of(compile_table(request, program, code)));
  } else if (request.output_path.empty()) {
    std::cout << code;
  }
  return kExitDone;
}

int show(const Request& request) {
  const Program program = load(request);
  Table regions;
  for (const Kernel& kernel : program.transformed)
    with_isl_budget("show", [&] {
      if (request.wants_json) {
        regions.items.emplace_back(show_table(kernel));
      } else {
        std::cout << (&kernel == program.transformed.data() ? "" : "\n") << show_text(kernel);
      }
    });
  if (request.wants_json) print(json_of(Table().set("regions", regions)));
  return kExitDone;
}

template <typename Report>
int conclude(const Request& request, const Report& report) {
  if (request.wants_json) print(to_json(report));
  if (!report.passed()) {
    std::cerr << to_text(report);
    return kExitRefused;
  }
  if (!request.wants_json) std::cout << to_text(report);
  return kExitDone;
}

int dispatch(const Request& request) {
  if (request.command == "compile") return compile(request);
  if (request.command == "show") return show(request);
  if (request.command == "check") return conclude(request, check(load(request), request.harness));
  return conclude(request, bench(load(request), request.harness));
}

int report(const Request& request, const Refusal& refusal) {
  std::cerr << refusal.render();
  if (request.wants_json) print(json_of(refusal_table(refusal)));
  return kExitRefused;
}

}  // namespace

int run_request(const Request& request) {
  try {
    const int status = dispatch(request);
    if (!std::cout.flush()) throw Refusal("cannot write to standard output");
    return status;
  } catch (const Refusal& refusal) {
    return report(request, refusal);
  } catch (const std::exception& error) {
    return report(request, Refusal(fmt::format("internal error: {}", error.what())));
  }
}

}  // namespace floe
