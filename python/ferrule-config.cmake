# The Python package serves backends alone. For the C++ libraries, install Ferrule itself.
get_filename_component(ferrule_package ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
if(NOT TARGET ferrule::api)
  add_library(ferrule::api INTERFACE IMPORTED)
  target_include_directories(ferrule::api INTERFACE ${ferrule_package}/include)
  add_executable(ferrule::cli IMPORTED)
  set_target_properties(ferrule::cli PROPERTIES IMPORTED_LOCATION ${ferrule_package}/bin/ferrule)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/Plugins.cmake)
