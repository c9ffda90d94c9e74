ferrule_add_plugin(contiguous_abs_plugin plugins/contiguous_abs.c)
set_target_properties(contiguous_abs_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)

ferrule_add_tests(core LIBRARIES ferrule_objects)
add_dependencies(test_core contiguous_abs_plugin)
