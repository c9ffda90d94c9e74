# These are the tests that ThreadSanitizer runs too.
ferrule_add_tests(threads LIBRARIES ferrule_objects)

add_executable(past_main programs/past_main.cpp)
target_link_libraries(past_main PRIVATE ferrule)
target_compile_options(past_main PRIVATE -O0)
set_target_properties(past_main PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(past_main ferrule_highway ferrule_reference)
add_dependencies(test_threads past_main)

foreach(backend highway reference)
  add_test(NAME threads.past_main_on_${backend} COMMAND past_main ${backend})
  set_tests_properties(threads.past_main_on_${backend} PROPERTIES
    ENVIRONMENT "FERRULE_CONFIG=;FERRULE_BACKEND=;XDG_CONFIG_HOME=/nonexistent")
endforeach()
