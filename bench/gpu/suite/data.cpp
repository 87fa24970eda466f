#include "data.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <span>
#include <sstream>
#include <type_traits>

#include "matrices.h"

namespace suite {
namespace {

template <typename T>
constexpr double kTolerance = std::is_integral_v<T>      ? 0
                              : std::is_same_v<T, float> ? 1e-4
                                                         : 1e-11;

template <typename T>
std::span<T> elements(const suite_array& array) {
  return {static_cast<T*>(array.data), array.bytes / sizeof(T)};
}

template <typename Visitor>
auto visit(const suite_array& array, Visitor visitor) {
  if (array.element == suite_int) return visitor(elements<int>(array));
  if (array.element == suite_float) return visitor(elements<float>(array));
  return visitor(elements<double>(array));
}

/// Knuth's linear congruence, as the library's engines take seconds for each gigabyte.
void fill(const suite_array& array, std::uint64_t& state) {
  visit(array, [&]<typename T>(std::span<T> values) {
    for (T& value : values) {
      state = state * 6364136223846793005 + 1442695040888963407;
      value =
          static_cast<T>(array.low + (array.high - array.low) * 0x1p-53 * static_cast<double>(state >> 11));
    }
  });
}

double root_mean_square(const suite_array& array) {
  return visit(array, [](auto values) {
    double sum = 0;
    for (const double value : values) sum += value * value;
    return std::sqrt(sum / static_cast<double>(values.size()));
  });
}

/// A sum whose terms cancel has the error of a typical element, so `scale` counts beside the element's own
/// size.
std::string difference_in(const suite_array& array, const void* reference, double scale) {
  return visit(array, [&]<typename T>(std::span<T> values) {
    const T* expected = static_cast<const T*>(reference);
    const auto is_close = [=](double value, double wanted) {
      return std::abs(value - wanted) <= kTolerance<T> * (std::abs(wanted) + scale);
    };
    const auto [found, wanted] = std::mismatch(values.begin(), values.end(), expected, is_close);
    std::ostringstream text;
    text.precision(sizeof(T) * 2);
    if (found != values.end())
      text << "element " << wanted - expected << " of " << array.name << " is " << *found << ", not "
           << *wanted;
    return text.str();
  });
}

/// Returns the pattern, if the size names one.
Pattern read_size(const std::string& size, suite_call& call) {
  std::istringstream words(size);
  std::string word;
  if (std::isdigit(size.at(0))) {
    for (int k = 0; k < suite_most_arguments && std::getline(words, word, ','); k++)
      call.scalars[k] = std::stod(word);
    return {};
  }
  int side = 0;
  std::getline(words, word, ',') >> side;
  Pattern pattern = pattern_called(word, side);
  call.scalars[0] = static_cast<double>(pattern.starts.size() - 1);
  call.entries = pattern.starts.back();
  return pattern;
}

}  // namespace

Data::Data(const std::string& size, Describe* describe) {
  const Pattern pattern = read_size(size, call_);
  work_ = describe(&call_);
  std::uint64_t state = 1;
  for (suite_array& array : std::span(call_.arrays, call_.array_count)) {
    array.data = arrays_.emplace_back(array.bytes).data();
    fill(array, state);
    initial_.push_back(array.is_written ? arrays_.back() : std::vector<char>());
  }
  if (call_.entries == 0) return;
  std::ranges::copy(pattern.starts, elements<int>(call_.arrays[0]).begin());
  std::ranges::copy(pattern.columns, elements<int>(call_.arrays[1]).begin());
}

void Data::expect_results_of(Run* reference) {
  reference(&call_);
  for (int k = 0; k < call_.array_count; k++) {
    const bool is_written = call_.arrays[k].is_written;
    expected_.push_back(is_written ? arrays_[k] : std::vector<char>());
    scales_.push_back(is_written ? root_mean_square(call_.arrays[k]) : 0);
  }
}

void Data::reset_results() {
  for (int k = 0; k < call_.array_count; k++) std::ranges::copy(initial_[k], arrays_[k].begin());
}

std::string Data::difference() const {
  for (int k = 0; k < call_.array_count; k++) {
    if (!call_.arrays[k].is_written) continue;
    if (std::string text = difference_in(call_.arrays[k], expected_[k].data(), scales_[k]); !text.empty())
      return text;
  }
  return "";
}

}  // namespace suite
