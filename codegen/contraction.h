#pragma once
#include <map>

#include "polyhedral/kernel.h"

namespace floe {

struct StoragePlan {
  std::map<int, std::vector<Variable>> declarations;  ///< By the loop whose body has them; 0 for the region.
};

/// Makes a temporary of each local array that contraction will then shrink. It must come before barriers and
/// waits are placed, since the storage of a temporary is used again.
[[nodiscard]] Kernel with_local_arrays_taken_over(Kernel kernel);

/// Finds the least storage that the temporaries need in the kernel's final order, and points their accesses
/// at it. Each is declared in the innermost loop whose iterations share none of its cells, which makes it
/// private to a thread, a lane or an unrolled copy where need be, and is as large as one such iteration's
/// cells. Where only a few rows of those are in use at a time, it holds just them, by a modulus.
[[nodiscard]] StoragePlan contract_temporaries(Kernel& kernel);

struct StoredArray {
  Array array;
  int scope = 0;  ///< The loop in whose body it could be declared; 0 for the region.
};

/// The same for one temporary, ahead of the others. Its storage becomes ordinary arrays, whose cells tell
/// which accesses use the same memory. Declaring them is left to the caller.
[[nodiscard]] std::vector<StoredArray> lay_out(Kernel& kernel, const Array& array);

}  // namespace floe
