add_executable(ops_page ${PROJECT_SOURCE_DIR}/tools/dev/ops_page.cpp)
target_link_libraries(ops_page PRIVATE ferrule_private_api)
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

# The code that the docs show is compiled, and its programs and the README's backend are run.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md
  ${PROJECT_SOURCE_DIR}/examples/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS snippets.py pages.py ${pages})
execute_process(
  COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/snippets.py ${PROJECT_SOURCE_DIR}
  OUTPUT_VARIABLE programs COMMAND_ERROR_IS_FATAL ANY)
add_custom_command(OUTPUT snippets.stamp
  BYPRODUCTS ${programs} shown_backend.c shown_statements.cpp new_op_core.cpp new_op_kernel.cpp
    new_op_samples.cpp new_op/ferrule/plugin.h new_op/ferrule/plugin_ops.h
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/snippets.py ${PROJECT_SOURCE_DIR} .
  COMMAND ${CMAKE_COMMAND} -E touch snippets.stamp
  DEPENDS snippets.py pages.py ${pages} ${PROJECT_SOURCE_DIR}/api/include/ferrule/plugin.h
    ${PROJECT_SOURCE_DIR}/api/include/ferrule/plugin_ops.h)
add_custom_target(snippets DEPENDS snippets.stamp)

set(libraries ferrule::ferrule ferrule::data ferrule::language ferrule::onnx ferrule::speech
  ferrule::tinyfoa ferrule::tokenizer)
set(default_registry "FERRULE_CONFIG=;FERRULE_BACKEND=;XDG_CONFIG_HOME=/nonexistent")

# A program runs here, and finds the sample data as it would in the checkout.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${CMAKE_CURRENT_BINARY_DIR}/examples SYMBOLIC)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM program)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE ${libraries})
  target_compile_options(${program} PRIVATE -O0)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(${program} snippets)
  add_test(NAME docs.${program} COMMAND ${program})
  set_tests_properties(docs.${program} PROPERTIES ENVIRONMENT "${default_registry}")
endforeach()

add_library(shown_statements OBJECT shown_statements.cpp)
target_include_directories(shown_statements PRIVATE .)
target_link_libraries(shown_statements PRIVATE ${libraries})
target_compile_options(shown_statements PRIVATE -O0 -Wno-shadow -Wno-unused -Wno-unused-parameter)

add_library(shown_new_op OBJECT new_op_core.cpp new_op_kernel.cpp new_op_samples.cpp)
target_include_directories(shown_new_op PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/new_op
  ${PROJECT_SOURCE_DIR}/conformance/src)
target_link_libraries(shown_new_op PRIVATE ferrule_private_api ferrule_conformance)
target_compile_options(shown_new_op PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

ferrule_add_plugin(shown_backend shown_backend.c)
set_target_properties(shown_backend PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
target_compile_options(shown_backend PRIVATE -Wno-unused-parameter)
ferrule_add_conformance_test(shown_backend)

foreach(target IN ITEMS shown_statements shown_new_op shown_backend)
  add_dependencies(${target} snippets)
endforeach()

add_test(NAME docs.links
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/links.py ${PROJECT_SOURCE_DIR})
# Their training would be slow under a sanitizer, and tests/cli reaches the same code.
if(NOT FERRULE_SANITIZER_FLAGS)
  add_test(NAME docs.commands COMMAND Python3::Interpreter -B
    ${CMAKE_CURRENT_SOURCE_DIR}/commands.py ${PROJECT_SOURCE_DIR} $<TARGET_FILE:ferrule_cli>)
  set_tests_properties(docs.commands PROPERTIES ENVIRONMENT "${default_registry}")
endif()
