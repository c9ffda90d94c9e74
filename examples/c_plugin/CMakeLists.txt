cmake_minimum_required(VERSION 3.25)
project(example_backend LANGUAGES C)

if(NOT TARGET ferrule::api)
  find_package(ferrule 1.0 REQUIRED)
endif()

ferrule_add_plugin(example plugin.c)
target_link_libraries(example PRIVATE m)

if(SKBUILD)
  install(TARGETS example DESTINATION ferrule_example)
  install(FILES example.toml DESTINATION ferrule_example)
endif()

enable_testing()
ferrule_add_conformance_test(example)
