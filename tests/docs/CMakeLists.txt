add_executable(ops_page ${PROJECT_SOURCE_DIR}/tools/ops_page.cpp)
target_link_libraries(ops_page PRIVATE ferrule_internal)
target_compile_options(ops_page PRIVATE -O0)
set_target_properties(ops_page PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

set(header ${PROJECT_SOURCE_DIR}/core/include/ferrule/ops.hpp)
set(page ${PROJECT_SOURCE_DIR}/docs/ops.md)
add_custom_target(update_ops_page COMMAND ops_page write ${header} ${page})

add_test(NAME docs.ops_page_is_current COMMAND ops_page check ${header} ${page})
add_test(NAME docs.another_page_is_stale
  COMMAND ops_page check ${header} ${PROJECT_SOURCE_DIR}/README.md)
set_tests_properties(docs.another_page_is_stale PROPERTIES
  PASS_REGULAR_EXPRESSION "is stale.*update_ops_page")
