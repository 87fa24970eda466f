// The commands that add an inspector. The formats made of them are in recipes/lua/formats.lua.
#include <algorithm>
#include <cmath>

#include "inspector/accumulate.h"
#include "inspector/choice.h"
#include "inspector/compact.h"
#include "inspector/expectations.h"
#include "inspector/make_dense.h"
#include "inspector/rows.h"
#include "inspector/shrink.h"
#include "recipes/declaring.h"

namespace floe {
namespace {

/// Slots for each entry. Beyond the default, a format reads more memory than any saving on indices makes up
/// for.
constexpr double kUsualFill = 4;
constexpr double kMostFill = 1000;

bool is_set(const Call& call, const std::string& option) {
  return call.has(option) && std::get<bool>(call.value(option));
}

std::int64_t fill_in_hundredths(const Call& call) {
  const Value given = call.value("fill");
  const auto* whole = given.as<std::int64_t>();
  const auto* real = given.as<double>();
  const double fill = given.is_nil() ? kUsualFill : whole ? static_cast<double>(*whole) : real ? *real : 0;
  if (!(fill >= 1 && fill <= kMostFill)) throw Refusal("fill must be a number from 1 to 1000");
  return std::llround(100 * fill);
}

Transformed run_compact_and_pad(Kernel kernel, const Call& call) {
  Padding padding{{}, fill_in_hundredths(call), is_set(call, "separate")};
  for (const Value& loop : call.items("across"))
    padding.across.append_range(select_loops(call.kernel(), call.session().past, loop, call.loop()));
  return compact_and_pad(std::move(kernel), call.loop(), padding);
}

Transformed run_compress_values(Kernel kernel, const Call& call) {
  const std::vector<std::string> ways{"uniform", "items", "values"};
  const auto way = std::ranges::find(ways, call.has("how") ? call.text("how") : "items");
  if (way == ways.end()) {
    Refusal refusal("there is no compression \"" + call.text("how") + '"');
    refusal.help = suggest_names(call.text("how"), ways);
    throw Refusal(refusal);
  }
  return compress_values(std::move(kernel), call.loop(), static_cast<Compression>(way - ways.begin()));
}

Transformed run_expect_trips(Kernel kernel, const Call& call) {
  const auto limit = [&](const char* name) {
    const std::int64_t value = call.has(name) ? call.integer(name) : 0;
    if (value < 0 || value > INT32_MAX) throw Refusal(std::string(name) + " must be from 0 to 2^31 - 1");
    return value;
  };
  return expect_trips(std::move(kernel), call.loop(), {limit("least"), limit("most"), is_set(call, "total")});
}

std::vector<Command> layout_commands() {
  const Argument loop{"loop"};
  const Argument name = optional({"name", Kind::Text});
  return {
      {"coalesce",
       {{"loops", Kind::Loop, Count::List}, name},
       "makes one loop over all iterations of a sparse nest",
       checked([](Kernel k, const Call& c) { return coalesce(std::move(k), c.loops(), c.text("name")); })},
      {"make_dense",
       {loop, name, options({{"by", Kind::Text}})},
       "puts a loop over the columns around a loop over a row's entries",
       checked([](Kernel k, const Call& c) {
         return make_dense(std::move(k), c.loop(), c.text("name"), c.text("by"));
       })},
      {"compact",
       {loop},
       "keeps the iterations that have entries, and lists the entries of each",
       checked([](Kernel k, const Call& c) { return compact(std::move(k), c.loop()); })},
      {"compact_and_pad",
       {loop,
        options({{"across", Kind::Loop, Count::List}, {"fill", Kind::Scalar}, {"separate", Kind::Boolean}})},
       "keeps the iterations that have entries, each as a dense block",
       checked(run_compact_and_pad)},
      {"narrow_indices",
       {loop},
       "stores a compacted loop's indices as 16-bit offsets",
       checked([](Kernel k, const Call& c) { return narrow_indices(std::move(k), c.loop()); })},
      {"compress_values",
       {loop, optional({"how", Kind::Text})},
       "stores each different item or value of a compacted loop once",
       checked(run_compress_values)},
  };
}

std::vector<Command> row_commands() {
  const Argument loop{"loop"};
  return {
      {"accumulate",
       {loop, options({{"merge", Kind::Boolean}})},
       "holds in a variable the element that a loop keeps updating",
       checked(
           [](Kernel k, const Call& c) { return accumulate(std::move(k), c.loop(), is_set(c, "merge")); })},
      {"sort_rows",
       {loop, options({{"window", Kind::Integer}, {"key", Kind::Text}})},
       "orders independent iterations by their length or by an array's values",
       checked([](Kernel k, const Call& c) {
         return sort_rows(std::move(k), c.loop(), {c.count("window"), c.text("key")});
       })},
      {"find_levels",
       {loop, options({{"unit", Kind::Integer}, {"window", Kind::Integer}})},
       "groups iterations into levels whose members are independent",
       checked([](Kernel k, const Call& c) {
         return find_levels(std::move(k), c.loop(), {c.count("unit", 1), c.count("window")});
       })},
      {"pack_rows",
       {loop},
       "copies what reordered rows read of the matrix beside their entries",
       checked([](Kernel k, const Call& c) { return pack_rows(std::move(k), c.loop()); })},
  };
}

std::vector<Command> choice_commands() {
  const Argument loop{"loop"};
  return {
      {"branch",
       {loop},
       "makes two copies of a loop, of which the second runs if the first's inspector gives up",
       checked([](Kernel k, const Call& c) { return branch(std::move(k), c.loop()); })},
      {"enter_branch",
       {loop, optional({"name", Kind::Text})},
       "limits the meaning of names to a loop's branch",
       checked([](Kernel k, const Call& c) { return enter_branch(std::move(k), c.loop(), c.text("name")); })},
      {"leave_branch", {}, "undoes the last enter_branch", checked([](Kernel k, const Call&) {
         return leave_branch(std::move(k));
       })},
      {"expect_trips",
       {loop, options({{"least", Kind::Integer}, {"most", Kind::Integer}, {"total", Kind::Boolean}})},
       "has the inspector give up unless a loop's mean length is in a range",
       checked(run_expect_trips)},
      {"expect_misses",
       {loop, {"kibibytes", Kind::Integer}, {"percent", Kind::Integer}},
       "has the inspector give up unless a loop's gathers often miss a cache",
       checked([](Kernel k, const Call& c) {
         return expect_misses(std::move(k), c.loop(), std::int64_t{1024} * c.count("kibibytes"),
                              c.count("percent"));
       })},
  };
}

}  // namespace

std::vector<Command> sparse_commands() {
  std::vector<Command> all = layout_commands();
  all.append_range(row_commands());
  all.append_range(choice_commands());
  return all;
}

}  // namespace floe
