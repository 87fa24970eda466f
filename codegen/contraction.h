#pragma once
#include <map>

#include "polyhedral/kernel.h"

namespace floe {

/// A subscript of a temporary, which stays an isl function until the final loops are known.
struct PendingSubscript {
  Variable placeholder;
  isl::pw_aff value;
};

struct StoragePlan {
  std::map<int, std::vector<Variable>> declarations;  ///< By the loop whose body has them; 0 for the region.
  std::map<const Statement*, std::vector<PendingSubscript>> subscripts;
};

/// Finds the least storage that the temporaries need in the kernel's final order, and points their accesses
/// at it. Each is declared in the innermost loop whose iterations share none of its cells, which makes it
/// private to a thread, a lane or an unrolled copy where need be, and is as large as one such iteration's
/// cells. Where only a few rows of those are in use at a time, it holds just them, by a modulus. A local
/// array of the program becomes a temporary if that makes it smaller.
[[nodiscard]] StoragePlan contract_temporaries(Kernel& kernel);

}  // namespace floe
