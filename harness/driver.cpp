#include "harness/driver.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <filesystem>

#include "ast/build.h"
#include "ast/literals.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "harness/layout.h"
#include "harness/runtime.h"

namespace floe::harness {
namespace {

/// The first group of each match of a POSIX regular expression.
std::vector<std::string> find_all(llvm::StringRef text, const char* pattern) {
  const llvm::Regex regex(pattern);
  std::vector<std::string> found;
  llvm::SmallVector<llvm::StringRef> groups;
  while (regex.match(text, &groups)) {
    found.push_back(groups[1].str());
    text = text.drop_front(groups[0].end() - text.begin());
  }
  return found;
}

/// The types and enumerations that the function defines before the region, which a copy needs too.
std::string local_types(const Region& region) {
  const auto before = llvm::StringRef(region.location.file->bytes)
                          .slice(region.function.location.offset, region.location.offset);
  const auto types = find_all(before,
                              "[\n;{][ \t]*(typedef[ \t][^;{]*(\\{[^}]*\\})?[^;]*;|"
                              "(enum|struct|union)[ \t]*[A-Za-z0-9_]*[ \t\n]*\\{[^}]*\\})");
  return types.empty() ? "" : fmt::format("  {};\n", fmt::join(types, ";\n  "));
}

/// Pragmas that save or restore the macros which the file undefines, as a copy comes after the file's end.
std::string macro_pragmas(const SourceFile& source, const char* action) {
  std::string text;
  for (const std::string& name : find_all(source.text->bytes, "#[ \t]*undef[ \t]+([A-Za-z0-9_]+)")) {
    text += fmt::format("\n#pragma {}_macro(\"{}\")\n", action, name);
  }
  return text;
}

Type writable(const Type& type) {
  if (type->kind != TypeKind::Array) return with_const(type, false);
  return array_of(writable(type->element), type->extent);
}

std::string writable_declaration(const Variable& variable) {
  const bool is_large = variable->storage == Storage::Static && variable->type->kind == TypeKind::Array;
  return (is_large ? "static " : "") + declaration_to_c(writable(variable->type), variable->name);
}

/// Stores through memcpy, since the lvalue may be a constant.
std::string store(const std::string& lvalue, const std::string& value) {
  return fmt::format(
      "  {{ __typeof__({0}) floe_test_value = {1};"
      " __builtin_memcpy((void *)&{0}, (void *)&floe_test_value, sizeof floe_test_value); }}\n",
      lvalue, value);
}

std::vector<std::string> names_in(const Subject& subject, Scope scope) {
  std::vector<std::string> names;
  for (const Input& input : subject.inputs) {
    if (input.scope == scope) names.push_back(input.variable->name);
  }
  return names;
}

bool is_passed_by_address(const Input& input) {
  return input.scope != Scope::File && input.scope != Scope::Result && input.variable->entries.empty();
}

/// The transformed code may hold a constant table's entries as literals.
std::string table_copy(const Variable& table) {
  Type entry = table->type;
  while (entry->element) entry = entry->element;
  std::vector<std::string> entries;
  for (const double number : table->entries) entries.push_back(to_c(literal(number, entry)));
  return fmt::format("  {} = {{{}}};\n", declaration_to_c(table->type, table->name),
                     fmt::join(entries, ", "));
}

std::string copy_in(const Variable& variable, const Region& region, std::size_t slot) {
  if (!variable->entries.empty()) return table_copy(variable);
  if (variable->type->kind == TypeKind::Array) {
    return fmt::format("  {0};\n  __builtin_memcpy({1}, floe_test_state[{2}], sizeof {1});\n",
                       writable_declaration(variable), variable->name, slot);
  }
  // A known constant stays one, or the C compiler would have less to go on than it has in the program.
  const auto known =
      std::ranges::find(region.known_on_entry, variable, [](const auto& pair) { return pair.first; });
  const std::string value =
      known != region.known_on_entry.end()
          ? std::to_string(known->second)
          : fmt::format("*({})floe_test_state[{}]", declaration_to_c(pointer_to(variable->type), ""), slot);
  return fmt::format("  {} = {};\n", declaration_to_c(variable->type, variable->name), value);
}

/// A scalar goes through a copy: taking its address would change how OpenMP shares it.
std::string copy_out(const Variable& variable, std::size_t slot) {
  if (variable->type->kind == TypeKind::Array) {
    return fmt::format("  __builtin_memcpy(floe_test_state[{1}], {0}, sizeof {0});\n", variable->name, slot);
  }
  return store(fmt::format("*(__typeof__({}) *)floe_test_state[{}]", variable->name, slot), variable->name);
}

/// The function that holds a copy of the region. `floe_test_state` has the address of each input.
std::string region_copy(const Subject& subject, const std::string& code) {
  std::string parameters;
  std::string before;
  std::string after;
  for (std::size_t slot = 0; slot < subject.inputs.size(); slot++) {
    const auto& [variable, scope, cells] = subject.inputs[slot];
    if (scope == Scope::Parameter) parameters += ", " + declaration_to_c(variable->type, variable->name);
    if (scope == Scope::Function) before += copy_in(variable, subject.region(), slot);
    if (is_passed_by_address(subject.inputs[slot])) after += copy_out(variable, slot);
  }
  return fmt::format(
      "__attribute__((noinline)) static void floe_test_copy{}(void **floe_test_state{}) {{\n"
      "{}{}  floe_test_start();\n  {{\n{}\n  floe_test_stop();\n{}  }}\n}}\n",
      subject.index, parameters, local_types(subject.region()), before, code, after);
}

/// The bytes that a pointer's record needs for its flexible array member.
std::string flexible_bytes(const Cells& pointers, const std::string& lvalue) {
  const std::vector<Field>& fields = pointers.type->element->fields;
  if (fields.empty() || fields.back().type->kind != TypeKind::Array || fields.back().type->extent) return "0";
  return fmt::format("floe_test_interval_of(\"{0}[].{1}[]\").end * sizeof {2}->{1}[0]", pointers.path(),
                     fields.back().name, lvalue);
}

/// The call for one row of cells: those that differ only in the last subscript.
std::string row_call(const Cells& cells, const std::vector<std::string>& subscripts, bool may_be_supplied) {
  const std::string first = cells.lvalue(subscripts);
  std::string row = "1, 0";
  if (!subscripts.empty()) {
    const std::string element = first.substr(0, first.rfind(']') + 1);
    row =
        fmt::format("floe_test_d{0}.end - floe_test_d{0}.first, sizeof {1}", subscripts.size() - 1, element);
  }
  if (cells.kind != CellKind::Pointer) {
    const std::string arguments =
        fmt::format("'{}', {}, &{}, {}", static_cast<char>(cells.kind), cell_bytes(cells), first, row);
    if (!may_be_supplied || subscripts.empty()) return fmt::format("floe_test_cells({});", arguments);
    return fmt::format("floe_test_cells({0}), floe_test_supply(\"{1}\", {2}, {0});", arguments, cells.path(),
                       subscripts.back());
  }
  return fmt::format("floe_test_pointers(&{0}, {1}, floe_test_interval_of(\"{2}[]\"), sizeof *{0}, {3});",
                     first, row, cells.path(), flexible_bytes(cells, first));
}

/// Hands all the cells to the runtime, in the order of their subscripts.
std::string fill(const Cells& cells, bool may_be_supplied) {
  const std::vector<std::string> dimensions = cells.dimensions();
  if (dimensions.empty()) return fmt::format("  {}\n", row_call(cells, {}, may_be_supplied));
  std::string intervals;
  std::string loops;
  std::vector<std::string> subscripts;
  for (std::size_t d = 0; d < dimensions.size(); d++) {
    intervals += fmt::format("    floe_test_interval floe_test_d{} = floe_test_interval_of(\"{}\");\n", d,
                             dimensions[d]);
    if (d + 1 == dimensions.size()) {
      subscripts.push_back(fmt::format("floe_test_d{}.first", d));
      continue;
    }
    subscripts.push_back(fmt::format("floe_test_k{}", d));
    loops += fmt::format("    for (long {0} = floe_test_d{1}.first; {0} < floe_test_d{1}.end; {0}++)\n",
                         subscripts.back(), d);
  }
  return fmt::format("  {{\n{}{}      {}\n  }}\n", intervals, loops,
                     row_call(cells, subscripts, may_be_supplied));
}

/// Whether the size can be stored once `input` exists, and no sooner.
bool is_completed_by(const Size& size, const Input& input, const Subject& subject) {
  const auto last = std::find_if(subject.inputs.rbegin(), subject.inputs.rend(),
                                 [&](const Input& other) { return mentions(size.lvalue, other.variable); });
  return last->variable == input.variable;
}

std::string set_up(const Input& input, const Subject& subject, const DriverPlan& plan) {
  std::string text;
  if (input.scope != Scope::File) {
    text = fmt::format("  {0};\n  __builtin_memset((void *)&{1}, 0, sizeof {1});\n",
                       writable_declaration(input.variable), input.variable->name);
  }
  for (const Cells& cells : input.cells) {
    text += fill(cells, !subject.matrices.empty());
    const auto setting = plan.settings.find(scalar_name(cells));
    if (setting == plan.settings.end()) continue;
    const std::vector<std::string> dimensions = cells.dimensions();
    // A record that the region never reads at these sizes has no memory.
    if (!dimensions.empty())
      text += fmt::format("  if (floe_test_interval_of(\"{}\").end > 0)\n", dimensions.back());
    text += store(setting->first, setting->second);
  }
  for (const Size& size : subject.sizes) {
    if (!is_completed_by(size, input, subject)) continue;
    text += store(size.name, fmt::format("floe_test_integer({})", floe::quoted(size.name)));
  }
  return text;
}

std::string call_function(const Subject& subject) {
  const std::string call = fmt::format("{}({})", subject.region().function.name,
                                       fmt::join(names_in(subject, Scope::Parameter), ", "));
  const std::vector<std::string> result = names_in(subject, Scope::Result);
  return fmt::format("{{\n  floe_test_start();\n{}  floe_test_stop();\n  }}",
                     result.empty() ? "  " + call + ";\n" : store(result.front(), call));
}

std::string call_copy(const Subject& subject) {
  std::string addresses;
  std::string arguments;
  for (const Input& input : subject.inputs) {
    addresses += is_passed_by_address(input) ? fmt::format("(void *)&{}, ", input.variable->name) : "0, ";
    if (input.scope == Scope::Parameter) arguments += ", " + input.variable->name;
  }
  return fmt::format("floe_test_copy{}((void *[]){{{}0}}{});", subject.index, addresses, arguments);
}

std::string one_run(const Subject& subject, Calls calls) {
  if (calls == Calls::Peer) return call_function(subject);
  if (calls == Calls::Regions || !subject.is_worth_calling) return call_copy(subject);
  return fmt::format("if (floe_test_integer(\":whole-function\")) {} else {}", call_function(subject),
                     call_copy(subject));
}

std::string runner(const Subject& subject, const DriverPlan& plan, Calls calls) {
  std::string body = local_types(subject.region());
  for (const Input& input : subject.inputs) body += set_up(input, subject, plan);
  if (has_initialiser(plan, subject)) {
    body += fmt::format("  {}_init({});\n", subject.region().function.name,
                        fmt::join(names_in(subject, Scope::Parameter), ", "));
  }
  return fmt::format(
      "__attribute__((no_sanitize(\"undefined\"))) static void floe_test_run{}(void) {{\n"
      "{}  while (floe_test_next_run()) {}\n}}\n",
      subject.index, body, one_run(subject, calls));
}

/// The file as the driver starts with it. A region that only runs as a copy keeps its original text here,
/// since transformed code can take seconds to compile.
std::string program_text(const DriverPlan& plan, const std::vector<RegionText>& code, Calls calls) {
  std::vector<RegionText> in_place = original_regions(*plan.source);
  for (std::size_t k = 0; k < code.size(); k++) in_place[k].helpers = code[k].helpers;
  for (const Subject& subject : plan.subjects) {
    std::string& text = in_place[subject.index].code;
    if (calls == Calls::RegionsAndFunctions && subject.is_worth_calling) text = code[subject.index].code;
    if (calls != Calls::Peer) text += macro_pragmas(*plan.source, "push");
  }
  std::string text = splice_regions(*plan.source, in_place);
  // A byte order mark is only allowed at the start of a file.
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  text = fmt::format("#line 1 {}\n{}\n", floe::quoted(plan.source->text->path), text);
  if (calls == Calls::Peer) {
    text = fmt::format(
        "#define {0} floe_test_replaced\n{1}#undef {0}\nextern __typeof__(floe_test_replaced) {0};\n",
        plan.subjects.front().region().function.name, text);
  }
  return "#define main floe_test_replaced_main\n" + text;
}

/// Lets messages about the code point at the source if that is where it came from.
std::string located(const std::string& code, const Region& region) {
  const Location& place = region.location;
  const bool is_source = code == place.file->bytes.substr(place.offset, place.length);
  return fmt::format("#line {} {}\n{}\n#line 1 \"driver\"", is_source ? place.line() : 1,
                     floe::quoted(is_source ? place.file->path : "transformed region"), code);
}

}  // namespace

std::vector<RegionText> original_regions(const SourceFile& source) {
  std::vector<RegionText> regions;
  regions.reserve(source.regions.size());
  for (const Region& region : source.regions) {
    regions.push_back({"", source.text->bytes.substr(region.location.offset, region.location.length)});
  }
  return regions;
}

std::string scalar_name(const Cells& cells) {
  std::string name = cells.root;
  bool follows_pointer = false;
  for (const Step& step : cells.steps) {
    if (!step.field.empty()) {
      name += (follows_pointer ? "->" : ".") + step.field;
    } else if (step.base->kind != TypeKind::Pointer || step.base->element->kind != TypeKind::Record) {
      return "";
    }
    follows_pointer = step.field.empty();
  }
  return name;
}

bool has_initialiser(const DriverPlan& plan, const Subject& subject) {
  const std::string pattern =
      fmt::format("(^|[^A-Za-z0-9_]){}_init[ \t\n]*\\(", subject.region().function.name);
  return plan.initialiser && llvm::Regex(pattern).match(plan.initialiser->bytes);
}

std::string driver_text(const DriverPlan& plan, const std::vector<RegionText>& code, Calls calls) {
  std::string text = program_text(plan, code, calls);
  if (plan.initialiser) {
    text += fmt::format("#include \"{}\"\n", std::filesystem::absolute(plan.initialiser->path).string());
  }
  text += fmt::format("#line 1 \"driver\"\n{}", kRuntimeDeclarations);
  std::string dispatch;
  // Backwards, because saved macros come back in that order.
  for (auto subject = plan.subjects.rbegin(); subject != plan.subjects.rend(); ++subject) {
    if (calls != Calls::Peer) {
      text += macro_pragmas(*plan.source, "pop");
      text += region_copy(*subject, located(code[subject->index].code, subject->region()));
    }
    text += runner(*subject, plan, calls);
    dispatch += fmt::format("  if (floe_test_index == {0}) floe_test_run{0}();\n", subject->index);
  }
  return text + fmt::format("void floe_test_region(long floe_test_index) {{\n{}}}\n", dispatch);
}

}  // namespace floe::harness
