ferrule_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
ferrule_add_plugin(ferrule_reference ${sources})
target_include_directories(ferrule_reference PRIVATE ../codebooks)
target_compile_definitions(ferrule_reference PRIVATE PLUGIN_VERSION="${PROJECT_VERSION}")
# Fused multiply-adds would make the results depend on the processor.
target_compile_options(ferrule_reference PRIVATE -ffp-contract=off)
