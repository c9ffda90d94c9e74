find_package(Threads REQUIRED)

# These flatten their hot paths. In a larger unit that would inline all of dispatch.
set_source_files_properties(src/dispatch/elementwise_call.cpp src/dispatch/offer.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
ferrule_add_library(ferrule PUBLIC ferrule::api PRIVATE ferrule_registry Threads::Threads)
target_compile_features(ferrule PUBLIC cxx_std_20)
target_include_directories(ferrule INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/base/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/registry/include>)
# It holds the registry's public functions, which nothing in the core need call.
target_link_libraries(ferrule_objects INTERFACE $<TARGET_OBJECTS:ferrule_registry>)

# The conformance suite calls a backend's slots below dispatch, through FERRULE_PRIVATE_API. No
# model and no command may link this.
add_library(ferrule_private_api INTERFACE)
target_include_directories(ferrule_private_api INTERFACE src ${PROJECT_SOURCE_DIR}/registry/internal)
target_link_libraries(ferrule_private_api INTERFACE ferrule ferrule_base)
