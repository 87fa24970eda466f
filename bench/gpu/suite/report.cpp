// Turns the rows of all cases into a table and JSON, and fails if any version did.
//
//   report TABLE JSON CASE...
#include <algorithm>
#include <cctype>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <span>
#include <sstream>
#include <vector>

#include "row.h"

namespace suite {
namespace {

using Rows = std::vector<Row>;
using Cells = std::vector<std::string>;

Rows read_case(const std::string& path) {
  std::ifstream file(path);
  Rows rows{std::istream_iterator<Row>(file), {}};
  if (rows.empty()) {
    rows.emplace_back().problem = path;
    rows.back().failure = "the case did not run";
  }
  return rows;
}

bool has_failed(const Row& row) { return !row.failure.empty(); }

/// In billions a second, or 0.
double rate_of(const Row& row) { return row.seconds > 0 ? row.work / row.seconds / 1e9 : 0; }

struct Ratio {
  double value = 0;
  std::string against;
};

Ratio ratio_of(const Row& row, const Rows& rows) {
  const Row* best = nullptr;
  for (const Row& peer : rows) {
    const bool is_yardstick =
        row.bytes_each ? peer.problem == "copy" : peer.problem == row.problem && peer.size == row.size;
    if (peer.is_peer && is_yardstick && rate_of(peer) > (best ? rate_of(*best) : 0)) best = &peer;
  }
  if (!best || row.seconds == 0) return {};
  return {rate_of(row) * std::max(row.bytes_each, 1) / rate_of(*best),
          row.bytes_each > 1 ? "bound for single sweeps" : best->version};
}

std::string verdict_on(const Row& row, const Rows& rows) {
  if (has_failed(row)) return "FAILED";
  if (std::ranges::any_of(
          rows, [&](const Row& other) { return other.version == row.version && has_failed(other); }))
    return "FAILED elsewhere";
  return row.is_checked ? "ok" : "ok when smaller";
}

std::string figure(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return value > 0 ? text.str() : "-";
}

void print_aligned(std::ostream& out, const std::vector<Cells>& lines, const std::string& sides) {
  std::vector<size_t> widths(sides.size());
  for (const Cells& cells : lines)
    for (size_t k = 0; k < cells.size(); k++) widths[k] = std::max(widths[k], cells[k].size());
  for (const Cells& cells : lines) {
    for (size_t k = 0; k + 1 < cells.size(); k++)
      out << (sides[k] == '<' ? std::left : std::right) << std::setw(static_cast<int>(widths[k])) << cells[k]
          << "  ";
    out << cells.back() << '\n';
  }
}

std::string device_of(const Rows& rows) {
  const auto found = std::ranges::find_if_not(rows, &std::string::empty, &Row::device);
  return found == rows.end() ? "none" : found->device;
}

void print_table(std::ostream& out, const Rows& rows) {
  std::vector<Cells> lines{{"version", "size", "check", "ms", "rate", "", "ratio", "to"}};
  for (const Row& row : rows) {
    if (row.seconds == 0 && !has_failed(row)) continue;
    const Ratio ratio = ratio_of(row, rows);
    lines.push_back({row.version, row.size, verdict_on(row, rows), figure(row.seconds * 1e3, 3),
                     figure(rate_of(row), 1), row.unit, figure(ratio.value, 2), ratio.against});
  }
  out << "Device: " << device_of(rows) << "\n\n";
  print_aligned(out, lines, "<<<>><><");
  out << '\n';
  for (const Row& row : rows)
    if (has_failed(row))
      out << row.problem << ": " << row.version << " at " << row.size << ": " << row.failure << '\n';
  out << std::ranges::count_if(rows, has_failed) << " of " << rows.size() << " runs failed.\n";
}

auto json_string(std::string& text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return !std::isprint(letter); }, ' ');
  return std::quoted(text);
}

void print_json_row(std::ostream& out, Row row, Ratio ratio) {
  const auto text = [&](const char* key, std::string& value) {
    out << ", \"" << key << "\": ";
    value.empty() ? out << "null" : out << json_string(value);
  };
  const auto number = [&](const char* key, double value) {
    out << ", \"" << key << "\": ";
    value > 0 ? out << value : out << "null";
  };
  out << "{\"problem\": " << json_string(row.problem);
  text("version", row.version);
  text("size", row.size);
  out << std::boolalpha << ", \"peer\": " << row.is_peer << ", \"checked\": " << row.is_checked;
  text("failure", row.failure);
  number("seconds", row.seconds);
  number("rate", rate_of(row));
  text("unit", row.unit);
  number("ratio", ratio.value);
  text("against", ratio.against);
  out << '}';
}

void print_json(std::ostream& out, const Rows& rows) {
  std::string device = device_of(rows);
  out << "{\"device\": " << json_string(device) << ", \"runs\": [";
  for (const Row& row : rows) {
    out << (&row == rows.data() ? "\n  " : ",\n  ");
    print_json_row(out, row, ratio_of(row, rows));
  }
  out << "\n]}\n";
}

}  // namespace
}  // namespace suite

int main(int count, char** words) {
  if (count < 4) return 2;
  suite::Rows rows;
  for (const char* path : std::span(words + 3, words + count))
    std::ranges::copy(suite::read_case(path), std::back_inserter(rows));
  std::ofstream table(words[1]), json(words[2]);
  suite::print_table(std::cout, rows);
  suite::print_table(table, rows);
  suite::print_json(json, rows);
  return std::ranges::any_of(rows, suite::has_failed) || !table.flush() || !json.flush() ? 1 : 0;
}
