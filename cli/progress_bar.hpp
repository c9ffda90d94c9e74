#pragma once

#include <cstdint>
#include <string>

#include "base/machine.hpp"

namespace ferrule::cli {

/// Shows progress on standard error: as a bar on a terminal, and elsewhere as at most a line every
/// few seconds, so that notes are not lost among them.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void update(const std::string& task, int64_t done, int64_t total, const std::string& note);
  /// Takes the bar off the screen, so that a result can be printed.
  void clear();

 private:
  bool on_terminal_;
  bool visible_ = false;
  Stopwatch since_shown_;
};

}  // namespace ferrule::cli
