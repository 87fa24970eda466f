cmake_minimum_required(VERSION 4.4)
project(Floe VERSION 0.1.0 LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Floe needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  # Floe's time goes into isl and Clang, so more optimisation of its own code only slows the build.
  add_compile_options(-O1)
endif()
add_compile_options(-Wall -Wextra)

# Most of a file's time goes into templates that its neighbours instantiate too. Names that are private to a file must
# therefore be unique in its library.
option(CMAKE_UNITY_BUILD "Compile files in batches: quicker from cold, slower after an edit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 14 CACHE STRING "Files in a batch")

include(GNUInstallDirs)
include(CTest)
include(cmake/Dependencies.cmake)
include(cmake/EmbedLua.cmake)
include(cmake/Emulator.cmake)

# A library of the sources in the given folders. Each links only to those defined before it.
function(floe_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LINKS")
  list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_LINKS})
endfunction()

floe_library(floe_ast FOLDERS ast LINKS fmt::fmt floe_llvm)
floe_library(floe_clang FOLDERS ast/clang LINKS floe_ast floe_libclang)
# gcc only lets a class hold one of an unnamed namespace in the file that it was given.
set_source_files_properties(ast/clang/unit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
floe_library(floe_polyhedral FOLDERS polyhedral polyhedral/extract LINKS floe_ast PkgConfig::isl)
floe_library(floe_transforms FOLDERS transforms transforms/affine transforms/storage transforms/parallel
             transforms/stencil transforms/cuda LINKS floe_polyhedral)
floe_library(floe_lower FOLDERS codegen/lower LINKS floe_ast)
floe_library(floe_codegen FOLDERS codegen codegen/openmp codegen/cuda LINKS floe_transforms floe_lower)
floe_library(floe_inspector FOLDERS inspector LINKS floe_codegen)
floe_library(floe_recipes FOLDERS recipes
             LINKS floe_inspector floe_clang PkgConfig::lua PkgConfig::hwloc nlohmann_json::nlohmann_json)
floe_library(floe_harness FOLDERS harness LINKS floe_codegen nlohmann_json::nlohmann_json)
floe_embed_lua(floe_recipes)
floe_embed_emulator(floe_harness)

add_executable(floe cli/arguments.cpp cli/commands.cpp cli/main.cpp)
target_compile_definitions(floe PRIVATE FLOE_VERSION="${PROJECT_VERSION}")
target_link_libraries(floe PRIVATE floe_recipes floe_harness CLI11::CLI11)
# CLI11 and JSON take long to optimise, and no time to run.
set_source_files_properties(cli/arguments.cpp cli/commands.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS floe)

# Compiled by itself, a file would spend most of its time on the headers of isl, Clang and the standard library.
if(NOT CMAKE_UNITY_BUILD)
  target_precompile_headers(floe_polyhedral PRIVATE <isl/cpp.h> <fmt/format.h> <algorithm> <map> <set> <variant>)
  foreach(library floe_transforms floe_codegen floe_inspector floe_recipes floe_harness)
    target_precompile_headers(${library} REUSE_FROM floe_polyhedral)
  endforeach()
  target_precompile_headers(floe_clang PRIVATE <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/StmtOpenMP.h>)
  target_precompile_headers(floe_lower PRIVATE <fmt/format.h> <algorithm> <functional> <map> <memory> <set>)
endif()

if(BUILD_TESTING)
  add_subdirectory(test)
endif()
