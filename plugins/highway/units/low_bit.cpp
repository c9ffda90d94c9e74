// Products with quantized and binary weights, which gain from VNNI and a vector popcount.
#define HWY_WANT_AVX3_DL
#include "simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "units/low_bit.cpp"
#include <hwy/foreach_target.h>

#include "bits/linear-inl.hpp"
#include "quant/kernels-inl.hpp"

namespace ferrule::highway::HWY_NAMESPACE {

static void install_unit(KernelTable& kernels) {
  // Those of neon_dot.cpp are better, whichever unit comes first.
  if (kernels.quant_kernels == nullptr) kernels.quant_kernels = &quant::HWY_NAMESPACE::kKernels;
  bit_linear::install(kernels);
}

}  // namespace ferrule::highway::HWY_NAMESPACE

#if HWY_ONCE
FERRULE_REGISTER_KERNELS(install_unit)
#endif
