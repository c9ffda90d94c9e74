# The library loads these two when it needs them. Tests link them.
find_library(SNDFILE_LIBRARY sndfile REQUIRED)
find_library(SOXR_LIBRARY soxr REQUIRED)

ferrule_add_library(ferrule_speech
  PUBLIC ferrule::ferrule ferrule::language PRIVATE ${CMAKE_DL_LIBS})
