# For pip, whose users see no ./dev: names every system package that is missing, at once. It comes
# before project(), which would stop at a missing compiler.
function(ferrule_require_packages)
  set(missing "")
  # pip's backend sets CXX to the compiler that built Python, whether or not it is here.
  string(REGEX MATCH "^[^ ]+" named "$ENV{CXX}")
  find_program(compiler NAMES ${CMAKE_CXX_COMPILER} ${named} c++ NO_CACHE)
  if(NOT compiler)
    list(APPEND missing g++)
  endif()
  set(pairs ${ARGN})
  while(pairs)
    list(POP_FRONT pairs header package)
    unset(folder)
    find_path(folder ${header} NO_CACHE
      PATHS ${PYTHON_INCLUDE_DIR} ENV CPATH /usr/local/include /usr/include)
    if(NOT folder)
      list(APPEND missing ${package})
    endif()
  endwhile()
  if(missing)
    list(JOIN missing " " missing)
    message(FATAL_ERROR "Building Ferrule needs system packages that are missing. "
      "On Debian or Ubuntu, run:\n  sudo apt install ${missing}\n")
  endif()
endfunction()

ferrule_require_packages(
  Python.h python3-dev
  CLI/App.hpp libcli11-dev
  boost/dll.hpp libboost-dev
  dlpack/dlpack.h libdlpack-dev
  fmt/format.h libfmt-dev
  hwy/highway.h libhwy-dev
  jpeglib.h libjpeg-dev
  nlohmann/json.hpp nlohmann-json3-dev
  pcre2.h libpcre2-dev
  png.h libpng-dev
  protozero/pbf_reader.hpp libprotozero-dev
  sndfile.h libsndfile1-dev
  soxr.h libsoxr-dev
  toml++/toml.h libtomlplusplus-dev
  utf8proc.h libutf8proc-dev
  zlib.h zlib1g-dev)
