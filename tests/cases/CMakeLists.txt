# The folders here are written by tools/make_cases.py.
ferrule_add_tests(cases LIBRARIES ferrule_conformance ferrule_internal)
target_include_directories(test_cases PRIVATE ${PROJECT_SOURCE_DIR}/conformance/src)
add_dependencies(test_cases ferrule_highway ferrule_reference ferrule_void)
