find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

# It has no state, so each library takes a private copy of what it uses, and exports none of it.
ferrule_sources(sources src)
add_library(ferrule_base STATIC ${sources})
ferrule_build_settings(ferrule_base)
target_include_directories(ferrule_base PUBLIC include internal)
target_link_libraries(ferrule_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json ${UTF8PROC_LIBRARY})
