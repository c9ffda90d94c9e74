// The routines that matrix products and convolutions of floats are built from.
#include "simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "units/products.cpp"
#include <hwy/foreach_target.h>

#include "conv/depthwise-inl.hpp"
#include "conv/direct-inl.hpp"
#include "conv/im2col-inl.hpp"
#include "conv/locally_connected-inl.hpp"
#include "gemm/kernels-inl.hpp"

namespace ferrule::highway::HWY_NAMESPACE {

static void install(KernelTable& kernels) {
  microkernels::install(kernels);
  static constexpr ConvKernels kConv = {im2col::pack, depthwise::kAlgorithm, direct::kAlgorithm,
                                        locally_connected::multiply_strip};
  kernels.conv_kernels = &kConv;
}

}  // namespace ferrule::highway::HWY_NAMESPACE

#if HWY_ONCE
FERRULE_REGISTER_KERNELS(install)
#endif
