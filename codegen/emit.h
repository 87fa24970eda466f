// From kernels to the text of the output file.
#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// A file with its regions modelled and its recipe applied; the vectors go with `source.regions`.
struct Program {
  SourceFile source;
  std::vector<Kernel> original;
  std::vector<Kernel> transformed;
  std::string recipe_path;
};

/// The text that takes a region's place.
struct RegionText {
  std::string helpers;  ///< For file scope, before the function.
  std::string code;
  std::string routines = {};  ///< For file scope, after the function: those that keep an inspector's plan.
  std::string declarations = {};  ///< Of the routines, for a header.
  std::string cuda = {};          ///< For the CUDA file, after that of the regions before it.
};

/// One for each region. A region that no command changed keeps its text and has no helpers.
/// Where a region has an inspector, the line `before_executor` goes just before the block of its loops.
[[nodiscard]] std::vector<RegionText> generate_regions(const Program& program,
                                                       const std::string& before_executor = {});
/// The same for one of several programs that share a CUDA file, which already has the helpers `in_cuda`.
[[nodiscard]] std::vector<RegionText> generate_regions(const Program& program,
                                                       const std::string& before_executor,
                                                       std::set<std::string>& in_cuda);

/// The CUDA file that goes with the C; empty if no region is mapped to a GPU.
[[nodiscard]] std::string cuda_file(const std::vector<RegionText>& regions);

/// The file with the regions replaced, and all else as it was.
[[nodiscard]] std::string splice_regions(const SourceFile& source, const std::vector<RegionText>& regions);

}  // namespace floe
