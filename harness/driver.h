// The C that runs a region: the program's file, then a copy of each region in a function of its own, and the
// code that makes its inputs. The copy starts from any state, whatever the function does before the region.
#pragma once
#include "codegen/emit.h"
#include "harness/subject.h"

namespace floe::harness {

/// What the drivers of all versions share.
struct DriverPlan {
  const SourceFile* source = nullptr;
  std::vector<Subject> subjects = {};
  std::shared_ptr<const SourceText> initialiser = {};
  /// Values that the user gave to scalars which are not sizes, by `scalar_name`.
  std::map<std::string, std::string> settings = {};
};

/// The regions as the source has them.
[[nodiscard]] std::vector<RegionText> original_regions(const SourceFile& source);

/// What the user calls the cells if there is just one, as in `alpha` or `p->alpha`; else empty.
[[nodiscard]] std::string scalar_name(const Cells& cells);

[[nodiscard]] bool has_initialiser(const DriverPlan& plan, const Subject& subject);

enum class Calls : std::uint8_t {
  Regions,
  RegionsAndFunctions,  ///< Also the whole function, where that is worth it, if the command line says so.
  Peer,                 ///< Only the whole function, which another file defines.
};

[[nodiscard]] std::string driver_text(const DriverPlan& plan, const std::vector<RegionText>& code,
                                      Calls calls);

}  // namespace floe::harness
