set(FERRULE_FASHION_MNIST /usr/share/datasets/fashion-mnist CACHE PATH "Fashion-MNIST, for tests")

ferrule_add_tests(examples LIBRARIES ferrule::data)
target_include_directories(test_examples PRIVATE ${PROJECT_SOURCE_DIR}/examples)
add_dependencies(test_examples ferrule_highway ferrule_reference ferrule_void)
target_compile_definitions(test_examples PRIVATE FERRULE_FASHION_MNIST="${FERRULE_FASHION_MNIST}")

if(NOT FERRULE_BUILD_EXAMPLES)
  return()
endif()

# Runs an example, whose output must match a pattern, apart from the developer's registry settings.
function(add_example_test name pattern)
  add_test(NAME examples.${name} COMMAND example_${name} ${ARGN})
  set_tests_properties(examples.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}"
    ENVIRONMENT "FERRULE_CONFIG=;FERRULE_BACKEND=;XDG_CONFIG_HOME=/nonexistent")
endfunction()

set(examples ${PROJECT_SOURCE_DIR}/examples)
add_example_test(tensors "14, 32, 32, 77.*2, 4, 6.*slope 3, intercept -2\n")
add_example_test(backends "agrees with reference.*2 x linear on highway.*2 x linear on void")
add_example_test(pytorch_weights "agrees with PyTorch"
  ${examples}/pytorch_weights.safetensors ${examples}/pytorch_outputs.safetensors)
# Guessing gives 10%.
add_example_test(cnn "reloaded from cnn.safetensors: the same [5-9][0-9]"
  ${FERRULE_FASHION_MNIST} 1 3000)
