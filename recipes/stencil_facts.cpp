#include "recipes/stencil_facts.h"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <array>

namespace floe {
namespace {

/// More offsets than a 3 x 3 box has are left to `--json`.
constexpr std::size_t kMostListed = 9;

std::string name_of(StencilShape shape) {
  return std::array{"point", "star", "box", "other"}[static_cast<int>(shape)];
}

std::string name_of(Coefficients kind) {
  return std::array{"constant", "invariant", "varying", "nonlinear"}[static_cast<int>(kind)];
}

std::string name_of(Symmetry symmetry) {
  return std::array{"symmetric", "antisymmetric", "none"}[static_cast<int>(symmetry)];
}

std::string symmetry_text(const StencilField& field) {
  std::string text;
  for (const Symmetry kind : {Symmetry::Symmetric, Symmetry::Antisymmetric}) {
    std::vector<std::string> counters;
    for (std::size_t k = 0; k < field.counters.size(); ++k)
      if (field.symmetry[k] == kind && field.radius[k] > 0) counters.push_back(field.counters[k]);
    if (!counters.empty()) text += fmt::format("; {} in {}", name_of(kind), fmt::join(counters, ", "));
  }
  return text.empty() ? "; no symmetry" : text;
}

Table field_table(const StencilField& field) {
  Table offsets;
  for (const std::vector<std::int64_t>& offset : field.offsets) offsets.items.emplace_back(list_of(offset));
  Table symmetry;
  for (const Symmetry kind : field.symmetry) symmetry.items.emplace_back(name_of(kind));
  return Table()
      .set("array", field.array)
      .set("shape", name_of(field.shape))
      .set("points", std::int64_t{std::ssize(field.offsets)})
      .set("counters", list_of(field.counters))
      .set("radius", list_of(field.radius))
      .set("offsets", offsets)
      .set("coefficients", name_of(field.coefficients))
      .set("weights", list_of(field.weights))
      .set("symmetry", symmetry);
}

}  // namespace

std::string field_text(const StencilField& field) {
  std::string offsets;
  for (const std::vector<std::int64_t>& offset : field.offsets)
    offsets += fmt::format(" ({})", fmt::join(offset, ", "));
  if (field.shape == StencilShape::Point) return fmt::format("{}: offset{}", field.array, offsets);
  std::vector<std::string> radii;
  for (std::size_t k = 0; k < field.counters.size(); ++k)
    radii.push_back(fmt::format("{}: {}", field.counters[k], field.radius[k]));
  return fmt::format("{}: {}{} points; radius ({}); {}{}{}{}", field.array,
                     field.shape == StencilShape::Other ? "" : name_of(field.shape) + " of ",
                     field.offsets.size(), fmt::join(radii, ", "), name_of(field.coefficients),
                     field.coefficients == Coefficients::Nonlinear ? "" : " coefficients",
                     symmetry_text(field), field.offsets.size() > kMostListed ? "" : "; offsets" + offsets);
}

Value stencil_value(const std::vector<StencilField>& fields) {
  if (fields.empty()) return {};
  Table list;
  for (const StencilField& field : fields) list.items.emplace_back(field_table(field));
  const auto widest =
      std::ranges::max_element(fields, {}, [](const StencilField& field) { return field.offsets.size(); });
  return field_table(*widest).set("fields", list);
}

}  // namespace floe
