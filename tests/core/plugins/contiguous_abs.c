/* The smallest useful backend: abs and sign, on contiguous f32 alone. */
#include "ferrule/plugin.h"

static FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  (void)context;
  *workspace_bytes = 0;
  return call->inputs[0].dtype == FERRULE_F32 && ferrule_is_contiguous(&call->inputs[0]) &&
                 ferrule_is_contiguous(&call->outputs[0])
             ? FERRULE_OK
             : FERRULE_UNSUPPORTED;
}

static FerruleStatus run(FerruleContext* context, const FerruleCall* call) {
  (void)context;
  const float* x = ferrule_data(&call->inputs[0]);
  float* y = ferrule_data(&call->outputs[0]);
  for (int64_t i = 0; i < ferrule_element_count(&call->outputs[0]); ++i) {
    const float sign = (float)((x[i] > 0) - (x[i] < 0));
    y[i] = call->op == FERRULE_OP_ABS ? sign * x[i] : sign;
  }
  return FERRULE_OK;
}

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  static const FerruleTensorOps kOps = {.struct_size = sizeof(kOps), .abs = run, .sign = run};
  static const FerrulePlugin kPlugin = {.struct_size = sizeof(kPlugin),
                                        .abi_major = FERRULE_ABI_MAJOR,
                                        .abi_minor = FERRULE_ABI_MINOR,
                                        .name = "contiguous_abs",
                                        .version = "1",
                                        .ops = &kOps,
                                        .supports = supports};
  (void)host_major;
  (void)host_minor;
  return &kPlugin;
}
