ferrule_add_tests(faults LIBRARIES ferrule_conformance ferrule_base)
add_dependencies(test_faults ferrule_cli ferrule_reference ferrule_highway ferrule_void
  device_plugin)

# The enumerator FAULT_WRONG_TAIL gives libfault_wrong_tail.so.
foreach(source IN ITEMS plugins/faulty.c plugins/faulty_host.c plugins/faulty_device.c)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} lines REGEX "^  FAULT_[A-Z0-9_]+,$")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "FAULT_[A-Z0-9_]+" fault ${line})
    string(TOLOWER ${fault} name)
    ferrule_add_plugin(${name} ${source})
    target_compile_definitions(${name} PRIVATE FAULT=${fault}
      "REFERENCE_LIBRARY=\"$<TARGET_FILE:ferrule_reference>\"")
    # A sanitizer would stop these mistakes before the suite could see them.
    target_compile_options(${name} PRIVATE -O0 -fno-sanitize=all)
    target_link_libraries(${name} PRIVATE m ${CMAKE_DL_LIBS})
    set_target_properties(${name} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
    add_dependencies(test_faults ${name})
  endforeach()
endforeach()
