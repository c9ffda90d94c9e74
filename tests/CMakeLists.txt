find_package(Boost 1.74 REQUIRED COMPONENTS unit_test_framework)

add_library(ferrule_test_support STATIC support/main.cpp support/files.cpp)
target_include_directories(ferrule_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/base/include)
target_link_libraries(ferrule_test_support PUBLIC Boost::unit_test_framework)
# Optimizing the tests would triple their build time; the code under test is optimized.
target_compile_options(ferrule_test_support PUBLIC -O0)
set_source_files_properties(support/files.cpp PROPERTIES COMPILE_DEFINITIONS
  "FERRULE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";FERRULE_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

# Builds every *_test.cpp of the current directory into one program, test_NAME, with one CTest
# entry per file. The file x_test.cpp holds the Boost.Test suite x_test.
function(ferrule_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  ferrule_unity_build(test_${name})
  target_link_libraries(test_${name} PRIVATE ferrule_test_support ${arg_LIBRARIES})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM suite)
    add_test(NAME ${name}.${suite} COMMAND test_${name} --run_test=${suite} ${FERRULE_TEST_FILTER})
  endforeach()
endfunction()

# A test of the core's insides holds the core, and so looks for the registry beside itself.
file(CREATE_LINK ${FERRULE_PLUGIN_DIR} ${CMAKE_CURRENT_BINARY_DIR}/ferrule SYMBOLIC)

ferrule_add_subdirectories()
