// What the files that declare transforming commands share.
#pragma once
#include "recipes/call.h"

namespace floe {

using Kind = ArgumentKind;
using Transform = Transformed (*)(Kernel, const Call&);

[[nodiscard]] Step step_of(Transform transform, const Call& call);
/// A command's function that applies the transformation, and keeps its result if that is legal.
[[nodiscard]] std::function<Values(const Call&)> checked(Transform transform);
/// The same for one that may turn a flat loop into a nest, whose outermost loop then answers to its name.
[[nodiscard]] std::function<Values(const Call&)> keeping_names(Transform transform);

[[nodiscard]] Argument optional(Argument argument);
[[nodiscard]] Argument options(std::vector<Argument> all);

/// Each group is declared in the file of its name.
[[nodiscard]] std::vector<Command> border_commands();
[[nodiscard]] std::vector<Command> sum_commands();
[[nodiscard]] std::vector<Command> memory_commands();
[[nodiscard]] std::vector<Command> stage_commands();
[[nodiscard]] std::vector<Command> time_commands();
[[nodiscard]] std::vector<Command> placement_commands();
[[nodiscard]] std::vector<Command> sparse_commands();
[[nodiscard]] std::vector<Command> cuda_commands();

}  // namespace floe
