set(FERRULE_FASHION_MNIST /usr/share/datasets/fashion-mnist CACHE PATH "Fashion-MNIST, for tests")

ferrule_add_tests(examples LIBRARIES ferrule::tinyfoa)
target_include_directories(test_examples PRIVATE ${PROJECT_SOURCE_DIR}/examples)
add_dependencies(test_examples ferrule_highway ferrule_reference ferrule_void)
target_compile_definitions(test_examples PRIVATE FERRULE_FASHION_MNIST="${FERRULE_FASHION_MNIST}")
