// Matching the names in `--size` with a program's inputs.
#pragma once
#include "harness/driver.h"

namespace floe::harness {

using NamedValues = std::map<std::string, std::string>;

/// The values for the subject's sizes. A member answers to `t->rows` and to `rows`.
[[nodiscard]] Values given_sizes(const Subject& subject, const NamedValues& given);

/// The values for the other scalars, as C constants. Throws a Refusal for a name that is no input of any
/// subject, and for a value that its input cannot hold.
[[nodiscard]] NamedValues given_settings(const std::vector<Subject>& subjects, const NamedValues& given);

}  // namespace floe::harness
