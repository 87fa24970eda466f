#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include <algorithm>

#include "recipes/machine.h"

namespace floe {
namespace {

using Action = std::function<void(const std::string&)>;

/// An option that takes one word, and acts each time that it occurs, in the order of the command line.
void add_repeatable(CLI::App& app, const std::string& name, const std::string& operand,
                    const std::string& help, const Action& action) {
  app.add_option_function<std::string>(name, action, help)->type_name(operand)->trigger_on_parse();
}

std::pair<std::string, std::string> split_assignment(const std::string& option, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == text.size())
    throw CLI::ValidationError(option, "expected NAME=VALUE, not \"" + text + "\"");
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, ',');) parts.push_back(part);
  return parts;
}

void add_assignments(CLI::App& app, const std::string& option, const std::string& help,
                     std::map<std::string, std::string>& values) {
  add_repeatable(app, option, "NAME=VALUE,...", help, [option, &values](const std::string& list) {
    for (const std::string& item : split_at_commas(list)) {
      const auto [name, value] = split_assignment(option, item);
      values[name] = value;
    }
  });
}

void add_compiler_flags(CLI::App& app, ReadOptions& read) {
  const auto passes_on = [&](const std::string& flag) -> Action {
    return [flag, &read](const std::string& value) { read.compiler_flags.push_back(flag + value); };
  };
  add_repeatable(app, "-I", "FOLDER", "Search there for headers", passes_on("-I"));
  add_repeatable(app, "-D", "NAME[=VALUE]", "Define a macro", passes_on("-D"));
  add_repeatable(app, "-U", "NAME", "Undefine a macro", passes_on("-U"));
  add_repeatable(app, "--std", "STANDARD", "The C standard; also spelt -std=STANDARD", passes_on("-std="));
  app.add_option("-p", read.build_folder, "Take flags from compile_commands.json there")->type_name("FOLDER");
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& summary, Request& request) {
  CLI::App& command = *app.add_subcommand(name, summary);
  command.callback([name, &request] { request.command = name; });
  command.add_option("source", request.source_path, "The C file")->type_name("FILE")->required();
  command.add_option("recipe", request.recipe_path, "The Lua recipe")
      ->type_name("FILE")
      ->required(name != "show");
  command
      .add_option(
          "--function", request.load.read.function,
          "The function to transform (default: those with #pragma scop, else the only one with loops)")
      ->type_name("NAME");
  add_assignments(command, "--set", "Values of the recipe's params", request.load.settings);
  command.add_option("--cpu", request.load.cpu, "The vectors and caches to plan for (default: native)")
      ->check(CLI::IsMember(cpu_names()));
  command.add_flag("--json", request.wants_json, "Print the result as JSON");
  add_compiler_flags(command, request.load.read);
  return command;
}

void add_check_options(CLI::App& app, HarnessOptions& harness) {
  const CLI::Range thread_count(1, 4096);
  const CLI::Range seconds(1, 1'000'000);
  add_assignments(app, "--size", "Values of integer and floating inputs", harness.sizes);
  app.add_option("--init", harness.init_file, "C that defines FUNCTION_init, to supply data")
      ->type_name("FILE");
  app.add_option("--matrix", harness.matrix_file, "A sparse matrix in Matrix Market format")
      ->type_name("FILE");
  app.add_option("--threads", harness.threads, "Thread counts, as in 1,4")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(thread_count);
  app.add_option("--cc", harness.compiler, "The C compiler (default: $CC, else cc)")->type_name("PROGRAM");
  add_repeatable(app, "--link", "INPUT", "Another source, object, library or flag for the C compiler",
                 [&](const std::string& input) { harness.link_inputs.push_back(input); });
  app.add_option("--time-limit", harness.time_limit, "Seconds for one run")->check(seconds);
  app.add_option("--keep", harness.keep_folder, "Leave the generated drivers there")->type_name("FOLDER");
  app.add_flag("--emulate", harness.forces_emulator, "Run CUDA in the emulator, even if there is a GPU");
}

void add_bench_options(CLI::App& app, HarnessOptions& harness) {
  add_check_options(app, harness);
  app.add_option("--rounds", harness.rounds, "Turns that each version gets (default: 3)")
      ->check(CLI::Range(1, 1000));
  add_repeatable(app, "--peer", "NAME=FILE[,INPUT...]", "Also time another definition of the function",
                 [&](const std::string& text) {
                   const auto [name, inputs] = split_assignment("--peer", text);
                   harness.peers.push_back({name, split_at_commas(inputs)});
                 });
  app.add_flag("--trust-peers", harness.trusts_peers, "Time the peers without comparing their results");
}

void declare(CLI::App& app, Request& request) {
  app.set_version_flag("--version", "floe " FLOE_VERSION);
  app.require_subcommand(1);
  add_command(app, "compile", "Apply a recipe and write the C", request)
      .add_option("-o,--output", request.output_path, "Where to write (default: standard output)")
      ->type_name("FILE");
  add_command(app, "show", "Print the loops, statements and dependences", request);
  add_check_options(add_command(app, "check", "Run both versions and compare their results", request),
                    request.harness);
  add_bench_options(add_command(app, "bench", "Check, then time both versions", request), request.harness);
  app.add_subcommand("emulator", "Write the CUDA emulator's files, to build programs of your own with")
      ->callback([&request] { request.command = "emulator"; })
      ->add_option("folder", request.output_path, "Where to write them")
      ->type_name("FOLDER")
      ->required();
}

/// CLI11 would only say that a command is missing.
void require_known_command(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (!word.starts_with('-') && !std::ranges::contains(names, word))
    throw CLI::ValidationError("there is no command " + word + "; " + suggest_names(word, names));
}

}  // namespace

std::variant<Request, int> parse_arguments(std::vector<std::string> words) {
  Request request;
  CLI::App app("Floe transforms loop nests in C as a Lua recipe says, and keeps their results.", "floe");
  declare(app, request);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return std::string("floe: error: ") + error.what() + "\nRun with --help for more information.\n";
  });
  // CLI11 has no long options with one dash.
  for (std::string& word : words)
    if (word.starts_with("-std=")) word.insert(0, "-");
  try {
    if (!words.empty()) require_known_command(app, words.front());
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitDone : kExitUsage;
  }
  if (request.output_path == "-") request.output_path.clear();
  return request;
}

}  // namespace floe
