ferrule_add_plugin(ferrule_void void.c)
target_compile_definitions(ferrule_void PRIVATE PLUGIN_VERSION="${PROJECT_VERSION}")
