#include "binding/interpreter.hpp"

#include <unistd.h>

#include <ctime>

namespace ferrule::python {

Released::~Released() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // At exit, Python before 3.14 unwinds a daemon thread from here, which would abort the process.
    while (true) pause();
  }
}

void check_signals() {
  // Taking the GIL from a busy thread costs 5 ms.
  constexpr int64_t kMillisecondsApart = 100;
  thread_local int64_t next = 0;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  if (now < next) return;
  next = now + kMillisecondsApart;
  // Only the first thread handles signals.
  if (gettid() != getpid()) return;
  const Entered entered;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

std::string existing(const Path& path) {
  std::error_code error;
  if (std::filesystem::status(path, error).type() == std::filesystem::file_type::not_found) {
    throw std::filesystem::filesystem_error("cannot open", path, error);
  }
  return path;
}

std::string model_path(const Path& path, const char* format) {
  const Entered entered;
  // As text, since pathlib would drop the "./" that tells a path from a name.
  const nb::object name = nb::steal(PyUnicode_DecodeFSDefault(path.c_str()));
  return nb::cast<Path>(nb::module_::import_("_ferrule_host.hub").attr("locate")(name, format));
}

}  // namespace ferrule::python
