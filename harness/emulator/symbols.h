// What the running program's own file says of its addresses.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace floe::emulator {

using Address = std::uintptr_t;

[[nodiscard]] inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

struct Symbol {
  Address address = 0;
  std::size_t bytes = 0;
  const char* mangled = "";

  /// Without scopes, parameters and tags.
  [[nodiscard]] std::string name() const;
};

/// Functions and variables. Empty if the program is stripped.
[[nodiscard]] const std::vector<Symbol>& program_symbols();

/// `out.cu:12`, for the call that returns to this address. Empty without addr2line or debugging information.
[[nodiscard]] std::string source_line(Address after_call);

}  // namespace floe::emulator
