set(CMAKE_LIBRARY_OUTPUT_DIRECTORY $<1:${FERRULE_PLUGIN_DIR}>)
ferrule_add_subdirectories()
