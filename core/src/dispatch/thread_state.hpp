#pragma once

#include <cstdint>
#include <utility>

#include "ferrule/interruptible.hpp"
#include "support/thread_local.hpp"

namespace ferrule::detail {

class CustomForward;
class Recording;

struct ThreadState {
  /// The newest tape that has not stopped; each links to the one before.
  Recording* recordings = nullptr;
  /// A tape records only at the depth of pauses at which it began.
  int pause_depth = 0;
  /// How many of those pauses are Unrecorded.
  int unrecorded_depth = 0;
  bool shapes_only = false;
  CustomForward* custom_forward = nullptr;
  /// The number of the outermost Tape::Checkpoint, or 0.
  uint64_t checkpoint = 0;
  const Interruptible* interruptible = nullptr;

  bool makes_constants() const {
    return pause_depth > unrecorded_depth || custom_forward != nullptr;
  }
};

extern FERRULE_THREAD_LOCAL ThreadState thread_state;

/// Hides ops from tapes as Tape::Pause does, but their results still depend on their inputs.
class Unrecorded {
 public:
  Unrecorded() { ++thread_state.pause_depth, ++thread_state.unrecorded_depth; }
  ~Unrecorded() { --thread_state.pause_depth, --thread_state.unrecorded_depth; }
  Unrecorded(const Unrecorded&) = delete;
  Unrecorded& operator=(const Unrecorded&) = delete;
};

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
