// The reference backend: the readable definition of every op. This file is its C boundary.
#include "ferrule/plugin.h"

#include <cstdio>
#include <new>
#include <stdexcept>

#include "kernels.hpp"

namespace reference {
namespace {

FerruleStatus report(const FerruleCall& call, FerruleStatus status, const char* reason) {
  (void)std::snprintf(call.error->text, call.error->capacity, "%s", reason);
  return status;
}

template <typename Attrs, void (*kKernel)(const Call&, const Attrs&)>
FerruleStatus run(FerruleContext* /*context*/, const FerruleCall* call) noexcept {
  try {
    kKernel(Call(*call), *static_cast<const Attrs*>(call->attrs));
    return FERRULE_OK;
  } catch (const std::invalid_argument& error) {
    return report(*call, FERRULE_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return report(*call, FERRULE_OUT_OF_MEMORY, "out of memory for a working copy");
  } catch (const std::exception& error) {
    return report(*call, FERRULE_FAILED, error.what());
  }
}

bool are_known(const FerruleTensor* tensors, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    if (ferrule_block_bytes(tensors[i].dtype) == 0 || tensors[i].layout != 0) return false;
  }
  return true;
}

FerruleStatus supports(FerruleContext* /*context*/, const FerruleCall* call,
                       uint64_t* /*workspace_bytes*/) noexcept {
  const bool known =
      are_known(call->inputs, call->input_count) && are_known(call->outputs, call->output_count);
  return known ? FERRULE_OK : FERRULE_UNSUPPORTED;
}

#define REFERENCE_SLOT(name, NAME, Attrs) .name = run<Attrs, kernels::name>,
constexpr FerruleTensorOps kOps = {.struct_size = sizeof(FerruleTensorOps),
                                   FERRULE_OPS(REFERENCE_SLOT)};
#undef REFERENCE_SLOT

constexpr FerrulePlugin kPlugin = {
    .struct_size = sizeof(FerrulePlugin),
    .abi_major = FERRULE_ABI_MAJOR,
    .abi_minor = FERRULE_ABI_MINOR,
    .name = "reference",
    .version = PLUGIN_VERSION,
    .ops = &kOps,
    .supports = supports,
};

}  // namespace
}  // namespace reference

const FerrulePlugin* ferrule_plugin_entry(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  return &reference::kPlugin;
}
