#include "row.h"

#include <iomanip>
#include <istream>
#include <ostream>

namespace suite {

std::ostream& operator<<(std::ostream& out, const Row& row) {
  return out << std::setprecision(9) << row.problem << ' ' << row.size << ' ' << row.version << ' '
             << row.unit << ' ' << row.bytes_each << ' ' << row.is_peer << ' ' << row.is_checked << ' '
             << row.work << ' ' << row.seconds << ' ' << std::quoted(row.device) << ' '
             << std::quoted(row.failure) << '\n';
}

std::istream& operator>>(std::istream& in, Row& row) {
  return in >> row.problem >> row.size >> row.version >> row.unit >> row.bytes_each >> row.is_peer >>
         row.is_checked >> row.work >> row.seconds >> std::quoted(row.device) >> std::quoted(row.failure);
}

}  // namespace suite
