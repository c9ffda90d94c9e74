# The folders here are written by tools/fixtures/make_cases.py.
ferrule_add_tests(cases LIBRARIES ferrule_conformance_objects)
add_dependencies(test_cases ferrule_highway ferrule_reference ferrule_void)

foreach(backend highway reference)
  add_test(NAME cases.command_on_${backend}
    COMMAND $<TARGET_FILE:ferrule_cli> conformance $<TARGET_FILE:ferrule_${backend}>
            --cases ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
