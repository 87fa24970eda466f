#pragma once
#include "polyhedral/extract/mentions.h"

namespace floe {

/// Where the region declares a variable: each iteration of that many loops has its own.
using DeclarationDepths = std::map<Variable, int>;

Array add_token(Kernel& kernel, ArrayKind kind, const std::string& name, int rank);

/// Groups the drafts' mentions into the kernel's arrays, gives each statement its accesses,
/// and records the arrays that are overlapping views of the same elements.
void build_arrays(Kernel& kernel, std::vector<Draft>& drafts, const DeclarationDepths& declared,
                  AffineReader& reader, Stores& stores);

}  // namespace floe
