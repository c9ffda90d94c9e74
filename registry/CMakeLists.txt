find_package(Boost 1.74 REQUIRED)
# The shared library: header-only debug builds of TOML++ 3.3 abort on some malformed files.
find_package(tomlplusplus 3.3 REQUIRED)

ferrule_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/src)
add_library(ferrule_registry OBJECT ${sources})
ferrule_build_settings(ferrule_registry)
target_include_directories(ferrule_registry PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/internal>)
target_compile_definitions(ferrule_registry PRIVATE
  BOOST_DLL_USE_STD_FS FERRULE_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
target_link_libraries(ferrule_registry
  PUBLIC ferrule::api ferrule_base
  PRIVATE Boost::headers tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})

configure_file(backends.toml ${FERRULE_PLUGIN_DIR}/backends.toml COPYONLY)
