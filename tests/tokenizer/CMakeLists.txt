find_package(nlohmann_json REQUIRED)

ferrule_add_tests(tokenizer LIBRARIES ferrule::tokenizer nlohmann_json::nlohmann_json)
add_dependencies(test_tokenizer ferrule_void)
