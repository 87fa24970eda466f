#include "test/property/run_cases.h"

#include <fmt/format.h>

#include <span>
#include <sstream>

#include "harness/emulation.h"
#include "recipes/program.h"

namespace floe::property {
namespace {

/// The wait status of a process that the emulator has ended.
constexpr int kEmulatorFault = 70 << 8;

using Batch = std::span<Case* const>;

std::shared_ptr<const SourceText> text_file(const std::string& path, const std::string& bytes) {
  return std::make_shared<const SourceText>(SourceText{path, bytes});
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

/// Cases share the helpers of their CUDA, whose templates take long to compile.
struct {
  std::set<std::string> names;
  std::string text;
} cuda_helpers;

void set_cuda(Case& result, const std::string& text) {
  const std::size_t kernels =
      std::min({text.find("\nstatic __constant__"), text.find("\ntemplate <typename Index>"),
                text.find("\n// Queues"), text.size()});
  cuda_helpers.text += text.substr(0, kernels);
  result.cuda = text.substr(kernels);
}

std::string joined_cuda(Batch batch) {
  std::string text;
  for (std::size_t k = 0; k < batch.size(); ++k)
    text += replaced(batch[k]->cuda, "kernel", fmt::format("transformed{}", k));
  return text;
}

/// All outputs, with their functions and helpers renamed apart.
std::string joined_outputs(Batch batch) {
  std::string text;
  for (std::size_t k = 0; k < batch.size(); ++k)
    text += replaced(replaced(batch[k]->output, "kernel", fmt::format("transformed{}", k)), "floe_",
                     fmt::format("floe{}_", k));
  return text;
}

std::string joined_sources(Batch batch) {
  std::string text;
  for (std::size_t k = 0; k < batch.size(); ++k)
    text += replaced(batch[k]->nest.source(), "kernel", fmt::format("source{}", k));
  return text;
}

std::string table_of_pairs(Batch batch) {
  std::string declarations;
  std::string rows;
  for (std::size_t k = 0; k < batch.size(); ++k) {
    std::string types;
    for (int array = 0; array < 5; ++array) types += batch[k]->nest.types[array].front();
    declarations += fmt::format("kernel_fn source{0}, transformed{0};\n", k);
    rows +=
        fmt::format("{{source{0}, transformed{0}, \"{1}id\", {2:d}}},\n", k, types, batch[k]->nest.is_exact);
  }
  return declarations + "static const struct pair pairs[] = {\n" + rows + "};\n";
}

harness::Outcome compile(const harness::Workspace& folder, std::vector<std::string> arguments,
                         const std::vector<std::string>& flags) {
  arguments.insert(arguments.begin(), {"cc", "-fopenmp", "-fwrapv", "-ffp-contract=off"});
  arguments.append_range(flags);
  return folder.run({arguments});
}

/// Leaves the program `cases` in the folder.
harness::Outcome build(const harness::Workspace& folder, Batch batch, const std::vector<std::string>& flags) {
  const std::string object = folder.path("outputs.o");
  harness::Outcome outcome = compile(folder,
                                     {"-c", folder.write("outputs.c", joined_outputs(batch)), "-o", object,
                                      "-DFLOE_TRACE", "-Wall", "-Wextra", "-Werror"},
                                     flags);
  if (!outcome.failure.empty()) return outcome;
  static_cast<void>(folder.write("pairs.h", table_of_pairs(batch)));
  std::vector<std::string> unoptimised = flags;
  unoptimised.emplace_back("-O0");
  if (const std::string cuda = joined_cuda(batch); !cuda.empty()) {
    harness::write_emulator(folder);
    const harness::CudaBuild emulated =
        harness::emulated_build(folder, folder.write("outputs.cu", cuda_helpers.text + cuda), {"-fwrapv"});
    outcome = folder.run(emulated.compile);
    if (!outcome.failure.empty()) return outcome;
    unoptimised.append_range(emulated.link_inputs);
  }
  return compile(folder,
                 {FLOE_SOURCE_DIR "/test/property/driver.c", folder.write("sources.c", joined_sources(batch)),
                  object, "-I", folder.path(""), "-o", folder.path("cases")},
                 unoptimised);
}

void note_failures(Batch batch, const harness::Outcome& outcome) {
  for (std::size_t k = 0; k < batch.size(); ++k) {
    const bool has_run =
        outcome.errors.find(fmt::format("transformed{}: transformed", k)) != std::string::npos;
    if (!has_run) batch[k]->failure = "the transformed path never ran";
    if (!outcome.failure.empty()) batch[k]->failure = "the driver " + outcome.failure;
  }
  std::istringstream complaints(outcome.output);
  std::size_t fault = 0;
  for (std::string line; std::getline(complaints, line);) {
    std::string& failure = batch[std::stoul(line)]->failure = line.substr(line.find(' ') + 1);
    fault = failure.ends_with(std::to_string(kEmulatorFault)) ? outcome.errors.find("emulator: ", fault + 1)
                                                              : fault;
    if (failure.ends_with(std::to_string(kEmulatorFault)) && fault != std::string::npos)
      failure = outcome.errors.substr(fault, outcome.errors.find('\n', fault) - fault);
  }
}

/// A batch that does not compile is halved until the fault has an owner.
void run_batch(Batch batch, const std::vector<std::string>& flags) {
  const harness::Workspace folder("");
  const harness::Outcome built = build(folder, batch, flags);
  if (built.failure.empty())
    return note_failures(batch, folder.run({{folder.path("cases")}, {{"OMP_WAIT_POLICY", "passive"}}}));
  if (batch.size() == 1) {
    batch.front()->failure = "it does not compile:\n" + built.errors;
    return;
  }
  run_batch(batch.first(batch.size() / 2), flags);
  run_batch(batch.subspan(batch.size() / 2), flags);
}

}  // namespace

std::string Case::report() const { return fmt::format("{}\n\n{}\n{}", failure, nest.source(), log); }

Case transform(const Nest& nest, const std::string& recipe, const std::string& cpu) {
  Case result = {nest};
  std::ostringstream log;
  try {
    const Program program = load_program({.source = text_file("kernel.c", nest.source()),
                                          .recipe = text_file("recipe.lua", recipe),
                                          .cpu = cpu,
                                          .recipe_output = &log});
    std::set<std::string> names = cuda_helpers.names;
    const std::vector<RegionText> regions = generate_regions(program, "", names);
    result.output = splice_regions(program.source, regions);
    set_cuda(result, regions.front().cuda);
    cuda_helpers.names = std::move(names);
  } catch (const std::exception& error) {
    result.failure = std::string("Floe gave up: ") + error.what();
  }
  result.log = log.str();
  return result;
}

void run_cases(std::vector<Case>& cases, const std::vector<std::string>& flags) {
  std::vector<Case*> batch;
  for (Case& each : cases)
    if (each.failure.empty() && each.output != each.nest.source()) batch.push_back(&each);
  if (!batch.empty()) run_batch(batch, flags);
}

}  // namespace floe::property
