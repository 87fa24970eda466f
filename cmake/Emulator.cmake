# The CUDA emulator is not linked into Floe, but into the programs that Floe builds. So it is compiled here, once, to a
# single object file, which goes into `target` as data along with its headers.
function(floe_embed_emulator target)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/harness/emulator/*.cpp)
  add_library(floe_emulator OBJECT ${sources})
  target_include_directories(floe_emulator PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(floe_emulator PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 POSITION_INDEPENDENT_CODE ON
                                                 INTERPROCEDURAL_OPTIMIZATION OFF)
  # It runs at each access of a kernel, and its fibres would upset sanitizers and shadow stacks.
  target_compile_options(floe_emulator PRIVATE -O2 -g0 -fno-semantic-interposition -fno-lto -fno-sanitize=all
                                               -fcf-protection=none)

  set(object ${PROJECT_BINARY_DIR}/emulator.o)
  add_custom_command(OUTPUT ${object} DEPENDS floe_emulator $<TARGET_OBJECTS:floe_emulator>
                     COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:floe_emulator> ${object})
  add_custom_target(floe_emulator_object DEPENDS ${object})
  add_dependencies(${target} floe_emulator_object)

  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/harness/emulator/include/*.h)
  list(APPEND files ${object})
  set(assembly "")
  set(entries "")
  foreach(file ${files})
    cmake_path(GET file FILENAME name)
    string(MAKE_C_IDENTIFIER floe_file_${name} label)
    string(APPEND assembly "FLOE_EMBED(${label}, \"${file}\")\n")
    string(APPEND entries "{\"${name}\", {${label}, ${label}_end}},\n")
  endforeach()
  # With #embed, linting would need the object file to be built.
  set(source ${PROJECT_BINARY_DIR}/emulator_files.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "harness/emulation.h"
#define FLOE_EMBED(label, path) extern "C" const char label[], label##_end[]; \
  asm(".pushsection .rodata\n" #label ": .incbin \"" path "\"\n" #label "_end:\n.popsection");
@assembly@std::vector<floe::harness::EmulatorFile> floe::harness::emulator_files() { return {
@entries@}; }
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${files}" SKIP_UNITY_BUILD_INCLUSION ON
                                                   SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -fno-lto)
  target_sources(${target} PRIVATE ${source})
endfunction()
