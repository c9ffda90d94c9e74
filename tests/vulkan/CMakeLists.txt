# These run on Mesa's software device. Those labelled `models` are for `./dev check vulkan`.
if(NOT TARGET ferrule_vulkan)
  return()
endif()
find_library(FERRULE_VULKAN_LOADER libvulkan.so.1)
find_library(FERRULE_LLVMPIPE vulkan_lvp)
find_library(FERRULE_VALIDATION_LAYER VkLayer_khronos_validation)
if(NOT FERRULE_VULKAN_LOADER OR NOT FERRULE_LLVMPIPE OR NOT FERRULE_VALIDATION_LAYER)
  message(WARNING "Leaving out the tests of vulkan, which need llvmpipe and the validation layer")
  return()
endif()

add_library(test_driver SHARED driver/driver.cpp)
set_target_properties(test_driver PROPERTIES
  OUTPUT_NAME vulkan SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/driver)
target_include_directories(test_driver SYSTEM PRIVATE ${FERRULE_VULKAN_INCLUDE_DIR})
target_compile_definitions(test_driver PRIVATE "REAL_LOADER=\"${FERRULE_VULKAN_LOADER}\"")
target_compile_options(test_driver PRIVATE -O0)
target_link_libraries(test_driver PRIVATE ${CMAKE_DL_LIBS})

set(config ${CMAKE_CURRENT_SOURCE_DIR}/llvmpipe.toml)
find_package(nlohmann_json 3.11 REQUIRED)
ferrule_add_tests(vulkan LIBRARIES
  ferrule_conformance ferrule_data ferrule_language nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_sources(test_vulkan PRIVATE ../cli/run.cpp)
target_include_directories(test_vulkan PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_include_directories(test_vulkan SYSTEM PRIVATE ${FERRULE_VULKAN_INCLUDE_DIR})
target_compile_definitions(test_vulkan PRIVATE
  "TEST_DRIVER=\"$<TARGET_FILE:test_driver>\"" "VULKAN_CONFIG=\"${config}\""
  "FERRULE_MODEL_CACHE=\"${FERRULE_MODEL_CACHE}\""
  "FERRULE_FASHION_MNIST=\"${FERRULE_FASHION_MNIST}\"")
add_dependencies(test_vulkan test_driver ferrule_cli)

function(add_vulkan_conformance name)
  add_test(NAME vulkan.${name} COMMAND ${CMAKE_COMMAND} -DFERRULE=$<TARGET_FILE:ferrule_cli>
    "-DARGUMENTS=${ARGN}" -P ${CMAKE_CURRENT_SOURCE_DIR}/conformance.cmake)
  set_property(TEST vulkan.${name} PROPERTY ENVIRONMENT FERRULE_CONFIG=${config} FERRULE_BACKEND=
    XDG_CONFIG_HOME=/nonexistent XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

add_vulkan_conformance(some_conformance --only "*/f32/typical,*/q4_k/typical,queue/*,device/*")
add_vulkan_conformance(all_conformance)
add_vulkan_conformance(case_files --cases ${PROJECT_SOURCE_DIR}/tests/cases)

set_tests_properties(vulkan.smollm_test PROPERTIES FIXTURES_REQUIRED quantized_smollm)
set_tests_properties(vulkan.all_conformance vulkan.case_files vulkan.smollm_test vulkan.training_test
  PROPERTIES LABELS models TIMEOUT 14400)
