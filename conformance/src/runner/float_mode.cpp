#include "runner/float_mode.hpp"

#include <fmt/core.h>

namespace ferrule::conformance::runner {
namespace {

uint64_t control_register() {
#if defined(__SSE__)
  constexpr uint32_t kExceptionFlags = 0x3F;
  return __builtin_ia32_stmxcsr() & ~kExceptionFlags;
#elif defined(__aarch64__)
  uint64_t fpcr = 0;
  asm volatile("mrs %0, fpcr" : "=r"(fpcr));
  return fpcr;
#else
  return 0;
#endif
}

}  // namespace

FloatMode::FloatMode() : controls_(control_register()), rounding_(std::fegetround()) {
  std::fegetenv(&environment_);
}

Verdict FloatMode::check(const char* culprit) const {
  const uint64_t controls = control_register();
  const int rounding = std::fegetround();
  if (controls == controls_ && rounding == rounding_) return {};
  std::fesetenv(&environment_);
  return failure("floating-point-mode",
                 fmt::format("{} changed {}: the control register was {:#x}, and is {:#x}", culprit,
                             rounding != rounding_ ? "the rounding mode"
                                                   : "flush-to-zero or another floating-point mode",
                             controls_, controls));
}

}  // namespace ferrule::conformance::runner
