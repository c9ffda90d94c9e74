# For plugin authors. This file is installed, and find_package(ferrule) includes it.

# ferrule_add_plugin(NAME SOURCE...)
# A backend library, libNAME.so, that sees the plugin ABI alone and exports the entry alone.
function(ferrule_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE ferrule::api)
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map LINKER:--as-needed)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
endfunction()

# ferrule_add_conformance_test(TARGET [ARGUMENT...])
# Adds the test TARGET.conformance, which runs `ferrule conformance` on the plugin.
function(ferrule_add_conformance_test target)
  add_test(NAME ${target}.conformance
    COMMAND $<TARGET_FILE:ferrule::cli> conformance $<TARGET_FILE:${target}> ${ARGN})
  # Builds the command even where Ferrule was added with EXCLUDE_FROM_ALL.
  add_custom_target(${target}_conformance_needs ALL)
  add_dependencies(${target}_conformance_needs ${target} ferrule::cli)
endfunction()
