// A family is one source file of kernels, compiled once per SIMD target. To add one, write:
//
//   #include "family.hpp"  // before any Highway header
//
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "example.cpp"
//   #include <hwy/foreach_target.h>
//   #include <hwy/highway.h>
//
//   HWY_BEFORE_NAMESPACE();
//   namespace ferrule::highway::HWY_NAMESPACE {
//   namespace {
//   FerruleStatus run_example(const FerruleContext& context, const FerruleCall& call) { ... }
//   void install(KernelTable& kernels) {
//     kernels[FERRULE_OP_EXAMPLE] = {supports_floats, run_example};
//   }
//   }  // namespace
//   }  // namespace ferrule::highway::HWY_NAMESPACE
//   HWY_AFTER_NAMESPACE();
//
//   #if HWY_ONCE
//   FERRULE_HIGHWAY_FAMILY(install)
//   #endif
//
// No other file changes. Each context installs the kernels of its own target, so never use
// HWY_DYNAMIC_DISPATCH, whose choice is global. A file that defines HWY_WANT_AVX3_DL on its first
// line is compiled for that target too; the others then serve it with their AVX3 code. The portable
// target may be HWY_SCALAR, whose vectors have one lane.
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

#include "context.hpp"

namespace ferrule::highway {

/// A static instance adds its file's kernels to the plugin when the library loads.
class Family {
 public:
  /// Installs the kernels of the family's best target among `allowed_targets`.
  using Installer = void (*)(KernelTable& kernels, int64_t allowed_targets);

  Family(int64_t targets, Installer installer) noexcept;

  /// The targets that at least one family is compiled for.
  static int64_t compiled_targets();
  static void install_all(KernelTable& kernels, int64_t allowed_targets);

 private:
  int64_t targets_;
  Installer installer_;
  const Family* next_;
};

}  // namespace ferrule::highway

/// Registers `void install(KernelTable&)`, which each target's namespace defines.
#define FERRULE_HIGHWAY_FAMILY(install)                                                 \
  namespace ferrule::highway {                                                          \
  namespace {                                                                           \
  HWY_EXPORT(install);                                                                  \
  const Family kFamily(HWY_TARGETS, [](KernelTable& kernels, int64_t allowed_targets) { \
    hwy::ChosenTarget chosen;                                                           \
    chosen.Update(allowed_targets);                                                     \
    constexpr bool kHasChoice = (HWY_TARGETS & (HWY_TARGETS - 1)) != 0;                 \
    HWY_DISPATCH_TABLE(install)[kHasChoice ? chosen.GetIndex() : 0](kernels);           \
  });                                                                                   \
  }                                                                                     \
  }
