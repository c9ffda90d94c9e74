add_library(ferrule_api INTERFACE)
add_library(ferrule::api ALIAS ferrule_api)
target_include_directories(ferrule_api INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
