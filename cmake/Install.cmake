# The installed tree holds no absolute path. A library ferrule_NAME needs no rule of its own: it
# becomes ferrule::NAME and ferrule-NAME.pc, with the headers in the include/ folder beside it.
include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/package_files)

function(ferrule_install_headers target)
  get_target_property(directory ${target} SOURCE_DIR)
  if(EXISTS ${directory}/include)
    install(DIRECTORY ${directory}/include/ DESTINATION include COMPONENT main)
  endif()
endfunction()

function(ferrule_install_pkg_config target)
  string(REPLACE _ - name ${target})
  get_property(requires TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
  list(FILTER requires INCLUDE REGEX "^ferrule")
  list(TRANSFORM requires REPLACE "::ferrule$" "")
  list(TRANSFORM requires REPLACE "::|_" -)
  list(JOIN requires " " requires)
  if(target IN_LIST FERRULE_LIBRARIES)
    set(libs "-L\${libdir} -l${target}")
  else()
    set(libs "")
  endif()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ferrule.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION lib/pkgconfig COMPONENT main)
endfunction()

foreach(target IN LISTS FERRULE_LIBRARIES ITEMS ferrule_api ferrule_cli)
  string(REGEX REPLACE "^ferrule_" "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT ferrule
    RUNTIME DESTINATION bin COMPONENT main
    LIBRARY DESTINATION lib COMPONENT main
    INCLUDES DESTINATION include)
endforeach()
foreach(target IN LISTS FERRULE_LIBRARIES ITEMS ferrule_api)
  ferrule_install_headers(${target})
  ferrule_install_pkg_config(${target})
endforeach()
ferrule_install_headers(ferrule_base)
ferrule_install_headers(ferrule_registry)

# A plugin ferrule_NAME with a drop-in NAME.toml is optional, and is the component NAME.
foreach(plugin IN LISTS FERRULE_PLUGINS)
  string(REGEX REPLACE "^ferrule_" "" name ${plugin})
  set(drop_in ${FERRULE_PLUGIN_DIR}/backends.d/${name}.toml)
  set(component main)
  if(EXISTS ${drop_in})
    set(component ${name})
    install(FILES ${drop_in} DESTINATION lib/ferrule/backends.d COMPONENT ${component})
  endif()
  install(TARGETS ${plugin} LIBRARY DESTINATION lib/ferrule COMPONENT ${component})
endforeach()
install(FILES ${FERRULE_PLUGIN_DIR}/backends.toml DESTINATION lib/ferrule COMPONENT main)
install(DIRECTORY DESTINATION lib/ferrule/backends.d COMPONENT main)

install(FILES LICENSE DESTINATION share/doc/ferrule COMPONENT main)
install(DIRECTORY examples/c_plugin examples/device_plugin
  DESTINATION share/ferrule/examples COMPONENT main)

write_basic_package_version_file(${generated}/ferrule-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(EXPORT ferrule NAMESPACE ferrule:: FILE ferrule-targets.cmake
  DESTINATION lib/cmake/ferrule COMPONENT main)
install(FILES cmake/ferrule-config.cmake ${generated}/ferrule-config-version.cmake
  cmake/Plugins.cmake cmake/plugin.map DESTINATION lib/cmake/ferrule COMPONENT main)
