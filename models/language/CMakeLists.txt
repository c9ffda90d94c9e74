find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

ferrule_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/src)
add_library(ferrule_language SHARED ${sources})
add_library(ferrule::language ALIAS ferrule_language)
target_include_directories(ferrule_language PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(ferrule_language PRIVATE src)
target_compile_options(ferrule_language PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(ferrule_language PUBLIC ferrule::ferrule ferrule::tokenizer
  PRIVATE ferrule_internal fmt::fmt nlohmann_json::nlohmann_json)
