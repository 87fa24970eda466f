// The part of a driver that is the same for every region. It is a translation unit of its own, so that the C
// library's names cannot collide with the program's.
#pragma once
#include <string_view>

namespace floe::harness {

/// The prototypes, for both translation units.
extern const std::string_view kRuntimeDeclarations;

/// The header of a loop that runs its body once, and counts that time as the executor's.
extern const std::string_view kExecutorTimer;

/// Goes before a .cu file. It lets each run choose the width of the indices, and times a real device's work.
extern const std::string_view kCudaPrelude;

/// The definitions and `main`, whose arguments are pairs of a name and a value.
extern const std::string_view kRuntimeDefinitions;

}  // namespace floe::harness
