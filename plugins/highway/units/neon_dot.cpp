// Products with quantized weights again, with Arm's dot-product instruction. Highway 1.0.3 has no
// target for it, so this is the baseline's NEON code with another DotSum.
#ifdef __aarch64__

// The registers' numbers, for DotSum.
asm(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    ".equ .Lnumber_v\\n, \\n\n"
    ".endr");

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
