find_package(Iconv REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

ferrule_add_library(ferrule_data PUBLIC ferrule::ferrule
  PRIVATE Iconv::Iconv JPEG::JPEG PNG::PNG ZLIB::ZLIB)
