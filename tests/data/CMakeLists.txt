find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

ferrule_add_tests(data LIBRARIES ferrule::data JPEG::JPEG PNG::PNG ZLIB::ZLIB)
add_dependencies(test_data ferrule_highway ferrule_reference ferrule_void)
