find_package(nlohmann_json REQUIRED)

ferrule_sources(sources src)
add_library(ferrule_conformance SHARED ${sources})
add_library(ferrule::conformance ALIAS ferrule_conformance)
target_include_directories(ferrule_conformance
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(ferrule_conformance
  PUBLIC ferrule PRIVATE ferrule_internal nlohmann_json::nlohmann_json)
target_compile_options(ferrule_conformance PRIVATE $<$<CONFIG:Release>:-O1>)
