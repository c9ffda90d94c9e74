if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(FERRULE_CCACHE ccache)
  if(FERRULE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # With a base directory, every checkout shares one cache.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${FERRULE_CCACHE})
  endif()
endif()

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

# The build tree has the layout of an installation, so the registry is found the same way in both.
# A generator expression keeps multi-configuration generators from appending a folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)
set(FERRULE_PLUGIN_DIR ${PROJECT_BINARY_DIR}/lib/ferrule)
if(NOT FERRULE_UNITY_DIR)
  set(FERRULE_UNITY_DIR ${PROJECT_BINARY_DIR}/unity)
endif()

# An enclosing project's defaults must not move or rename our libraries, hide their symbols or merge
# their sources. These assignments end with this directory.
foreach(configuration IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
  string(TOUPPER ${configuration} configuration)
  unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY_${configuration})
  unset(CMAKE_LIBRARY_OUTPUT_DIRECTORY_${configuration})
  set(CMAKE_${configuration}_POSTFIX "")
endforeach()
unset(CMAKE_CXX_VISIBILITY_PRESET)
set(CMAKE_UNITY_BUILD OFF)

# GCC 12 at -O3 reports false overlaps in std::string, and designated initializers omit fields on
# purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> -fno-semantic-interposition)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${FERRULE_WARNINGS_AS_ERRORS})
