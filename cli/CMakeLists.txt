find_package(CLI11 2.1 REQUIRED)

ferrule_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(ferrule_cli ${sources})
ferrule_build_settings(ferrule_cli)
set_target_properties(ferrule_cli PROPERTIES OUTPUT_NAME ferrule)
target_include_directories(ferrule_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(ferrule_cli PRIVATE "FERRULE_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(ferrule_cli PRIVATE
  ferrule::conformance ferrule::language ferrule::onnx ferrule::speech ferrule::tinyfoa
  ferrule_bench ferrule_base CLI11::CLI11)
# This code only parses and prints, and optimizing CLI11 takes longer than building all the rest.
target_compile_options(ferrule_cli PRIVATE -O0)
