ferrule_add_tests(base LIBRARIES ferrule_base)
