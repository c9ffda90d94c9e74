// The kernels that visit each element once.
#include "simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "units/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "bits/pack-inl.hpp"
#include "elementwise/activations-inl.hpp"
#include "elementwise/arithmetic-inl.hpp"
#include "elementwise/math-inl.hpp"
#include "elementwise/piecewise-inl.hpp"
#include "elementwise/random-inl.hpp"
#include "movement/copy-inl.hpp"
#include "optim/binary_adam-inl.hpp"
#include "optim/steps-inl.hpp"
#include "simd/conversions-inl.hpp"

namespace ferrule::highway::HWY_NAMESPACE {

static void install(KernelTable& kernels) {
  conversions::install(kernels);
  activations::install(kernels);
  arithmetic::install(kernels);
  math::install(kernels);
  piecewise::install(kernels);
  random::install(kernels);
  movement::install(kernels);
  pack_bits::install(kernels);
  optim::install(kernels);
  binary_adam::install(kernels);
}

}  // namespace ferrule::highway::HWY_NAMESPACE

#if HWY_ONCE
FERRULE_REGISTER_KERNELS(install)
#endif
