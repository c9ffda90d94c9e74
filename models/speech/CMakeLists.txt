find_library(SNDFILE_LIBRARY sndfile REQUIRED)
find_library(SOXR_LIBRARY soxr REQUIRED)

ferrule_add_library(ferrule_speech
  PUBLIC ferrule::ferrule ferrule::language PRIVATE ${SNDFILE_LIBRARY} ${SOXR_LIBRARY})
