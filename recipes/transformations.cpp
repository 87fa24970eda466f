// The commands that change the kernel.
#include <fmt/format.h>

#include <algorithm>

#include "inspector/prepare.h"
#include "recipes/declaring.h"
#include "recipes/machine.h"
#include "transforms/affine/assume.h"
#include "transforms/affine/distribute.h"
#include "transforms/affine/fuse.h"
#include "transforms/affine/permute.h"
#include "transforms/affine/recount.h"
#include "transforms/affine/remap.h"
#include "transforms/affine/rename.h"
#include "transforms/affine/split.h"
#include "transforms/affine/tile.h"
#include "transforms/parallel/marks.h"
#include "transforms/parallel/reassociate.h"
#include "transforms/storage/datacopy.h"
#include "transforms/storage/expand.h"
#include "transforms/storage/prefetch.h"

namespace floe {
namespace {

Transformed run_skew(Kernel kernel, const Call& call) {
  const Value given = call.value("factors");
  std::vector<std::pair<Selection, std::int64_t>> factors;
  for (const auto& [outer, factor] : std::get<Table>(given).fields)
    factors.emplace_back(select_loops(call.kernel(), call.session().past, outer, call.loop()),
                         std::get<std::int64_t>(factor));
  std::ranges::sort(factors, {}, [&](const auto& term) {
    return std::pair(depth_of(call.kernel(), term.first.front()), term);
  });
  return skew(std::move(kernel), call.loop(), factors, call.text("name"));
}

Values run_fuse(const Call& call) {
  const Step step =
      step_of([](Kernel kernel, const Call& c) { return fuse(std::move(kernel), c.loops()); }, call);
  std::map<int, std::string> names;
  for (const Selection& loop : step.loops)
    for (const int piece : loop) names[piece] = path_to(call.kernel(), piece).back()->name;
  Values handles = call.apply(step);
  call.session().past.fused_names.merge(names);
  return handles;
}

Values run_unroll(const Call& call) {
  const Selection loop = call.loop();
  const int factor = call.count("factor");
  const bool jam =
      call.has("jam") ? std::get<bool>(call.value("jam")) : !has_nothing_to_jam(call.kernel(), loop, factor);
  Step step = call.step([&](Kernel kernel) { return unroll(std::move(kernel), loop, factor, jam); });
  step.fallback = [&](Kernel kernel) { return unroll(std::move(kernel), loop, factor, false); };
  step.fallback_text =
      fmt::format("unroll(\"{}\", {}, {{jam = false}})",
                  recipe_name(call.kernel(), *path_to(call.kernel(), loop.front()).back()), factor);
  return call.apply(step);
}

Transformed run_datacopy(Kernel kernel, const Call& call) {
  // recipes/lua/layouts.lua has turned order, transpose and panel into the layout.
  const bool is_padded = call.has("pad") && call.integer("pad") != 0;
  return datacopy(std::move(kernel), call.text("what"), call.loop(),
                  {call.text("layout"), is_padded ? call.count("pad") : 0, call.text("name")});
}

std::vector<Command> reordering_commands() {
  const Argument loop{"loop"};
  const Argument names = optional({"names", Kind::Text, Count::List});
  return {
      {"permute",
       {{"loops", Kind::Loop, Count::Rest}},
       "reorders nested loops, outermost first",
       checked([](Kernel k, const Call& c) { return permute(std::move(k), c.loops()); })},
      {"tile",
       {{"loops", Kind::Loop, Count::List}, {"sizes", Kind::Integer, Count::List}, names},
       "cuts loops into tiles and returns the control loops",
       checked([](Kernel k, const Call& c) {
         return tile(std::move(k), c.loops(), c.list<std::int64_t>("sizes"), c.list<std::string>("names"));
       })},
      {"shift",
       {loop, {"amount", Kind::Integer}},
       "runs a loop's iterations later",
       checked([](Kernel k, const Call& c) { return shift(std::move(k), c.loop(), c.integer("amount")); })},
      {"skew",
       {loop, {"factors", Kind::Factors}, optional({"name", Kind::Text})},
       "adds multiples of outer loops to a loop's counter",
       checked(run_skew)},
      {"scale",
       {loop, {"factor", Kind::Integer}},
       "multiplies a loop's counter and its step",
       checked([](Kernel k, const Call& c) { return scale(std::move(k), c.loop(), c.integer("factor")); })},
      {"reverse", {loop}, "runs a loop backwards", checked([](Kernel k, const Call& c) {
         return reverse(std::move(k), c.loop());
       })},
      {"remap",
       {{"loops", Kind::Loop, Count::List}, {"map", Kind::Text}, names},
       "replaces nested loops by their image under an affine map",
       checked([](Kernel k, const Call& c) {
         return remap(std::move(k), c.loops(), c.text("map"), c.list<std::string>("names"));
       })},
  };
}

std::vector<Command> restructuring_commands() {
  const Argument loop{"loop"};
  return {
      {"fuse",
       {{"loops", Kind::Loop, Count::Rest}},
       "joins sibling loops, matching equal counter values",
       run_fuse},
      {"distribute",
       {loop, optional({"at", Kind::Loop})},
       "makes one copy of a loop for each statement or loop in its body, or cuts it in two",
       checked([](Kernel k, const Call& c) {
         return c.has("at") ? distribute_at(std::move(k), c.loop(), c.loop("at"))
                            : distribute(std::move(k), c.loop());
       })},
      {"rename",
       {{"loops", Kind::Loop, Count::List}, {"name", Kind::Text}},
       "gives loops one name, which then means all of them",
       checked([](Kernel k, const Call& c) { return rename(std::move(k), c.loops(), c.text("name")); })},
      {"peel",
       {loop, {"count", Kind::Integer}},
       "takes out the first iterations or, if negative, the last",
       checked([](Kernel k, const Call& c) { return peel(std::move(k), c.loop(), c.integer("count")); })},
      {"split",
       {loop, {"condition", Kind::Text}},
       "makes two loops: where the condition holds, then the rest",
       checked([](Kernel k, const Call& c) { return split(std::move(k), c.loop(), c.text("condition")); })},
  };
}

std::vector<Command> marking_commands() {
  const Argument loop{"loop"};
  return {
      {"unroll",
       {loop, {"factor", Kind::Integer}, options({{"jam", Kind::Boolean}})},
       "unrolls a loop, and jams the loops inside it",
       run_unroll},
      {"vectorize",
       {loop, optional({"lanes", Kind::Integer})},
       "runs consecutive iterations in a vector's lanes",
       checked([](Kernel k, const Call& c) {
         return vectorize(prepared_for_vectors(std::move(k)), c.loop(), c.count("lanes"),
                          vector_unit(c.session().options.cpu).bytes);
       })},
      {"serial", {loop}, "takes a loop away from the threads again", checked([](Kernel k, const Call& c) {
         return serial(std::move(k), c.loop());
       })},
      {"parallel",
       {loop, options({{"schedule", Kind::Text}, {"chunk", Kind::Integer}, {"collapse", Kind::Integer}})},
       "shares a loop's iterations among OpenMP threads",
       checked([](Kernel k, const Call& c) {
         return parallel(prepared_for_threads(std::move(k), c.loop()), c.loop(),
                         {c.text("schedule"), c.count("chunk"), c.count("collapse", 1)});
       })},
  };
}

std::vector<Command> storage_commands() {
  const Argument loop{"loop"};
  const Argument copy_options = options({{"layout", Kind::Text},
                                         {"order", Kind::Integer, Count::List},
                                         {"transpose", Kind::Boolean},
                                         {"panel", Kind::Integer, Count::List},
                                         {"pad", Kind::Integer},
                                         {"name", Kind::Text}});
  return {
      {"datacopy",
       {{"what", Kind::Text}, loop, copy_options},
       "works on a contiguous copy of what each iteration touches",
       checked(run_datacopy)},
      {"scalar_replace",
       {{"what", Kind::Text}, loop},
       "holds in variables the elements that an iteration reuses",
       checked(
           [](Kernel k, const Call& c) { return scalar_replace(std::move(k), c.text("what"), c.loop()); })},
      {"expand",
       {{"array", Kind::Text}, loop},
       "gives each iteration its own copy of a scalar or an array",
       checked([](Kernel k, const Call& c) { return expand(std::move(k), c.text("array"), c.loop()); })},
      {"prefetch",
       {{"array", Kind::Text}, loop, {"distance", Kind::Integer}},
       "asks for cache lines some iterations ahead",
       checked([](Kernel k, const Call& c) {
         return prefetch(std::move(k), c.text("array"), c.loop(), c.integer("distance"));
       })},
  };
}

std::vector<Command> permitting_commands() {
  return {
      {"assume",
       {{"fact", Kind::Text}},
       "states a fact about the parameters, which is tested on entry",
       checked([](Kernel k, const Call& c) { return assume(std::move(k), c.text("fact")); })},
      {"reassociate",
       {optional({"loop"})},
       "permits floating-point sums and products to be reordered, everywhere or in one loop",
       checked([](Kernel k, const Call& c) {
         return reassociate(std::move(k), c.has("loop") ? c.loop() : Selection{});
       })},
  };
}

bool is_empty_piece(const Value& loop) {
  const auto* handle = std::get_if<LoopHandle>(&loop);
  return handle != nullptr && handle->lineage.empty();
}

/// Whether `split` or `peel` leaves a piece empty depends on the sizes, which a recipe need not know.
/// So a command on such a piece does nothing, and gives as many empty pieces as a recipe is likely to ask
/// for.
std::function<Values(const Call&)> skipping_empty_pieces(std::function<Values(const Call&)> run) {
  constexpr std::size_t kHandles = 8;
  return [run = std::move(run)](const Call& call) {
    const bool is_empty =
        is_empty_piece(call.value("loop")) || std::ranges::any_of(call.items("loops"), is_empty_piece);
    return is_empty ? Values(kHandles, LoopHandle{}) : run(call);
  };
}

}  // namespace

std::vector<Command> transforming_commands() {
  std::vector<Command> all;
  for (const auto group : {reordering_commands, restructuring_commands, marking_commands, storage_commands,
                           permitting_commands, border_commands, sum_commands, memory_commands,
                           stage_commands, time_commands, placement_commands, sparse_commands, cuda_commands})
    std::ranges::move(group(), std::back_inserter(all));
  for (Command& command : all) command.run = skipping_empty_pieces(std::move(command.run));
  return all;
}

}  // namespace floe
