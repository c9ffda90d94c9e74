# Sets OUT to the C and C++ sources below a directory.
function(ferrule_sources OUT directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.c ${directory}/*.cpp)
  set(${OUT} ${sources} PARENT_SCOPE)
endfunction()

# A backend library, libNAME.so, that sees api/ alone and exports the entry alone.
function(ferrule_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE ferrule::api)
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/api/plugin.map LINKER:--as-needed)
  set_target_properties(${name} PROPERTIES
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${FERRULE_PLUGIN_DIR})
endfunction()

# Adds each subdirectory that has a CMakeLists.txt.
function(ferrule_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH directory)
    add_subdirectory(${directory})
  endforeach()
endfunction()
