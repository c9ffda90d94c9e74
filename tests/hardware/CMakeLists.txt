ferrule_add_tests(hardware LIBRARIES ferrule_conformance ferrule_language)

ferrule_add_plugin(mock_gpu plugins/gpu.c plugins/arithmetic.c)
target_compile_definitions(mock_gpu PRIVATE
  "REFERENCE_LIBRARY=\"$<TARGET_FILE:ferrule_reference>\""
  "HIGHWAY_LIBRARY=\"$<TARGET_FILE:ferrule_highway>\"")
target_link_libraries(mock_gpu PRIVATE m ${CMAKE_DL_LIBS})
set_target_properties(mock_gpu PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
add_dependencies(test_hardware mock_gpu ferrule_cli ferrule_reference ferrule_highway ferrule_void)
