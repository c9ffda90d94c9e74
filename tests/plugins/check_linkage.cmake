# Checks that each plugin in PLUGIN_DIR exports its entry alone and needs no library of Ferrule's.
cmake_minimum_required(VERSION 3.25)

file(GLOB plugins ${PLUGIN_DIR}/libferrule_*.so)
if(NOT plugins)
  message(FATAL_ERROR "There is no plugin in ${PLUGIN_DIR}; build them first")
endif()

foreach(plugin IN LISTS plugins)
  execute_process(COMMAND ${NM} --dynamic --defined-only --portability ${plugin}
    OUTPUT_VARIABLE exports OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(NOT exports MATCHES "^ferrule_plugin_entry T [^\n]*$")
    message(SEND_ERROR "${plugin} must export ferrule_plugin_entry alone, not:\n${exports}")
  endif()

  execute_process(COMMAND ${READELF} --dynamic ${plugin}
    OUTPUT_VARIABLE dynamic_section COMMAND_ERROR_IS_FATAL ANY)
  if(dynamic_section MATCHES "\\(NEEDED\\)[^\n]*(libferrule[^]\n]*)")
    message(SEND_ERROR "${plugin} must link nothing of Ferrule's, but needs ${CMAKE_MATCH_1}")
  endif()
endforeach()
