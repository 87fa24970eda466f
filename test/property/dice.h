#pragma once
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

namespace floe::property {

/// Random choices that a seed fixes. The standard's distributions differ between libraries, so it uses none.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  int between(int least, int greatest) {
    return least + static_cast<int>(engine_() % (greatest - least + 1));
  }
  bool percent(int chance) { return between(1, 100) <= chance; }

  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[engine_() % choices.size()];
  }
  std::string pick(std::initializer_list<std::string> choices) { return pick(std::vector(choices)); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace floe::property
