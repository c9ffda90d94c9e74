ferrule_add_tests(bench LIBRARIES ferrule_bench)
add_dependencies(test_bench ferrule_highway ferrule_reference ferrule_void device_plugin few_ops_plugin)

ferrule_add_plugin(few_ops_plugin plugins/few_ops.c)
set_target_properties(few_ops_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)

find_package(Python3 3.11 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME bench.compare_test
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/compare_test.py)
endif()
