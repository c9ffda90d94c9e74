find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

ferrule_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/src)
add_library(ferrule_tokenizer SHARED ${sources})
add_library(ferrule::tokenizer ALIAS ferrule_tokenizer)
target_include_directories(ferrule_tokenizer PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_options(ferrule_tokenizer PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(ferrule_tokenizer PUBLIC ferrule::ferrule
  PRIVATE ferrule_internal fmt::fmt nlohmann_json::nlohmann_json
          ${PCRE2_LIBRARY} ${UTF8PROC_LIBRARY})
