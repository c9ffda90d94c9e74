find_package(fmt REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

ferrule_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/src)
add_library(ferrule_tinyfoa SHARED ${sources})
add_library(ferrule::tinyfoa ALIAS ferrule_tinyfoa)
target_include_directories(ferrule_tinyfoa PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(ferrule_tinyfoa PRIVATE src)
target_compile_options(ferrule_tinyfoa PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(ferrule_tinyfoa PUBLIC ferrule::ferrule
  PRIVATE ferrule_internal fmt::fmt JPEG::JPEG PNG::PNG ZLIB::ZLIB)
target_link_libraries(ferrule_tinyfoa PRIVATE Iconv::Iconv ${UTF8PROC_LIBRARY})
