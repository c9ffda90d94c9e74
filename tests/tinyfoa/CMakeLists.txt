find_package(ZLIB REQUIRED)

ferrule_add_tests(tinyfoa LIBRARIES ferrule::tinyfoa ZLIB::ZLIB)
add_dependencies(test_tinyfoa ferrule_highway ferrule_reference ferrule_void)
