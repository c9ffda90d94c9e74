ferrule_add_tests(nn LIBRARIES ferrule)
