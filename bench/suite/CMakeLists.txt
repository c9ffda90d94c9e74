find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# What `ferrule bench` runs. It is linked into the command, and so is no part of the installed API.
ferrule_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(ferrule_bench STATIC ${sources})
target_include_directories(ferrule_bench PUBLIC .. PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(ferrule_bench
  PUBLIC ferrule::ferrule PRIVATE ferrule_internal Threads::Threads)
target_compile_options(ferrule_bench PRIVATE $<$<CONFIG:Release>:-O1>)
# The probes measure the machine, whatever the build type.
set_source_files_properties(fma_peak.cpp read_bandwidth.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all")
