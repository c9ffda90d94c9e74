cmake_minimum_required(VERSION 3.25)
project(example_device_backend LANGUAGES C)

if(NOT TARGET ferrule::api)
  find_package(ferrule 1.0 REQUIRED)
endif()

ferrule_add_plugin(example_device plugin.c)

enable_testing()
ferrule_add_conformance_test(example_device)
