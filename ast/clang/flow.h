// Which values reach a region, and which are read after it.
#pragma once
#include "ast/clang/facts.h"

namespace floe::front {

/// The flow of local variables' values into and out of a region.
class RegionFlow {
 public:
  RegionFlow(const Unit& unit, const VariableUses& uses, const RegionSite& site);

  [[nodiscard]] bool is_live_after(const clang::VarDecl* variable) const;
  [[nodiscard]] bool is_named_after(const clang::VarDecl* variable) const;
  [[nodiscard]] std::optional<std::int64_t> value_on_entry(const clang::VarDecl* variable) const;
  /// Whether the function's text before the region assigns to the variable, or to a member behind it.
  [[nodiscard]] bool is_changed_before(const clang::VarDecl* variable) const;
  /// Whether the function's text outside the region may store through the variable, or lets a call do so.
  [[nodiscard]] bool is_stored_through_outside(const clang::VarDecl* variable) const;

 private:
  [[nodiscard]] Statements statements_after(std::size_t level) const;

  const Unit& unit_;
  const VariableUses& uses_;
  const RegionSite& site_;
  bool has_goto_ = false;
  bool jumps_backwards_ = false;
};

}  // namespace floe::front
