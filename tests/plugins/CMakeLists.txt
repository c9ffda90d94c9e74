ferrule_add_tests(plugins LIBRARIES ferrule::api ${CMAKE_DL_LIBS})
target_compile_definitions(test_plugins PRIVATE PLUGIN_DIR="${FERRULE_PLUGIN_DIR}")
add_dependencies(test_plugins ferrule_reference ferrule_void)

add_test(NAME plugins.linkage COMMAND ${CMAKE_COMMAND}
  -DPLUGIN_DIR=${FERRULE_PLUGIN_DIR} -DNM=${CMAKE_NM} -DREADELF=${CMAKE_READELF}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/check_linkage.cmake)
