# Adds to `target` the definition of library_files(), which holds the text of recipes/lua/*.lua.
function(floe_embed_lua target)
  file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/recipes/lua/*.lua)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
  set(entries "")
  foreach(script ${scripts})
    cmake_path(GET script FILENAME name)
    file(READ ${script} text)
    string(APPEND entries "{\"${name}\", R\"lua(${text})lua\"},\n")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/lua_library.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "recipes/library.h"
// NOLINTNEXTLINE(readability-function-size)
std::vector<floe::LibraryFile> floe::library_files() { return {
@entries@}; }
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
