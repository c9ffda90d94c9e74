cmake_minimum_required(VERSION 3.25)
project(example_backend LANGUAGES C)

if(NOT TARGET ferrule::api)
  find_package(ferrule 1.0 REQUIRED)
endif()

ferrule_add_plugin(example plugin.c)
target_link_libraries(example PRIVATE m)

enable_testing()
ferrule_add_conformance_test(example)
