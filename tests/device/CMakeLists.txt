ferrule_add_tests(device LIBRARIES ferrule_conformance ferrule_language ferrule_tinyfoa)
add_dependencies(test_device ferrule_reference ferrule_void)

# Both are built on release 1.0's header, as a vendor's plugin would be.
foreach(name IN ITEMS device metered_device)
  add_library(${name}_plugin MODULE plugins/${name}.c)
  target_include_directories(${name}_plugin PRIVATE ../abi/v1.0)
  target_compile_definitions(${name}_plugin PRIVATE
    "DEVICE_REFERENCE_LIBRARY=\"$<TARGET_FILE:ferrule_reference>\"")
  target_link_libraries(${name}_plugin PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${name}_plugin PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
  add_dependencies(test_device ${name}_plugin)
endforeach()

ferrule_add_plugin(example_device ${PROJECT_SOURCE_DIR}/examples/device_plugin/plugin.c)
set_target_properties(example_device PROPERTIES
  C_STANDARD 99 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
add_dependencies(test_device example_device)
