find_package(GTest REQUIRED)
include(GoogleTest)

# One test program from the sources in the given folders.
function(floe_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LINKS")
  list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  if(NOT sources)
    return()
  endif()
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE FLOE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                             FLOE_PROGRAM="${PROJECT_BINARY_DIR}/floe")
  target_link_libraries(${name} PRIVATE ${arg_LINKS} GTest::gmock_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
endfunction()

floe_tests(ast_tests FOLDERS ast ast/clang LINKS floe_clang)
floe_tests(harness_tests FOLDERS harness LINKS floe_harness floe_recipes)
floe_tests(lower_tests FOLDERS lower LINKS floe_lower floe_clang)
floe_tests(property_tests FOLDERS property LINKS floe_harness floe_recipes)
