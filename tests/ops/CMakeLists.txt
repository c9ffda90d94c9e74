ferrule_add_tests(ops LIBRARIES ferrule)

add_library(first_abi MODULE plugins/first_abi.c)
target_link_libraries(first_abi PRIVATE ferrule::api ${CMAKE_DL_LIBS})
target_compile_definitions(first_abi PRIVATE REFERENCE_LIBRARY="$<TARGET_FILE:ferrule_reference>")
set_target_properties(first_abi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
add_dependencies(test_ops first_abi)
