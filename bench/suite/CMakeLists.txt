find_package(Threads REQUIRED)

# What `ferrule bench` runs. It is linked into the command, and so is no part of the installed API.
ferrule_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(ferrule_bench STATIC ${sources})
target_include_directories(ferrule_bench PUBLIC ..)
target_link_libraries(ferrule_bench
  PUBLIC ferrule::ferrule ferrule_base PRIVATE Threads::Threads)
# The probes measure the machine, whatever the build type.
set_source_files_properties(fma_peak.cpp read_bandwidth.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all")
ferrule_build_settings(ferrule_bench)
target_compile_options(ferrule_bench PRIVATE $<$<CONFIG:Release>:-O1>)
