// The affine choices inside statements: clamps, wraps, mirrors and guards.
#pragma once
#include "polyhedral/extract/affine.h"

namespace floe {

class Choices {
 public:
  explicit Choices(const Kernel& kernel);
  Choices(const Choices&) = delete;
  Choices& operator=(const Choices&) = delete;
  ~Choices() = default;

  /// The instances at which a condition in the statement holds, if it is affine.
  [[nodiscard]] std::optional<isl::set> where_true(const Expr& condition, const Statement& statement);
  /// Sets of instances, whose edges are where one of the statement's choices goes another way.
  [[nodiscard]] std::vector<isl::set> regions_of(const Statement& statement);
  /// Makes the choices that go one way in all its instances, and drops the accesses that never happen.
  void settle(Statement& statement);

 private:
  class Folder;

  template <class Read>
  auto without_new_facts(const Expr& expr, const Statement& statement, const Read& read);
  [[nodiscard]] std::optional<isl::pw_aff> value(const Expr& expr, const Statement& statement);

  Kernel scratch_;
  Stores stores_;
  AffineReader reader_;
};

}  // namespace floe
