// What one version gave at one size. It passes from `measure` to `report` as a line of text.
#pragma once
#include <iosfwd>
#include <string>

namespace suite {

struct Row {
  std::string problem, size, version, unit;
  int bytes_each = 0;  // If set, the ratio is to copy bandwidth.
  bool is_peer = false, is_checked = false;
  double work = 0, seconds = 0;
  std::string device, failure;
};

std::ostream& operator<<(std::ostream& out, const Row& row);
std::istream& operator>>(std::istream& in, Row& row);

}  // namespace suite
