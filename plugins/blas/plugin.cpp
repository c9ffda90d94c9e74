// A partial backend: f32 matmul and linear on OpenBLAS.
#include "ferrule/plugin.h"

#include <cblas.h>

#include <cstdio>
#include <new>

#include "product.hpp"

struct FerruleContext {
  const FerruleHost* host;
};

namespace {

FerruleStatus create(const FerruleCreateInfo* info, FerruleContext** context) {
  if (info->option_count > 0) {
    std::snprintf(info->error->text, info->error->capacity, "unknown option '%s'; there are none",
                  info->options[0].key);
    return FERRULE_INVALID_ARGUMENT;
  }
  *context = new (std::nothrow) FerruleContext{info->host};
  return *context != nullptr ? FERRULE_OK : FERRULE_OUT_OF_MEMORY;
}

void destroy(FerruleContext* context) { delete context; }

const char* target(FerruleContext* /*context*/) { return openblas_get_corename(); }

FerruleStatus supports(FerruleContext* /*context*/, const FerruleCall* call,
                       uint64_t* /*workspace_bytes*/) {
  return blas::describe(*call) ? FERRULE_OK : FERRULE_UNSUPPORTED;
}

FerruleStatus run_product(FerruleContext* context, const FerruleCall* call) {
  const auto product = blas::describe(*call);
  if (!product) {
    std::snprintf(call->error->text, call->error->capacity, "this call was declined");
    return FERRULE_FAILED;
  }
  blas::multiply(*product, *context->host);
  return FERRULE_OK;
}

constexpr FerruleTensorOps kOps{
    .struct_size = sizeof(FerruleTensorOps), .matmul = run_product, .linear = run_product};

constexpr FerrulePlugin kPlugin{.struct_size = sizeof(FerrulePlugin),
                                .abi_major = FERRULE_ABI_MAJOR,
                                .abi_minor = FERRULE_ABI_MINOR,
                                .name = "blas",
                                .version = PLUGIN_VERSION,
                                .ops = &kOps,
                                .supports = supports,
                                .create = create,
                                .destroy = destroy,
                                .target = target};

}  // namespace

const FerrulePlugin* ferrule_plugin_entry(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  return &kPlugin;
}
