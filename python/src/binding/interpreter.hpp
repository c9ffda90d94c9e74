// Leaving and entering the interpreter.
#pragma once

#include "binding/casters.hpp"

namespace ferrule::python {

/// Lets other Python threads run. Whatever may wait for a context or a placeholder needs this,
/// since the thread that holds one may be waiting for the GIL.
class Released {
 public:
  Released() : state_(PyEval_SaveThread()) {}
  ~Released();
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;

 private:
  PyThreadState* state_;
};

/// Runs Python's signal handlers now and then, and throws what they raise.
void check_signals();

/// The same as Released, and Ctrl-C stops the work between two ops.
struct Stoppable {
  Released released;
  Interruptible interruptible{check_signals};
};

/// For a trainer. Once it has started, it must stop in its own callbacks, to leave a checkpoint.
struct StoppableUntilStarted {
  bool started = false;
  Interruptible interruptible{[this] {
    if (!started) check_signals();
  }};
};

/// Holds the GIL for a call into Python.
struct Entered : nb::gil_scoped_acquire {
  Entered() {
    if (!is_valid()) throw Error("Python is shutting down");
  }
};

using Path = std::filesystem::path;
/// A path that is missing raises FileNotFoundError.
std::string existing(const Path& path);
/// The same for a model, which may also be a Hugging Face name.
std::string model_path(const Path& path, const char* format = "folder");

}  // namespace ferrule::python
