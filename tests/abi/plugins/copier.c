/* Built against the kept headers, it has every op that takes a block type, and accepts contiguous
 * copies alone. To be shown a dtype that those headers lack is an error. */
#include <stdio.h>
#include <string.h>

#include "ferrule/plugin.h"

static FerruleStatus copy(FerruleContext* context, const FerruleCall* call) {
  const int32_t dtype = call->outputs->dtype;
  const int64_t blocks = ferrule_element_count(call->outputs) / ferrule_block_elements(dtype);
  (void)context;
  if (blocks == 0) return FERRULE_OK;
  memmove(ferrule_data(call->outputs), ferrule_data(call->inputs),
          (size_t)(blocks * ferrule_block_bytes(dtype)));
  return FERRULE_OK;
}

static FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  int is_known = call->outputs->dtype < FERRULE_DTYPE_COUNT;
  for (uint32_t i = 0; i < call->input_count; ++i) {
    if (call->inputs[i].dtype >= FERRULE_DTYPE_COUNT) is_known = 0;
  }
  (void)context;
  *workspace_bytes = 0;
  if (!is_known) {
    (void)snprintf(call->error->text, call->error->capacity, "the host sent a newer dtype");
    return FERRULE_FAILED;
  }
  return call->op == FERRULE_OP_COPY && call->outputs->dtype != FERRULE_BITS &&
                 ferrule_is_contiguous(call->inputs) && ferrule_is_contiguous(call->outputs)
             ? FERRULE_OK
             : FERRULE_UNSUPPORTED;
}

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  static const FerruleTensorOps kOps = {.struct_size = sizeof(FerruleTensorOps),
                                        .cast = copy,
                                        .copy = copy,
                                        .linear = copy,
                                        .index_select = copy};
  static const FerrulePlugin kPlugin = {.struct_size = sizeof(FerrulePlugin),
                                        .abi_major = FERRULE_ABI_MAJOR,
                                        .abi_minor = FERRULE_ABI_MINOR,
                                        .name = "copier",
                                        .version = "1",
                                        .ops = &kOps,
                                        .supports = supports};
  (void)host_major;
  (void)host_minor;
  return &kPlugin;
}
