find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

ferrule_sources(sources src)
add_library(ferrule SHARED ${sources})
add_library(ferrule::ferrule ALIAS ferrule)
target_compile_features(ferrule PUBLIC cxx_std_20)
target_include_directories(ferrule
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
         $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/registry/include>
  PRIVATE src)
target_link_libraries(ferrule PUBLIC ferrule::api
  PRIVATE ferrule_registry fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(ferrule PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_options(ferrule PRIVATE LINKER:-Bsymbolic-functions)

# The core's internal headers, for the project's other libraries, the command and the tests.
add_library(ferrule_internal INTERFACE)
target_include_directories(ferrule_internal INTERFACE src ${PROJECT_SOURCE_DIR}/registry/internal)
target_link_libraries(ferrule_internal INTERFACE ferrule fmt::fmt)
