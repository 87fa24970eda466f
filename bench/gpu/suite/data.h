// The arguments of one case, and the results that the reference gives for them.
#pragma once
#include <string>
#include <vector>

#include "call.h"

namespace suite {

using Describe = double(suite_call*);
using Run = void(const suite_call*);

class Data {
 public:
  /// `size` is "scalar,scalar,..." or "matrix,side".
  Data(const std::string& size, Describe* describe);
  Data(const Data&) = delete;

  [[nodiscard]] const suite_call* call() const { return &call_; }
  [[nodiscard]] double work() const { return work_; }

  void expect_results_of(Run* reference);
  void reset_results();
  /// The first element that differs from the reference's, in words, or nothing.
  [[nodiscard]] std::string difference() const;

 private:
  suite_call call_{};
  double work_ = 0;
  std::vector<std::vector<char>> arrays_, initial_, expected_;
  std::vector<double> scales_;
};

}  // namespace suite
