#pragma once

#include <utility>

#include "support/thread_local.hpp"

namespace ferrule::detail {

class Recording;

struct ThreadState {
  /// The newest tape that has not stopped; each links to the one before.
  Recording* recordings = nullptr;
  /// A tape records only at the depth of pauses at which it began.
  int pause_depth = 0;
  bool shapes_only = false;
};

extern FERRULE_THREAD_LOCAL ThreadState thread_state;

/// While this is on, ops check their arguments and return tensors that hold no values.
class ShapesOnly {
 public:
  explicit ShapesOnly(bool on) : previous_(std::exchange(thread_state.shapes_only, on)) {}
  ~ShapesOnly() { thread_state.shapes_only = previous_; }
  ShapesOnly(const ShapesOnly&) = delete;
  ShapesOnly& operator=(const ShapesOnly&) = delete;

 private:
  bool previous_;
};

}  // namespace ferrule::detail
