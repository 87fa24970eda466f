// The commands that map loops and data to a GPU.
#include "codegen/cuda/device_model.h"
#include "inspector/prepare.h"
#include "inspector/reaches.h"
#include "polyhedral/legality.h"
#include "recipes/declaring.h"
#include "transforms/cuda/cudaize.h"
#include "transforms/cuda/staging.h"

namespace floe {
namespace {

Transformed run_cudaize(Kernel kernel, const Call& call) {
  GridChoice choice{{}, {}, call.list<std::int64_t>("threads"), call.count("resident")};
  for (const Value& loop : call.items("block"))
    choice.blocks.push_back(select_loops(call.kernel(), call.session().past, loop));
  for (const Value& loop : call.items("thread"))
    choice.threads.push_back(select_loops(call.kernel(), call.session().past, loop));
  for (const std::vector<Selection>& level : {choice.blocks, choice.threads})
    for (const Selection& loop : level) kernel = prepared_for_threads(std::move(kernel), loop);
  if (!kernel.extent_pass) kernel.extent_pass = source_extent_pass(kernel);
  return cudaize(std::move(kernel), choice);
}

/// recipes/lua/layouts.lua has turned order and transpose into the layout.
Transformed run_copy_to_shared(Kernel kernel, const Call& call) {
  const bool is_padded = call.has("pad") && call.integer("pad") != 0;
  const SharedOptions options{{call.text("layout"), is_padded ? call.count("pad") : 0, call.text("name")},
                              !call.has("pad"),
                              call.has("double_buffer") && std::get<bool>(call.value("double_buffer"))};
  Transformed result = copy_to_shared(std::move(kernel), call.text("what"), call.loop(), options);
  check_legality(result.kernel, "copy_to_shared");
  std::ignore = cuda::device_model(result.kernel);  // It refuses too much shared memory.
  return result;
}

}  // namespace

std::vector<Command> cuda_commands() {
  const Argument what{"what", Kind::Text};
  const Argument loop{"loop"};
  return {
      {"cudaize",
       {options({{"block", Kind::Loop, Count::List},
                 {"thread", Kind::Loop, Count::List},
                 {"threads", Kind::Integer, Count::List},
                 {"resident", Kind::Integer}})},
       "maps loops to the blocks and threads of a CUDA grid, x first",
       checked(run_cudaize)},
      {"copy_to_shared",
       {what, loop,
        options({{"layout", Kind::Text},
                 {"order", Kind::Integer, Count::List},
                 {"transpose", Kind::Boolean},
                 {"pad", Kind::Integer},
                 {"double_buffer", Kind::Boolean},
                 {"name", Kind::Text}})},
       "has a block's threads copy to shared memory what each iteration touches",
       checked(run_copy_to_shared)},
      {"copy_to_constant",
       {what},
       "serves a small array that the region only reads from the GPU's constant memory",
       checked([](Kernel k, const Call& c) { return copy_to_constant(std::move(k), c.text("what")); })},
      {"copy_to_registers",
       {what, loop, options({{"name", Kind::Text}})},
       "holds in each thread's registers what it touches during the whole loop",
       checked([](Kernel k, const Call& c) {
         return copy_to_registers(std::move(k), c.text("what"), c.loop(), {.name = c.text("name")});
       })},
  };
}

}  // namespace floe
