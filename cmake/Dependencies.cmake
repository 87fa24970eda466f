find_package(PkgConfig REQUIRED)
pkg_check_modules(isl REQUIRED IMPORTED_TARGET isl>=0.25)
# This build of Lua raises errors as C++ exceptions, so destructors run.
pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.4-c++)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

set(FLOE_LLVM_VERSION 22 CACHE STRING "The major version of Clang and LLVM to build against")
find_program(FLOE_LLVM_CONFIG llvm-config-${FLOE_LLVM_VERSION} REQUIRED)
foreach(folder includedir libdir)
  execute_process(COMMAND ${FLOE_LLVM_CONFIG} --${folder} OUTPUT_VARIABLE llvm_${folder}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
find_library(FLOE_LLVM_LIBRARY LLVM-${FLOE_LLVM_VERSION} HINTS ${llvm_libdir} REQUIRED)
find_library(FLOE_CLANG_LIBRARY clang-cpp HINTS ${llvm_libdir} REQUIRED)

# libLLVM exports Polly's copy of isl, and the first library to define a symbol wins. Naming the
# system's isl among the link options puts it ahead of every library.
add_library(floe_llvm INTERFACE)
target_include_directories(floe_llvm SYSTEM INTERFACE ${llvm_includedir})
target_link_options(floe_llvm INTERFACE ${isl_LINK_LIBRARIES})
target_link_options(floe_llvm BEFORE INTERFACE LINKER:--no-as-needed)
target_link_libraries(floe_llvm INTERFACE ${FLOE_LLVM_LIBRARY})

add_library(floe_libclang INTERFACE)
target_link_libraries(floe_libclang INTERFACE ${FLOE_CLANG_LIBRARY} floe_llvm)
target_compile_definitions(floe_libclang INTERFACE
                           FLOE_CLANG_RESOURCE_DIR="${llvm_libdir}/clang/${FLOE_LLVM_VERSION}")
