// The SIMD targets, for the files in units/. Include this before any Highway header.
//
// Highway compiles a unit once per target, and parsing its headers each time costs more than most
// kernels do. So there are few units, and each includes many -inl.hpp files of kernels. To add one,
// give it a namespace of its own and an `install` function, as in elementwise/activations-inl.hpp,
// and name both in a unit. An -inl.hpp file needs Highway's guard only if several files include it.
//
// Each context installs the kernels of its own target, so never use HWY_DYNAMIC_DISPATCH, whose
// choice is global. A unit that first defines HWY_WANT_AVX3_DL is compiled for that target too; the
// others then serve it with their AVX3 code. The portable target may be HWY_SCALAR, whose vectors
// have one lane.
#pragma once

#ifdef HWY_WANT_AVX3_DL
#define FERRULE_OPTIONAL_TARGETS HWY_AVX3_DL
#else
#define FERRULE_OPTIONAL_TARGETS 0
#endif

// Each target costs build time, so only those that pay are compiled. The bit after HWY_NEON is NEON
// without AES, which Highway 1.0.3 has no name for.
#define HWY_DISABLED_TARGETS                                                                 \
  (~(HWY_SCALAR | HWY_EMU128 | HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | HWY_NEON | (HWY_NEON << 1) | \
     FERRULE_OPTIONAL_TARGETS))
#define HWY_COMPILE_ALL_ATTAINABLE

#include <hwy/targets.h>

#include "runtime/registrar.hpp"

namespace ferrule::highway {
/// NEON with dot products. It borrows the bit of a better target, which is never compiled.
inline constexpr int64_t kNeonDot = HWY_NEON >> 1;
}  // namespace ferrule::highway

/// Registers `void install(KernelTable&)`, which each target's namespace defines.
#define FERRULE_REGISTER_KERNELS(install)                                     \
  namespace ferrule::highway {                                                \
  HWY_EXPORT(install);                                                        \
  static void install_best(KernelTable& kernels, int64_t allowed_targets) {   \
    hwy::ChosenTarget chosen;                                                 \
    chosen.Update(allowed_targets);                                           \
    constexpr bool kHasChoice = (HWY_TARGETS & (HWY_TARGETS - 1)) != 0;       \
    HWY_DISPATCH_TABLE(install)[kHasChoice ? chosen.GetIndex() : 0](kernels); \
  }                                                                           \
  static const Registrar kRegistrar(install_best, HWY_TARGETS);               \
  }
