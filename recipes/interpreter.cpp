// Lua is built as C++ here, so its errors run destructors. It cannot tell our exceptions from its own,
// though: none may reach its frames.
#include "recipes/interpreter.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <cstdlib>
#include <deque>
#include <filesystem>
#include <ostream>

#include "recipes/call.h"
#include "recipes/library.h"
#include "recipes/lua_values.h"
#include "recipes/queries.h"

namespace floe {
namespace {

/// Work is counted in Lua instructions, not in time, so that a recipe passes or fails alike on any machine.
/// The limit is about a second of them, or 10,000 commands.
constexpr std::int64_t kMostWork = 200'000'000;
constexpr int kWorkPerCommand = 20'000;
constexpr int kWorkPerHook = 10'000;
constexpr std::size_t kMostMegabytes = 256;
constexpr std::size_t kRememberedRefusals = 256;

/// What the functions that Lua calls share.
struct Run {
  Session& session;
  std::vector<std::shared_ptr<const SourceText>> files = {};  ///< The recipe and those that it has loaded.
  /// A refusal travels through Lua as its one-line text, by which it is found again. Newest first.
  std::deque<Refusal> refusals = {};
  std::optional<Refusal> runaway = {};
  std::optional<Refusal> failure = {};
  std::int64_t work = 0;
  std::size_t bytes = 0;
  Location last_line = {};
};

Run& run_of(lua_State* lua) {
  void* run = nullptr;
  lua_getallocf(lua, &run);
  return *static_cast<Run*>(run);
}

void* allocate(void* data, void* block, std::size_t old_size, std::size_t size) {
  Run& run = *static_cast<Run*>(data);
  const std::size_t others = run.bytes - (block ? old_size : 0);
  if (size > (kMostMegabytes << 20) - others) return nullptr;
  void* moved = nullptr;
  if (size == 0) {
    std::free(block);
  } else {
    moved = std::realloc(block, size);
  }
  if (moved || size == 0) run.bytes = others + size;
  return moved;
}

/// Lua shortens long chunk names in its messages, so a file goes by its last component and its number.
std::string chunk_name(const Run& run, std::size_t file) {
  constexpr std::size_t kLongestName = LUA_IDSIZE - 16;
  const std::string name =
      std::filesystem::path(run.files[file]->path).filename().string().substr(0, kLongestName);
  return file == 0 ? name : fmt::format("{}#{}", name, file);
}

/// The innermost line of the user's own Lua that is running.
Location current_line(lua_State* lua) {
  Run& run = run_of(lua);
  lua_Debug frame;
  for (int level = 0; lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    for (std::size_t file = 0; file < run.files.size(); ++file)
      if (frame.source == "@" + chunk_name(run, file))
        return run.last_line = line_location(run.files[file], frame.currentline);
  }
  return run.last_line;
}

std::string one_line(const Refusal& refusal) {
  if (!refusal.location.file) return refusal.message;
  return fmt::format("{}:{}: {}", refusal.location.file->path, refusal.location.line(), refusal.message);
}

int raise(lua_State* lua, const Refusal& refusal) {
  std::deque<Refusal>& refusals = run_of(lua).refusals;
  refusals.push_front(refusal);
  if (refusals.size() > kRememberedRefusals) refusals.pop_back();
  push_value(lua, one_line(refusal));
  return lua_error(lua);
}

/// Moves a refusal that points into the C to a note, under the recipe's line.
Refusal at_line(Refusal refusal, const Location& line) {
  if (refusal.location.file) refusal.notes.insert(refusal.notes.begin(), {refusal.location, "here"});
  refusal.location = line;
  return refusal;
}

void count_instructions(lua_State* lua, lua_Debug* frame);

void spend(lua_State* lua, int work) {
  Run& run = run_of(lua);
  run.work += work;
  if (run.work <= kMostWork) return;
  if (!run.runaway) {
    run.runaway = Refusal("the recipe does not seem to end", current_line(lua));
    run.runaway->help = fmt::format("a recipe may run {} Lua instructions or {} commands", kMostWork,
                                    kMostWork / kWorkPerCommand);
  }
  // From now on every instruction fails, so a pcall cannot carry on.
  lua_sethook(lua, count_instructions, LUA_MASKCOUNT, 1);
  raise(lua, *run.runaway);
}

void count_instructions(lua_State* lua, lua_Debug* /*frame*/) {
  current_line(lua);
  spend(lua, kWorkPerHook);
}

/// Makes a function of C++ safe for Lua to call.
template <int (*kFunction)(lua_State*)>
int guarded(lua_State* lua) {
  try {
    return kFunction(lua);
  } catch (const Refusal& refusal) {
    return raise(lua, at_line(refusal, current_line(lua)));
  } catch (const std::exception& error) {
    return raise(lua, Refusal(fmt::format("internal error: {}", error.what()), current_line(lua)));
  }
}

const Command& called_command(lua_State* lua) {
  return all_commands()[lua_tointeger(lua, lua_upvalueindex(1))];
}

int call_command(lua_State* lua) {
  spend(lua, kWorkPerCommand);
  Values given;
  for (int index = 1; index <= lua_gettop(lua); ++index) given.push_back(read_value(lua, index));
  const Command& command = called_command(lua);
  const Values results = command.run(Call(command, run_of(lua).session, std::move(given), current_line(lua)));
  for (const Value& result : results) push_value(lua, result);
  return static_cast<int>(results.size());
}

int call_try(lua_State* lua) {
  std::ignore = bind_arguments(called_command(lua), {read_value(lua, 1)});
  Session& session = run_of(lua).session;
  Kernel before = session.kernel;
  ++session.open_trials;
  const bool succeeded = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0) == LUA_OK;
  --session.open_trials;
  if (!succeeded) session.roll_back(std::move(before), current_line(lua));
  luaL_checkstack(lua, 1, nullptr);
  lua_pushboolean(lua, succeeded);
  lua_insert(lua, 1);
  return lua_gettop(lua);
}

int read_field(lua_State* lua) {
  push_value(lua, handle_field(run_of(lua).session, read_value(lua, 1), luaL_checkstring(lua, 2)));
  return 1;
}

int print(lua_State* lua) {
  spend(lua, kWorkPerCommand / 100);
  std::string line;
  for (int index = 1; index <= lua_gettop(lua); ++index) {
    line += (index > 1 ? "\t" : "") + std::string(luaL_tolstring(lua, index, nullptr));
    lua_pop(lua, 1);
  }
  run_of(lua).session.output() << line << '\n';
  return 0;
}

void load_text(lua_State* lua, llvm::StringRef text, const std::string& name) {
  text.consume_front("\xEF\xBB\xBF");
  if (text.starts_with("#")) text = text.substr(text.find('\n'));
  if (luaL_loadbufferx(lua, text.data(), text.size(), name.c_str(), "t") != LUA_OK) lua_error(lua);
}

int run_file(lua_State* lua, const std::shared_ptr<const SourceText>& file) {
  Run& run = run_of(lua);
  run.files.push_back(file);
  lua_settop(lua, 0);
  load_text(lua, file->bytes, "@" + chunk_name(run, run.files.size() - 1));
  lua_call(lua, 0, LUA_MULTRET);
  return lua_gettop(lua);
}

/// Takes a path from the folder of the file that calls it, so that a recipe works from anywhere.
int dofile(lua_State* lua) {
  spend(lua, kWorkPerCommand);
  const std::filesystem::path caller = current_line(lua).file->path;
  return run_file(lua, read_source_text(caller.parent_path() / luaL_checkstring(lua, 1)));
}

/// A tail call of a Lua function would drop the recipe's frame, and with it the line to blame.
int call_library_function(lua_State* lua) {
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
  return lua_gettop(lua);
}

/// Nothing that reaches the clock, the environment or the files: the same recipe gives the same code.
void open_standard_libraries(lua_State* lua) {
  for (const auto& [name, open] : std::initializer_list<luaL_Reg>{{LUA_GNAME, luaopen_base},
                                                                  {LUA_STRLIBNAME, luaopen_string},
                                                                  {LUA_TABLIBNAME, luaopen_table},
                                                                  {LUA_MATHLIBNAME, luaopen_math},
                                                                  {LUA_UTF8LIBNAME, luaopen_utf8},
                                                                  {LUA_COLIBNAME, luaopen_coroutine}})
    luaL_requiref(lua, name, open, 1);
  lua_register(lua, "print", guarded<print>);
  lua_register(lua, "dofile", guarded<dofile>);
}

void define_commands(lua_State* lua) {
  lua_Integer number = 0;
  for (const Command& command : all_commands()) {
    lua_pushinteger(lua, number++);
    lua_pushcclosure(lua, command.run ? guarded<call_command> : guarded<call_try>, 1);
    lua_setglobal(lua, command.name.c_str());
  }
}

void open_library_file(lua_State* lua, const LibraryFile& file) {
  load_text(lua, file.text, fmt::format("=floe/{}", file.name));
  lua_call(lua, 0, 1);
  for (lua_pushnil(lua); lua_next(lua, -2) != 0;) {
    lua_pushcclosure(lua, call_library_function, 1);
    lua_setglobal(lua, lua_tostring(lua, -2));
  }
  lua_pop(lua, 1);
}

int start(lua_State* lua) {
  open_standard_libraries(lua);
  define_handles(lua, guarded<read_field>);
  define_commands(lua);
  for (const LibraryFile& file : library_files()) open_library_file(lua, file);
  lua_sethook(lua, count_instructions, LUA_MASKCOUNT, kWorkPerHook);
  return run_file(lua, run_of(lua).session.options.recipe);
}

std::vector<std::string> global_functions(lua_State* lua) {
  std::vector<std::string> names;
  lua_pushglobaltable(lua);
  for (lua_pushnil(lua); lua_next(lua, -2) != 0; lua_pop(lua, 1))
    if (lua_type(lua, -2) == LUA_TSTRING && lua_isfunction(lua, -1))
      names.emplace_back(lua_tostring(lua, -2));
  lua_pop(lua, 1);
  return names;
}

/// Takes the `file:line: ` that Lua puts before a message, or else the running line, as the location.
Refusal located(lua_State* lua, llvm::StringRef message) {
  const Run& run = run_of(lua);
  for (std::size_t file = 0; file < run.files.size(); ++file) {
    llvm::StringRef rest = message;
    int line = 0;
    if (rest.consume_front(chunk_name(run, file) + ":") && !rest.consumeInteger(10, line) &&
        rest.consume_front(": "))
      return Refusal(rest.str(), line_location(run.files[file], line));
  }
  return Refusal(message.str(), current_line(lua));
}

Refusal as_refusal(lua_State* lua, const Value& error) {
  const auto* text = error.as<std::string>();
  if (!text) return Refusal("the recipe raised " + describe(error) + " as an error", current_line(lua));
  Refusal refusal = located(lua, *text);
  for (const Refusal& earlier : run_of(lua).refusals)
    if (const std::string line = one_line(earlier); *text == line || refusal.message == line) return earlier;
  llvm::StringRef name = refusal.message;
  if (name.consume_front("attempt to call a nil value (global '") && name.consume_back("')")) {
    refusal.help = suggest_names(name.str(), global_functions(lua));
    refusal.message = "there is no command " + name.str();
  }
  return refusal;
}

/// Runs where the error was raised, while the stack still shows the line.
int record_failure(lua_State* lua) {
  run_of(lua).failure = as_refusal(lua, read_value(lua, 1));
  return 1;
}

}  // namespace

void run_recipe(Session& session) {
  Run run{.session = session, .last_line = line_location(session.options.recipe, 1)};
  const std::unique_ptr<lua_State, decltype(&lua_close)> state(lua_newstate(allocate, &run), lua_close);
  if (!state) throw std::bad_alloc();
  lua_pushcfunction(state.get(), record_failure);
  lua_pushcfunction(state.get(), guarded<start>);
  const int status = lua_pcall(state.get(), 0, 0, 1);
  if (run.runaway) throw Refusal(*run.runaway);
  if (status == LUA_OK) return;
  if (status == LUA_ERRMEM)
    throw Refusal(fmt::format("the recipe needs more than {} MB of memory", kMostMegabytes), run.last_line);
  throw run.failure.value_or(Refusal("the recipe overflows Lua's stack", run.last_line));
}

}  // namespace floe
