// The commands that say how vectors reach memory.
#include "recipes/declaring.h"
#include "recipes/machine.h"
#include "transforms/storage/stream.h"

namespace floe {
namespace {

Transformed run_stream(Kernel kernel, const Call& call) {
  std::optional<std::int64_t> cache_bytes;
  if (!call.has("always") || !std::get<bool>(call.value("always"))) {
    const Machine machine = machine_named(call.session().options.cpu);
    cache_bytes = std::max(machine.l3_bytes, machine.l2_bytes);
  }
  return stream(std::move(kernel), call.text("array"), call.has("loop") ? call.loop() : Selection(),
                cache_bytes);
}

}  // namespace

std::vector<Command> memory_commands() {
  const Argument array{"array", Kind::Text};
  return {
      {"stream",
       {array, optional({"loop"}), options({{"always", Kind::Boolean}})},
       "lets vector stores to an array bypass the cache",
       checked(run_stream)},
      {"align",
       {array, {"loop"}},
       "starts a vectorised loop's strips on an array's vector boundaries",
       checked([](Kernel k, const Call& c) { return align(std::move(k), c.text("array"), c.loop()); })},
  };
}

}  // namespace floe
