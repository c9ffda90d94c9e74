find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

ferrule_add_tests(tinyfoa LIBRARIES ferrule::tinyfoa JPEG::JPEG PNG::PNG ZLIB::ZLIB)
target_include_directories(test_tinyfoa PRIVATE ${PROJECT_SOURCE_DIR}/models/tinyfoa/src)
add_dependencies(test_tinyfoa ferrule_highway ferrule_reference ferrule_void)
