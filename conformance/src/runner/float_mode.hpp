#pragma once

#include <cfenv>

#include "verdict.hpp"

namespace ferrule::conformance::runner {

/// This thread's floating-point controls, as they were at construction.
class FloatMode {
 public:
  FloatMode();
  /// Fails if the controls have changed, and then puts them back.
  Verdict check(const char* culprit) const;

 private:
  std::fenv_t environment_{};
  uint64_t controls_;
  int rounding_;
};

}  // namespace ferrule::conformance::runner
