// The commands that leave the kernel as it is.
#include "recipes/queries.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ostream>

#include "inspector/entries.h"
#include "polyhedral/inspector.h"
#include "polyhedral/isl.h"
#include "recipes/call.h"
#include "recipes/facts.h"
#include "recipes/machine.h"
#include "recipes/show.h"
#include "recipes/stencil_facts.h"
#include "transforms/stencil/gather.h"

namespace floe {
namespace {

using Kind = ArgumentKind;

std::function<Values(const Call&)> query(Value (*answer)(const Call&)) {
  return [answer](const Call& call) {
    Values result;
    with_isl_budget("the query", [&] { result = {answer(call)}; });
    return result;
  };
}

Selection optional_loop(const Call& call) { return call.has("loop") ? call.loop() : Selection{}; }

bool passes_through(const LoopPath& path, const Selection& loop) {
  return loop.empty() || std::ranges::find_first_of(path, loop, {}, &Loop::id) != path.end();
}

/// One piece of each statement in the loop, in the order of the text.
std::vector<const Statement*> statements_in(const Kernel& kernel, const Selection& loop) {
  std::vector<const Statement*> found;
  std::set<int> seen;
  for (const Placement& place : placements(kernel.body))
    if (passes_through(place.loops, loop) && is_in_focus(kernel, *place.statement) &&
        seen.insert(place.statement->id).second)
      found.push_back(place.statement);
  return found;
}

std::vector<const Statement*> statements_at(const Session& session, const Value& place) {
  const Kernel& kernel = session.kernel;
  if (place.is_nil()) return statements_in(kernel, {});
  if (!means_statement(kernel, place))
    return statements_in(kernel, select_loops(kernel, session.past, place));
  const int id = select_statement(kernel, session.past, place);
  std::vector<const Statement*> found = statements_in(kernel, {});
  std::erase_if(found, [&](const Statement* statement) { return statement->id != id; });
  return found;
}

/// Those with storage that the statements touch now, in the order of their first accesses.
std::vector<Array> arrays_in(const Kernel& kernel, const Selection& loop) {
  std::vector<Array> found;
  for (const Placement& place : placements(kernel.body))
    for (const Access& access : place.statement->accesses)
      if (passes_through(place.loops, loop) && access.array->has_storage() &&
          !std::ranges::contains(found, access.array))
        found.push_back(access.array);
  return found;
}

Array array_named(const Kernel& kernel, const std::string& name, const Selection& loop) {
  std::vector<std::string> names;
  for (const Selection& scope : {loop, Selection{}})
    for (const Array& array : arrays_in(kernel, scope)) {
      if (array->name == name) return array;
      names.push_back(array->name);
    }
  Refusal refusal("there is no array " + name);
  refusal.help = suggest_names(name, names);
  throw Refusal(refusal);
}

Value list_loops(const Call& call) {
  const Selection outer = optional_loop(call);
  Table list;
  for_each_loop(call.kernel().body, [&](const LoopPath& path) {
    if (passes_through({path.begin(), path.end() - 1}, outer) && is_in_focus(call.kernel(), *path.back()))
      list.items.emplace_back(LoopHandle{{path.back()->id}, path.back()->name});
  });
  return list;
}

Value find_loop_handle(const Call& call) { return handle_of(call.kernel(), call.loop()); }

Value list_statements(const Call& call) {
  Table list;
  for (const Statement* statement : statements_in(call.kernel(), optional_loop(call)))
    if (!statement->names.empty()) list.items.emplace_back(handle_of(*statement));
  return list;
}

Value list_accesses(const Call& call) {
  Table list;
  for (const Statement* statement : statements_at(call.session(), call.value("place")))
    for (const Access& access : statement->accesses)
      if (access.array->has_storage()) list.items.emplace_back(access_table(*statement, access));
  return list;
}

Value list_dependences(const Call& call) {
  Table list;
  for (const DependenceFacts& facts : dependence_facts(call.kernel(), optional_loop(call)))
    list.items.emplace_back(to_table(facts));
  return list;
}

Value list_arrays(const Call& call) {
  Table list;
  for (const Array& array : arrays_in(call.kernel(), optional_loop(call)))
    list.items.emplace_back(array_table(*array));
  return list;
}

Value find_footprint(const Call& call) {
  const Selection loop = optional_loop(call);
  return footprint_table(call.kernel(), array_named(call.kernel(), call.text("array"), loop), loop);
}

Value describe_stencil(const Call& call) {
  const Kernel& kernel = call.kernel();
  const int id = select_statement(kernel, call.session().past, call.value("statement"));
  const std::vector<Statement> pieces = interior_pieces(kernel, id);
  return stencil_value(recognise_stencil(kernel, find_piece(kernel, pieces.front()).value()));
}

Value is_parallel(const Call& call) {
  return std::ranges::all_of(call.loop(), [&](int piece) { return can_be_parallel(call.kernel(), piece); });
}

Value describe_machine(const Call& call) {
  const Machine machine = machine_named(call.session().options.cpu);
  return Table()
      .set("vector_bytes", std::int64_t{machine.vectors.bytes})
      .set("vector_registers", std::int64_t{machine.vectors.registers})
      .set("l1_bytes", machine.l1_bytes)
      .set("l2_bytes", machine.l2_bytes)
      .set("l3_bytes", machine.l3_bytes)
      .set("cores", std::int64_t{machine.cores});
}

Value describe_region(const Call& call) {
  const Region& region = *call.kernel().region;
  // `function` is a keyword of Lua, so only `name` can follow a dot.
  return Table()
      .set("name", region.function.name)
      .set("function", region.function.name)
      .set("index", std::int64_t{call.session().region_index} + 1)
      .set("line", std::int64_t{region.location.line()});
}

Value show(const Call& call) {
  call.session().output() << show_text(call.kernel());
  return {};
}

template <typename Number>
Value parse_number(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? Value(number) : Value();
}

/// Nil unless the text spells a value of the same type as `model`.
Value parse_like(const Value& model, const std::string& text) {
  if (model.as<std::int64_t>()) return parse_number<std::int64_t>(text);
  if (model.as<double>()) return parse_number<double>(text);
  if (!model.as<bool>()) return text;
  return text == "true" || text == "false" ? Value(text == "true") : Value();
}

Value read_param(const Call& call) {
  const std::string name = call.text("name");
  const Values choices = call.items("values");
  call.session().params.insert(name);
  const auto& settings = call.session().options.settings;
  const auto setting = settings.find(name);
  if (setting == settings.end()) return choices.front();
  for (const Value& choice : choices)
    if (Value value = parse_like(choice, setting->second); !value.is_nil()) return value;
  throw Refusal(fmt::format("--set {}={} is not of the same type as {}", name, setting->second,
                            describe(choices.front())));
}

Table loop_fields(const Session& session, const Value& handle) {
  const Selection pieces = select_loops(session.kernel, session.past, handle);
  const LoopPath path = path_to(session.kernel, pieces.front());
  Table each;
  for (const int piece : pieces) each.items.emplace_back(handle_of(session.kernel, {piece}));
  const Value parent = path.size() > 1 ? handle_of(session.kernel, {path[path.size() - 2]->id}) : Value();
  const Loop* row = row_loop(session.kernel, pieces.front());
  return loop_table(session.kernel, path)
      .set("kind", "loop")
      .set("parent", parent)
      .set("row", row ? handle_of(session.kernel, {row->id}) : Value())
      .set("pieces", each);
}

Table statement_fields(const Session& session, const Value& handle) {
  const int id = select_statement(session.kernel, session.past, handle);
  const std::vector<Placement> all = placements(session.kernel.body);
  const Placement& place = *std::ranges::find(all, id, [](const Placement& p) { return p.statement->id; });
  Table around;
  for (const Loop* loop : place.loops) around.items.emplace_back(LoopHandle{{loop->id}, loop->name});
  return statement_table(*place.statement).set("kind", "statement").set("loops", around);
}

}  // namespace

Value handle_field(const Session& session, const Value& handle, const std::string& field) {
  if (const auto* loop = handle.as<LoopHandle>(); loop && loop->lineage.empty() && field == "pieces")
    return Table();
  const Table table =
      handle.as<LoopHandle>() ? loop_fields(session, handle) : statement_fields(session, handle);
  std::vector<std::string> names;
  for (const auto& [key, value] : table.fields) {
    names.push_back(std::get<std::string>(key));
    if (names.back() == field) return value;
  }
  Refusal refusal(fmt::format("{} has no field {}", describe(handle), field));
  refusal.help = suggest_names(field, names);
  throw Refusal(refusal);
}

std::vector<Command> query_commands() {
  const Argument any_loop{.name = "loop", .is_optional = true};
  return {
      {"param",
       {{"name", Kind::Text}, {"values", Kind::Scalar, Count::List}},
       "a tunable value: the first, unless --set gives another",
       query(read_param)},
      {"loop_named", {{"loop"}}, "the handle of a loop", query(find_loop_handle)},
      {"loops", {any_loop}, "all loops, or those inside one", query(list_loops)},
      {"statements", {any_loop}, "all statements, or those inside a loop", query(list_statements)},
      {"accesses",
       {{"place", Kind::Place, Count::One, true}},
       "the accesses of a loop or a statement",
       query(list_accesses)},
      {"dependences",
       {any_loop},
       "all dependences, or those within one run of a loop",
       query(list_dependences)},
      {"footprint",
       {{"array", Kind::Text}, any_loop},
       "the cells that one iteration of a loop touches",
       query(find_footprint)},
      {"stencil",
       {{"statement", Kind::Place}},
       "the fields that a statement reads around each point, with their offsets and weights",
       query(describe_stencil)},
      {"is_parallel", {{"loop"}}, "whether a loop's iterations are independent", query(is_parallel)},
      {"arrays", {any_loop}, "the arrays and scalars that the region or a loop touches", query(list_arrays)},
      {"machine", {}, "the vectors, caches and cores to plan for", query(describe_machine)},
      {"region", {}, "the region that the recipe is running on", query(describe_region)},
      {"show", {}, "prints the loops, statements and dependences as they stand", query(show)},
      {"try", {{"f", Kind::Function}}, "calls a function, and undoes its commands if it fails", {}},
  };
}

}  // namespace floe
