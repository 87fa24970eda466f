#include "harness/matrix_market.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

namespace floe::harness {
namespace {

using llvm::StringRef;

/// Rows and columns take memory even if they are empty, so the file's length is no limit on them.
constexpr std::int64_t kLargestSide = 100'000'000;
/// With their mirror images and a diagonal, an `int` still counts them.
constexpr std::int64_t kMostEntries = 1'000'000'000;
constexpr std::uintmax_t kLargestFile = std::uintmax_t{4} << 30;
/// Longer lines are not quoted in messages. The format allows 1024 characters.
constexpr std::size_t kLongestQuotedLine = 1024;

bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

/// As C or Fortran writes it: `1.5e3`, `+1.5D+03`, or `1.5+103` where the exponent has three digits.
std::optional<double> parse_real(StringRef word) {
  std::string text = word.drop_front(word.starts_with('+') ? 1 : 0).str();
  std::ranges::replace_if(text, [](char letter) { return letter == 'd' || letter == 'D'; }, 'e');
  const std::size_t sign = text.find_first_of("+-", 1);
  if (sign != std::string::npos && llvm::toLower(text[sign - 1]) != 'e') text.insert(sign, "e");
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument) return {};
  // Too small a number is 0, and too large a one is not finite.
  if (error == std::errc::result_out_of_range) value = std::strtod(text.c_str(), nullptr);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

class Reader {
 public:
  explicit Reader(std::shared_ptr<const SourceText> file) : file_(std::move(file)), rest_(file_->bytes) {}

  Matrix read() {
    read_banner();
    const std::int64_t count = read_sizes();
    const StringRef promise = word_;
    for (std::int64_t k = 0; k < count; k++) {
      if (!next_data_line())
        refuse(fmt::format("the file ends after {} of its {} entries", k, count), promise);
      read_entry();
    }
    if (next_data_line()) refuse(fmt::format("the file has more than its {} entries", count), line_);
    std::ranges::stable_sort(matrix_.entries, {},
                             [](const Entry& entry) { return (entry.row * kLargestSide) + entry.column; });
    return std::move(matrix_);
  }

 private:
  [[noreturn]] void refuse(const std::string& message, StringRef where, const std::string& help = "") const {
    Location location{file_, static_cast<std::size_t>(where.data() - file_->bytes.data()), where.size()};
    Refusal refusal(message, location);
    if (whole_line_.size() > kLongestQuotedLine || !llvm::all_of(whole_line_, is_text))
      refusal = Refusal(fmt::format("{}:{}: {}", file_->path, location.line(), message));
    refusal.help = help;
    throw refusal;
  }

  static bool is_text(char letter) { return llvm::isPrint(letter) || is_blank(letter); }

  void next_line() {
    whole_line_ = rest_.take_until([](char letter) { return letter == '\n'; });
    rest_ = rest_.substr(whole_line_.size() + 1);
    line_ = whole_line_.drop_while(is_blank);
  }

  bool next_data_line() {
    while (!rest_.empty()) {
      next_line();
      if (!line_.empty() && !line_.starts_with('%')) return true;
    }
    return false;
  }

  StringRef next_word(const char* what) {
    word_ = line_.take_until(is_blank);
    if (word_.empty()) refuse(fmt::format("the line ends where {} should be", what), word_);
    line_ = line_.drop_front(word_.size()).drop_while(is_blank);
    return word_;
  }

  void end_line() const {
    if (!line_.empty()) refuse("expected the end of the line", line_);
  }

  std::string next_keyword(const char* what, const std::vector<std::string>& supported) {
    const std::string keyword = next_word(what).lower();
    if (!std::ranges::contains(supported, keyword))
      refuse(fmt::format("Floe reads only files where {} is `{}`", what, fmt::join(supported, "` or `")),
             word_);
    return keyword;
  }

  std::int64_t next_integer(const char* what, std::int64_t least, std::int64_t most) {
    StringRef digits = next_word(what);
    digits.consume_front("+");
    std::int64_t value = 0;
    if (!llvm::to_integer(digits, value, 10) || value < least || value > most)
      refuse(fmt::format("{} must be an integer from {} to {}", what, least, most), word_);
    return value;
  }

  void read_banner() {
    rest_.consume_front("\xEF\xBB\xBF");
    next_line();
    if (!line_.take_until(is_blank).equals_insensitive("%%MatrixMarket")) {
      refuse("this is not a Matrix Market file, which starts with `%%MatrixMarket`", line_,
             line_.starts_with("\x1F\x8B") ? "it is compressed, so unpack it first" : "");
    }
    next_word("the banner");
    next_keyword("the object", {"matrix"});
    next_keyword("the format", {"coordinate"});
    has_values_ = next_keyword("the field", {"real", "double", "integer", "pattern"}) != "pattern";
    const std::string symmetry = next_keyword("the symmetry", {"general", "symmetric", "skew-symmetric"});
    mirror_factor_ = symmetry == "general" ? 0 : symmetry == "symmetric" ? 1 : -1;
    end_line();
  }

  /// Gives the number of entries. Nothing is allocated on its word.
  std::int64_t read_sizes() {
    if (!next_data_line()) refuse("the file ends before its numbers of rows, columns and entries", line_);
    matrix_.rows = next_integer("the number of rows", 0, kLargestSide);
    matrix_.columns = next_integer("the number of columns", 0, kLargestSide);
    if (mirror_factor_ != 0 && matrix_.rows != matrix_.columns)
      refuse("a matrix with a symmetry must be square", word_);
    const bool is_empty = matrix_.rows == 0 || matrix_.columns == 0;
    const std::int64_t count = next_integer("the number of entries", 0, is_empty ? 0 : kMostEntries);
    end_line();
    return count;
  }

  void read_entry() {
    const auto row = static_cast<std::int32_t>(next_integer("the row", 1, matrix_.rows) - 1);
    const auto column = static_cast<std::int32_t>(next_integer("the column", 1, matrix_.columns) - 1);
    const std::optional<double> value = has_values_ ? parse_real(next_word("the value")) : 1.0;
    if (!value) refuse("the value must be a finite number", word_);
    if (mirror_factor_ < 0 && row == column && *value != 0)
      refuse("a skew-symmetric matrix has only zeros on its diagonal", word_);
    end_line();
    matrix_.entries.push_back({row, column, *value});
    if (mirror_factor_ != 0 && row != column)
      matrix_.entries.push_back({column, row, mirror_factor_ * *value});
  }

  std::shared_ptr<const SourceText> file_;
  StringRef rest_;  ///< After the current line.
  StringRef whole_line_;
  StringRef line_;  ///< What is left of it.
  StringRef word_;  ///< The last that was read.
  bool has_values_ = true;
  int mirror_factor_ = 0;  ///< From an entry to its image across the diagonal; 0 if it has none.
  Matrix matrix_;
};

}  // namespace

Matrix parse_matrix_market(const std::shared_ptr<const SourceText>& file) { return Reader(file).read(); }

Matrix read_matrix_market(const std::string& path) {
  std::error_code unknown;
  if (const std::uintmax_t bytes = std::filesystem::file_size(path, unknown);
      !unknown && bytes > kLargestFile)
    throw Refusal(fmt::format("{} is larger than {} GiB, which is the limit", path, kLargestFile >> 30));
  return parse_matrix_market(read_source_text(path));
}

}  // namespace floe::harness
