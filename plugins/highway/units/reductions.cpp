// The kernels that reduce over rows, windows or keys.
#include "simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "units/reductions.cpp"
#include <hwy/foreach_target.h>

#include "attention/attention-inl.hpp"
#include "attention/rope-inl.hpp"
#include "bits/binarize-inl.hpp"
#include "pool/pool-inl.hpp"
#include "reduce/normalization-inl.hpp"
#include "reduce/reductions-inl.hpp"
#include "reduce/softmax-inl.hpp"

namespace ferrule::highway::HWY_NAMESPACE {

static void install(KernelTable& kernels) {
  reductions::install(kernels);
  softmax::install(kernels);
  normalization::install(kernels);
  binarize::install(kernels);
  pool::install(kernels);
  attention::install(kernels);
  rope::install(kernels);
}

}  // namespace ferrule::highway::HWY_NAMESPACE

#if HWY_ONCE
FERRULE_REGISTER_KERNELS(install)
#endif
