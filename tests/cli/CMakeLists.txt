find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

ferrule_add_tests(cli LIBRARIES nlohmann_json::nlohmann_json JPEG::JPEG PNG::PNG ZLIB::ZLIB)
target_compile_definitions(test_cli PRIVATE "FERRULE_VERSION=\"${PROJECT_VERSION}\"")

add_library(cli_idle MODULE plugins/idle.c)
target_link_libraries(cli_idle PRIVATE ferrule::api)
set_target_properties(cli_idle PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
add_dependencies(test_cli ferrule_cli cli_idle sample_no_entry device_plugin)
