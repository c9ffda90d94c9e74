cmake_minimum_required(VERSION 3.25)
if(SKBUILD)
  include(cmake/SystemPackages.cmake)
endif()
project(ferrule VERSION 1.1.0 LANGUAGES C CXX
  DESCRIPTION "Tensors and neural networks for small devices, with backends as plugins")

option(FERRULE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FERRULE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(FERRULE_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" ${PROJECT_IS_TOP_LEVEL})
option(FERRULE_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(FERRULE_BLAS "Build the blas backend if OpenBLAS is found" ON)
set(FERRULE_VULKAN AUTO CACHE STRING "Build the vulkan backend: ON, OFF, or AUTO if glslc is found")
option(FERRULE_UNITY_BUILD "Compile each folder as one unit" ON)
option(FERRULE_PYTHON "Build the Python package, which needs nanobind" OFF)

include(cmake/BuildSettings.cmake)
include(cmake/Plugins.cmake)
include(cmake/Targets.cmake)

# Dependencies point one way:
# cli, python -> models, conformance, bench -> data -> core -> registry -> base, api <- plugins.
add_subdirectory(api)
add_subdirectory(plugins)
add_subdirectory(base)
add_subdirectory(registry)
add_subdirectory(core)
add_subdirectory(data)
add_subdirectory(conformance)
add_subdirectory(models)
add_subdirectory(bench)
add_subdirectory(cli)

# Every shared library and plugin defined above is part of the product.
include(cmake/Product.cmake)
if(FERRULE_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Packages.cmake)
  endif()
endif()

if(FERRULE_PYTHON)
  add_subdirectory(python)
endif()

if(FERRULE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(FERRULE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
