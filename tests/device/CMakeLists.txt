ferrule_add_plugin(device_plugin plugins/device.c)
target_compile_definitions(device_plugin PRIVATE
  "DEVICE_REFERENCE_LIBRARY=\"$<TARGET_FILE:ferrule_reference>\"")
target_link_libraries(device_plugin PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(device_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)

ferrule_add_tests(device LIBRARIES ferrule_conformance)
add_dependencies(test_device device_plugin ferrule_reference)
