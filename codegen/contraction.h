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

/// Makes a temporary of each local array that contraction will then shrink. It must come before barriers and
/// waits are placed, since the storage of a temporary is used again.
[[nodiscard]] Kernel with_local_arrays_taken_over(Kernel kernel);

/// Finds the least storage that the temporaries need in the kernel's final order, and points their accesses
/// at it. Each is declared in the innermost loop whose iterations share none of its cells, which makes it
/// private to a thread, a lane or an unrolled copy where need be, and is as large as one such iteration's
/// cells. Where only a few rows of those are in use at a time, it holds just them, by a modulus.
[[nodiscard]] StoragePlan contract_temporaries(Kernel& kernel);

}  // namespace floe
