ferrule_add_tests(registry LIBRARIES ferrule_registry ${CMAKE_DL_LIBS})

set(plugin_dir ${PROJECT_BINARY_DIR}/tests/plugins)

# One source gives libsample_good.so and a library for each way to differ from it.
foreach(variant IN ITEMS good wrong_major shorter longer no_entry unresolved null_descriptor
    no_name no_ops no_supports no_descriptor_size no_table_size)
  string(TOUPPER ${variant} macro)
  add_library(sample_${variant} MODULE plugins/sample.c)
  target_compile_definitions(sample_${variant} PRIVATE SAMPLE_${macro})
  target_link_libraries(sample_${variant} PRIVATE ferrule::api)
  set_target_properties(sample_${variant} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${plugin_dir})
  add_dependencies(test_registry sample_${variant})
endforeach()

# The registry in a shared library of its own, for the tests that move an installation.
add_library(registry_probe MODULE plugins/probe.cpp)
target_link_libraries(registry_probe PRIVATE ferrule_registry)
set_target_properties(registry_probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${plugin_dir})
add_dependencies(test_registry registry_probe)
