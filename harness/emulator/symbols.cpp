#include "harness/emulator/symbols.h"

#include <cxxabi.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <span>

#include "harness/emulator/fault.h"

namespace floe::emulator {
namespace {

/// How far the loader has moved the program, which it lists first.
Address load_bias() {
  Address bias = 0;
  const auto take_first = [](dl_phdr_info* object, std::size_t, void* result) {
    *static_cast<Address*>(result) = object->dlpi_addr;
    return 1;
  };
  dl_iterate_phdr(take_first, &bias);
  return bias;
}

const char* map_program() {
  const int file = open("/proc/self/exe", O_RDONLY);
  void* image = mmap(nullptr, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  if (image == MAP_FAILED) fail("cannot read /proc/self/exe");
  close(file);
  return static_cast<const char*>(image);
}

std::vector<Symbol> read_symbols() {
  const char* image = map_program();
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image);
  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(image + header.e_shoff), header.e_shnum);
  const Address bias = load_bias();
  std::vector<Symbol> symbols;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const char* names = image + sections[section.sh_link].sh_offset;
    const auto* first = reinterpret_cast<const Elf64_Sym*>(image + section.sh_offset);
    for (const Elf64_Sym& entry : std::span(first, section.sh_size / sizeof *first))
      if (entry.st_size > 0) symbols.push_back({bias + entry.st_value, entry.st_size, names + entry.st_name});
  }
  return symbols;
}

}  // namespace

std::string Symbol::name() const {
  char* demangled = abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr);
  std::string plain;
  int depth = 0;
  for (const char letter : std::string_view(demangled ? demangled : mangled)) {
    if (std::string_view("<([").contains(letter)) depth++;
    if (depth == 0) plain += letter;
    if (std::string_view(">)]").contains(letter)) depth--;
  }
  std::free(demangled);
  return plain.substr(plain.find_last_of(": ") + 1);
}

const std::vector<Symbol>& program_symbols() {
  static const auto& kSymbols = *new std::vector(read_symbols());  // Reports at exit need them too.
  return kSymbols;
}

std::string source_line(Address after_call) {
  const std::string command =
      text("addr2line -i -s -e /proc/%d/exe %zx 2>/dev/null", getpid(), after_call - 1 - load_bias());
  std::FILE* lines = popen(command.c_str(), "r");
  if (!lines) return "";
  // The last is the kernel's own line, and those before it lie in inlined helpers.
  std::string last;
  for (char line[512]; std::fgets(line, sizeof line, lines);) last = line;
  pclose(lines);
  return last.contains('?') ? "" : last.substr(0, last.find_first_of(" \n"));
}

}  // namespace floe::emulator
