/* A backend without ops, so that every call falls back to the next one. */
#include <stdio.h>

#include "ferrule/plugin.h"

static FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  (void)context;
  (void)call;
  (void)workspace_bytes;
  return FERRULE_UNSUPPORTED;
}

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  static const FerruleTensorOps kOps = {.struct_size = sizeof(FerruleTensorOps)};
  static const FerrulePlugin kPlugin = {.struct_size = sizeof(FerrulePlugin),
                                        .abi_major = FERRULE_ABI_MAJOR,
                                        .abi_minor = FERRULE_ABI_MINOR,
                                        .name = "idle",
                                        .version = "1",
                                        .ops = &kOps,
                                        .supports = supports};
  (void)host_major;
  (void)host_minor;
  puts("idle: loaded"); /* as a vendor's library might */
  return &kPlugin;
}
