# The package `ferrule`. Its component, `python`, installs what a wheel holds.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3.1 CONFIG REQUIRED)

ferrule_sources(sources src)
nanobind_add_module(ferrule_python NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(nanobind-static PRIVATE -w)
ferrule_unity_build(ferrule_python)
target_include_directories(ferrule_python PRIVATE src)
target_compile_definitions(ferrule_python PRIVATE "FERRULE_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(ferrule_python PRIVATE
  ferrule::conformance ferrule::language ferrule::onnx ferrule::speech ferrule::tinyfoa
  ferrule_bench ferrule_base)
add_dependencies(ferrule_python ferrule_product)

# In the build tree and in the package alike, the libraries are in lib/ beside the extension.
set(package ${CMAKE_CURRENT_BINARY_DIR}/ferrule)
set_target_properties(ferrule_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $ORIGIN/lib BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib ${package}/lib SYMBOLIC)
nanobind_add_stub(ferrule_python_stubs MODULE ferrule._core RECURSIVE INCLUDE_PRIVATE
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt
  OUTPUT ${package}/_core/__init__.pyi DEPENDS ferrule_python stub_patterns.txt)

set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY ferrule _ferrule_host DESTINATION . ${in_wheel} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${package}/_core DESTINATION ferrule ${in_wheel})
install(TARGETS ferrule_python DESTINATION ferrule ${in_wheel})
install(TARGETS ferrule_cli DESTINATION ferrule/bin ${in_wheel})
# A wheel holds no links, so each library is there once, under its soname.
foreach(library IN LISTS FERRULE_LIBRARIES)
  install(PROGRAMS $<TARGET_FILE:${library}> DESTINATION ferrule/lib
    RENAME $<TARGET_SONAME_FILE_NAME:${library}> ${in_wheel})
endforeach()
install(TARGETS ${FERRULE_PLUGINS} DESTINATION ferrule/lib/ferrule ${in_wheel})
install(DIRECTORY ${FERRULE_PLUGIN_DIR} DESTINATION ferrule/lib ${in_wheel} FILES_MATCHING PATTERN *.toml)

# What a backend needs to build against the package.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(ferrule-config-version.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/api/include DESTINATION ferrule ${in_wheel})
install(FILES ferrule-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/ferrule-config-version.cmake
  ${PROJECT_SOURCE_DIR}/cmake/Plugins.cmake ${PROJECT_SOURCE_DIR}/cmake/plugin.map
  DESTINATION ferrule/lib/cmake/ferrule ${in_wheel})
