#include "audio/libraries.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "ferrule/error.hpp"

namespace ferrule::speech {

AudioLibrary::AudioLibrary(const char* soname) : handle_(dlopen(soname, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error(fmt::format("audio needs {}: {}", soname, dlerror()));
}

void* AudioLibrary::find(const char* name) const {
  void* function = dlsym(handle_, name);
  if (function == nullptr) throw Error(fmt::format("audio needs {}: {}", name, dlerror()));
  return function;
}

const Sndfile& libsndfile() {
  static const Sndfile library;
  return library;
}

const Soxr& libsoxr() {
  static const Soxr library;
  return library;
}

}  // namespace ferrule::speech
