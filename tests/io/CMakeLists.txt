ferrule_add_tests(io LIBRARIES ferrule)
add_dependencies(test_io ferrule_reference ferrule_void)
