// A sparse matrix, whatever arrays a kernel keeps it in.
#pragma once
#include <cstdint>
#include <vector>

namespace floe::harness {

struct Entry {
  std::int32_t row = 0;  ///< From 0, like the column.
  std::int32_t column = 0;
  double value = 0;

  bool operator==(const Entry&) const = default;
};

struct Matrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<Entry> entries = {};  ///< Row by row. A row's columns may repeat, and come in any order.
};

/// Where each row has its one diagonal entry.
enum class Diagonal : std::uint8_t {
  Optional,  ///< It is an entry like any other.
  First,
  Last,
  Between,  ///< After the entries to its left, and before those to its right.
};

enum class Triangle : std::uint8_t { Both, Lower, Upper };

/// What a kernel asks of a matrix.
struct Form {
  Diagonal diagonal = Diagonal::Optional;
  Triangle triangle = Triangle::Both;  ///< A strict one, unless there must be a diagonal.
  bool is_symmetric = false;
  /// The other entries of a row add up to less than 1 in magnitude, and its diagonal is at least 1.
  bool is_dominant = false;
};

/// The matrix in that form. Entries are dropped evenly if there are more than `most_entries`.
[[nodiscard]] Matrix in_form(Matrix matrix, const Form& form, std::int64_t most_entries);

}  // namespace floe::harness
