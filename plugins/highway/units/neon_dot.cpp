// Products with quantized weights again, with Arm's dot-product instruction. Highway 1.0.3 has no
// target for it, so this is the baseline's NEON code with another DotSum.
#ifdef __aarch64__

#define FERRULE_NEON_DOT
#include "simd/targets.hpp"
// clang-format off
#include <hwy/highway.h>
#include "quant/kernels-inl.hpp"
// clang-format on

namespace ferrule::highway {
namespace {

void install_dot_products(KernelTable& kernels, int64_t allowed_targets) {
  if (allowed_targets != 0) kernels.quant_kernels = &quant::HWY_NAMESPACE::kKernels;
}

const Registrar kRegistrar(install_dot_products, kNeonDot);

}  // namespace
}  // namespace ferrule::highway

#endif
