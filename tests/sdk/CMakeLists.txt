if(TARGET ferrule_blas)
  ferrule_add_tests(sdk LIBRARIES ferrule::ferrule ${CMAKE_DL_LIBS})
  add_dependencies(test_sdk ferrule_blas ferrule_highway ferrule_reference)
endif()

if(NOT FERRULE_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# Other projects are built as this one was, which sanitizers need and which lets ccache answer.
set(environment
  "SOURCE_DIR=${PROJECT_SOURCE_DIR}" "BUILD_DIR=${PROJECT_BINARY_DIR}"
  "WITH_BLAS=$<TARGET_EXISTS:ferrule_blas>" "WARNINGS_AS_ERRORS=${FERRULE_WARNINGS_AS_ERRORS}"
  "WITH_VULKAN=$<TARGET_EXISTS:ferrule_vulkan>"
  "CC=${CMAKE_C_COMPILER}" "CFLAGS=${CMAKE_C_FLAGS}"
  "CXX=${CMAKE_CXX_COMPILER}" "CXXFLAGS=${CMAKE_CXX_FLAGS}"
  "CMAKE_BUILD_TYPE=$<CONFIG>" "CMAKE_GENERATOR=${CMAKE_GENERATOR}")

file(GLOB scripts CONFIGURE_DEPENDS *_test.sh)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME sdk.${name} COMMAND bash ${script})
  set_tests_properties(sdk.${name} PROPERTIES
    LABELS sdk ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endforeach()
