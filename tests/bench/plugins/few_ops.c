/* A backend with three slots: abs and matmul, which write zeros, and sign, which always fails. */
#include <stdio.h>
#include <string.h>

#include "ferrule/plugin.h"

static FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  (void)context;
  *workspace_bytes = 0;
  return call->outputs[0].dtype == FERRULE_F32 ? FERRULE_OK : FERRULE_UNSUPPORTED;
}

static FerruleStatus clear(FerruleContext* context, const FerruleCall* call) {
  (void)context;
  memset(ferrule_data(call->outputs), 0, ferrule_element_count(call->outputs) * sizeof(float));
  return FERRULE_OK;
}

static FerruleStatus fail(FerruleContext* context, const FerruleCall* call) {
  (void)context;
  snprintf(call->error->text, call->error->capacity, "the fuse has blown");
  return FERRULE_FAILED;
}

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  static const FerruleTensorOps kOps = {
      .struct_size = sizeof(kOps), .abs = clear, .sign = fail, .matmul = clear};
  static const FerrulePlugin kPlugin = {.struct_size = sizeof(kPlugin),
                                        .abi_major = FERRULE_ABI_MAJOR,
                                        .abi_minor = FERRULE_ABI_MINOR,
                                        .name = "few_ops",
                                        .version = "1",
                                        .ops = &kOps,
                                        .supports = supports};
  (void)host_major;
  (void)host_minor;
  return &kPlugin;
}
