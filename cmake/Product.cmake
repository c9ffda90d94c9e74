# Collects the product's targets, and gives them what they all need.
ferrule_find_targets(FERRULE_LIBRARIES ${PROJECT_SOURCE_DIR} SHARED_LIBRARY)
ferrule_find_targets(FERRULE_PLUGINS ${PROJECT_SOURCE_DIR}/plugins MODULE_LIBRARY)

# A minor version may add fields to public structs, which changes the C++ ABI.
set_target_properties(${FERRULE_LIBRARIES} PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_executable(ferrule::cli ALIAS ferrule_cli)

# One search path serves the build tree and an installation. CMake's own would be padded with an
# empty entry, which searches the current directory.
set_target_properties(ferrule_cli ${FERRULE_LIBRARIES} PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(ferrule_cli ${FERRULE_LIBRARIES} ${FERRULE_PLUGINS} PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

# Plugins are loaded at run time, so no link line asks for them. Our own tests name the ones they
# use, which keeps a build of one test small.
if(PROJECT_IS_TOP_LEVEL)
  add_dependencies(ferrule_cli ${FERRULE_PLUGINS})
else()
  add_dependencies(ferrule ${FERRULE_PLUGINS})
endif()

# All that `cmake --install` needs.
add_custom_target(ferrule_product)
add_dependencies(ferrule_product ferrule_cli ${FERRULE_LIBRARIES})
