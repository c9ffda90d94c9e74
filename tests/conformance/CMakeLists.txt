# With no backend named, the suite runs on every one in the build's registry.
add_test(NAME conformance.registered_backends
  COMMAND ${CMAKE_COMMAND} -E env --unset=FERRULE_CONFIG --unset=FERRULE_BACKEND
          XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR} $<TARGET_FILE:ferrule_cli> conformance)
