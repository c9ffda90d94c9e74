find_package(hwy 1.0.3 CONFIG REQUIRED)

ferrule_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
ferrule_add_plugin(ferrule_highway ${sources})
target_link_libraries(ferrule_highway PRIVATE hwy::hwy)
# Includes start from here, and so does Highway when it includes a unit again for each target.
target_include_directories(ferrule_highway PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ../codebooks)
target_compile_definitions(ferrule_highway PRIVATE FERRULE_VERSION="${PROJECT_VERSION}")
# Without contraction a fused multiply-add appears only where a kernel asks for one, so an element's
# result cannot depend on which copy of a loop computed it.
target_compile_options(ferrule_highway PRIVATE
  $<$<NOT:$<CONFIG:Debug>>:-O2> -ffp-contract=off -fno-math-errno -fno-exceptions)
