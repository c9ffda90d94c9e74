ferrule_add_tests(ops LIBRARIES ferrule)
