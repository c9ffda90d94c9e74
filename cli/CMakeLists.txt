find_package(CLI11 2.1 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

ferrule_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(ferrule_cli ${sources})
set_target_properties(ferrule_cli PROPERTIES OUTPUT_NAME ferrule)
target_include_directories(ferrule_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ferrule_cli PRIVATE
  ferrule::ferrule ferrule::conformance ferrule::language ferrule::tinyfoa ferrule_bench
  ferrule_internal CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# This code only parses and prints, and optimizing CLI11 takes longer than building all the rest.
target_compile_options(ferrule_cli PRIVATE -O0)
# With the library's limits, a bad flag is refused before the data is read.
set_source_files_properties(tinyfoa/architecture_flags.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/models/tinyfoa/src)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS
  "FERRULE_VERSION=\"${PROJECT_VERSION}\"")
