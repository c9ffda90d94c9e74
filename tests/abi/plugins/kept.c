/* abs and add for contiguous f32, built against the kept headers. Each KEPT_ macro makes it a
 * plugin of another age. */
#include <math.h>
#include <stdio.h>

#include "ferrule/plugin.h"

static FerruleStatus absolute(FerruleContext* context, const FerruleCall* call) {
  const float* x = ferrule_data(&call->inputs[0]);
  float* y = ferrule_data(call->outputs);
  const int64_t count = ferrule_element_count(call->outputs);
  (void)context;
  for (int64_t i = 0; i < count; ++i) y[i] = fabsf(x[i]);
  return FERRULE_OK;
}

static FerruleStatus add(FerruleContext* context, const FerruleCall* call) {
  const float* a = ferrule_data(&call->inputs[0]);
  const float* b = ferrule_data(&call->inputs[1]);
  float* y = ferrule_data(call->outputs);
  const int64_t count = ferrule_element_count(call->outputs);
  (void)context;
  for (int64_t i = 0; i < count; ++i) y[i] = a[i] + b[i];
  return FERRULE_OK;
}

static int is_dense_f32(const FerruleTensor* tensor) {
  return tensor->dtype == FERRULE_F32 && ferrule_is_contiguous(tensor);
}

static FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  (void)context;
  *workspace_bytes = 0;
  for (uint32_t i = 0; i < call->input_count; ++i) {
    if (!is_dense_f32(&call->inputs[i])) return FERRULE_UNSUPPORTED;
  }
  return is_dense_f32(call->outputs) ? FERRULE_OK : FERRULE_UNSUPPORTED;
}

#ifdef KEPT_SHORTER
static FerruleStatus create_past_the_end(const FerruleCreateInfo* info, FerruleContext** context) {
  (void)context;
  snprintf(info->error->text, info->error->capacity, "the host read past struct_size");
  return FERRULE_FAILED;
}
#endif

/* The room after each table stands for the ops and fields of a much later version. */
static struct {
  FerruleTensorOps known;
  FerruleKernel later[1000];
} ops = {{.struct_size = sizeof(FerruleTensorOps), .abs = absolute, .add = add}, {0}};

static struct {
  FerrulePlugin known;
  void* later[100];
} descriptor = {{.struct_size = sizeof(FerrulePlugin),
                 .abi_major = FERRULE_ABI_MAJOR,
                 .abi_minor = FERRULE_ABI_MINOR,
                 .name = "kept",
                 .version = "1",
                 .ops = &ops.known,
                 .supports = supports},
                {0}};

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  FerrulePlugin* plugin = &descriptor.known;
  (void)host_major;
  (void)host_minor;
#if defined(KEPT_SHORTER)
  plugin->struct_size = offsetof(FerrulePlugin, create);
  plugin->create = create_past_the_end;
  ops.known.struct_size = offsetof(FerruleTensorOps, add);
#elif defined(KEPT_LONGER)
  plugin->struct_size = sizeof descriptor;
  plugin->abi_minor = 500;
  ops.known.struct_size = sizeof ops;
  ops.later[999] = add;
#elif defined(KEPT_NEXT_MAJOR)
  plugin->abi_major = FERRULE_ABI_MAJOR + 1;
  plugin->abi_minor = 3;
#endif
  return plugin;
}
