// What kind of stencil a statement is.
#pragma once
#include <map>

#include "polyhedral/nest.h"

namespace floe {

enum class StencilShape : std::uint8_t { Point, Star, Box, Other };
/// In rising order of generality. Nonlinear also stands for a field whose points are not simply added up.
enum class Coefficients : std::uint8_t { Constant, Invariant, Varying, Nonlinear };
enum class Symmetry : std::uint8_t { Symmetric, Antisymmetric, None };

/// An array, or a time level or a component of one, as a statement reads it around each point of the grid.
struct StencilField {
  std::string array;
  std::vector<std::string> counters = {};               ///< For each dimension, the one that it follows.
  std::vector<std::vector<std::int64_t>> offsets = {};  ///< From those counters, in rising order.
  std::vector<std::string> weights = {};                ///< One for each offset, or none if Nonlinear.
  std::vector<std::int64_t> radius = {};  ///< For each dimension, around the middle of the offsets.
  std::vector<Symmetry> symmetry = {};    ///< Likewise.
  StencilShape shape = StencilShape::Point;
  Coefficients coefficients = Coefficients::Nonlinear;
};

/// The fields that the statement reads, once the temporaries and small loops around it are gathered. Empty
/// unless it reads some field at several offsets. Clamped and wrapped subscripts count as they are in the
/// interior.
[[nodiscard]] std::vector<StencilField> recognise_stencil(const Kernel& kernel, const Placement& place);

/// All the kernel's stencils, each under the last of the statements that make it up.
using Stencils = std::map<const Statement*, std::vector<StencilField>>;
[[nodiscard]] Stencils recognise_stencils(const Kernel& kernel);

/// The pieces and the copies of a statement, without those that only run along a border.
[[nodiscard]] std::vector<Statement> interior_pieces(const Kernel& kernel, int statement);

}  // namespace floe
