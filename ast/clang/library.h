// What Floe knows of C and its library by name.
#pragma once
#include <set>
#include <string>
#include <string_view>

namespace floe::front {

/// Its value depends on its arguments' values alone, and it changes nothing but `errno`.
[[nodiscard]] bool is_math_function(std::string_view name);
/// It changes the library's hidden state, and writes nothing that the program can name.
[[nodiscard]] bool is_stream_function(std::string_view name);
[[nodiscard]] bool is_standard_stream(std::string_view name);
/// Its value depends on which thread calls it, or on how many there are.
[[nodiscard]] bool is_thread_query(std::string_view name);
[[nodiscard]] bool returns_twice(std::string_view name);

/// Those of every C standard, and GNU's.
[[nodiscard]] const std::set<std::string, std::less<>>& c_keywords();

}  // namespace floe::front
