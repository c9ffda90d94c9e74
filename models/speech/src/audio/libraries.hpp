// libsndfile and libsoxr are loaded when a recording first needs them. Linked, they and their
// codecs would add 1.3 MB to every run of the command, which small training budgets cannot spare.
#pragma once

#include <sndfile.h>
#include <soxr.h>

namespace ferrule::speech {

/// A library that stays loaded until the process ends.
class AudioLibrary {
 public:
  explicit AudioLibrary(const char* soname);
  void* find(const char* name) const;

 private:
  void* handle_;
};

#define FERRULE_IMPORT_(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find(#name))

struct Sndfile {
  AudioLibrary library{"libsndfile.so.1"};
  FERRULE_IMPORT_(sf_close);
  FERRULE_IMPORT_(sf_command);
  FERRULE_IMPORT_(sf_error);
  FERRULE_IMPORT_(sf_error_number);
  FERRULE_IMPORT_(sf_open_fd);
  FERRULE_IMPORT_(sf_open_virtual);
  FERRULE_IMPORT_(sf_readf_float);
  FERRULE_IMPORT_(sf_strerror);
  FERRULE_IMPORT_(sf_write_float);
};

struct Soxr {
  AudioLibrary library{"libsoxr.so.0"};
  FERRULE_IMPORT_(soxr_create);
  FERRULE_IMPORT_(soxr_delete);
  FERRULE_IMPORT_(soxr_process);
};

#undef FERRULE_IMPORT_

const Sndfile& libsndfile();
const Soxr& libsoxr();

}  // namespace ferrule::speech
