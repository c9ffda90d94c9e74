/* The simulated accelerator, with every op that the reference has and a meter on its memory.
 *
 * Options: `meter` (see meter.h), `capacity` in bytes, `lacks`, which names ops to decline as in
 * " attention silu ", and `contiguous`, which makes all ops but `copy` decline strides. */
/* NOLINTNEXTLINE(readability-identifier-naming): it renames a function */
#define ferrule_plugin_entry plain_device_entry
#include "device.c" /* NOLINT(bugprone-suspicious-include): release 1.0's plugin stays unchanged */
#undef ferrule_plugin_entry

#include "../meter.h"

enum { kMostOperands = 12 };

typedef struct Metered {
  FerruleContext device;
  Meter* meter;
  int contiguous;
  char lacks[kTextBytes];
} Metered;

static Meter* meter_of(FerruleContext* device) {
  Meter* meter = ((Metered*)device)->meter;
  meter->held_bytes = device->used_bytes;
  meter->bad_handles = device->bad_handles;
  return meter;
}

static FerruleStatus metered_allocate(FerruleContext* device, uint64_t size, void** handle,
                                      FerruleError* error) {
  const FerruleStatus status = allocate(device, size, handle, error);
  ++meter_of(device)->allocations;
  return status;
}

static void metered_release(FerruleContext* device, void* handle) {
  release(device, handle);
  meter_of(device);
}

static FerruleStatus metered_copy_in(FerruleContext* device, void* handle, uint64_t offset,
                                     const void* source, uint64_t size, FerruleError* error) {
  meter_of(device)->uploaded_bytes += size;
  ++meter_of(device)->transfers;
  return copy_in(device, handle, offset, source, size, error);
}

static FerruleStatus metered_copy_out(FerruleContext* device, void* handle, uint64_t offset,
                                      void* destination, uint64_t size, FerruleError* error) {
  meter_of(device)->downloaded_bytes += size;
  ++meter_of(device)->transfers;
  return copy_out(device, handle, offset, destination, size, error);
}

static FerruleStatus metered_synchronize(FerruleContext* device, FerruleError* error) {
  ++meter_of(device)->waits;
  return synchronize(device, error);
}

/* The call as the reference takes it. */
static FerruleCall in_host_memory(const FerruleCall* call, FerruleTensor* operands) {
  FerruleCall moved = *call;
  for (uint32_t index = 0; index < call->input_count + call->output_count; ++index) {
    operands[index] = *operand(call, index);
    operands[index].memory = FERRULE_MEMORY_HOST;
  }
  moved.inputs = operands;
  moved.outputs = operands + call->input_count;
  return moved;
}

static FerruleStatus metered_submit(FerruleContext* device, const FerruleCall* call) {
  const uint32_t count = call->input_count + call->output_count;
  ++meter_of(device)->kernels;
  if (count <= kMaxOperands) return submit(device, call);
  /* A command has no room for this call, so it runs now. */
  FerruleTensor operands[kMostOperands];
  FerruleCall moved = in_host_memory(call, operands);
  for (uint32_t index = 0; index < count; ++index) {
    operands[index].buffer = resolve(device, operands[index].buffer, 0, 0);
  }
  if (call->workspace) moved.workspace = resolve(device, call->workspace, 0, 0);
  drain(device);
  return run_reference(device, &moved);
}

static FerruleStatus metered_supports(FerruleContext* device, const FerruleCall* call,
                                      uint64_t* workspace_bytes) {
#define METERED_NAME(name, NAME, Attrs) " " #name " ",
  static const char* const names[] = {FERRULE_OPS(METERED_NAME)};
  const Metered* metered = (Metered*)device;
  if (strstr(metered->lacks, names[call->op])) return FERRULE_UNSUPPORTED;
  if (metered->contiguous && call->op != FERRULE_OP_COPY) {
    for (uint32_t index = 0; index < call->input_count + call->output_count; ++index) {
      if (!ferrule_is_contiguous(operand(call, index))) return FERRULE_UNSUPPORTED;
    }
  }
  FerruleTensor operands[kMostOperands];
  const FerruleCall moved = in_host_memory(call, operands);
  const FerruleStatus status =
      device->reference->supports(device->reference_context, &moved, workspace_bytes);
  /* A real attention has scratch for its scores, which grows with each token. */
  if (call->op == FERRULE_OP_MATMUL || call->op == FERRULE_OP_ATTENTION) {
    *workspace_bytes += sizeof(float) * (uint64_t)ferrule_element_count(&call->inputs[1]);
  }
  return status;
}

static FerruleStatus metered_create(const FerruleCreateInfo* info, FerruleContext** context) {
  static Meter unread;
  Metered* metered = calloc(1, sizeof(Metered));
  if (!metered) return FERRULE_OUT_OF_MEMORY;
  metered->meter = &unread;
  FerruleCreateInfo plain = *info;
  plain.option_count = 0;
  for (const FerruleOption* option = info->options; option != info->options + info->option_count;
       ++option) {
    if (strcmp(option->key, "meter") == 0) {
      /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
      metered->meter = (Meter*)(uintptr_t)strtoull(option->value, NULL, 10);
    } else if (strcmp(option->key, "lacks") == 0) {
      snprintf(metered->lacks, sizeof metered->lacks, "%s", option->value);
    } else if (strcmp(option->key, "contiguous") == 0) {
      metered->contiguous = 1;
    } else {
      plain.options = option;
      plain.option_count = 1;
    }
  }
  const FerruleStatus status = configure(&metered->device, &plain);
  if (status == FERRULE_OK) {
    *context = &metered->device;
  } else {
    free(metered);
  }
  return status;
}

static const void* metered_extension(FerruleContext* device, const char* id) {
  static const FerruleMemoryExtension memory = {.struct_size = sizeof(FerruleMemoryExtension),
                                                .memory = FERRULE_MEMORY_DEVICE,
                                                .allocate = metered_allocate,
                                                .release = metered_release,
                                                .copy_in = metered_copy_in,
                                                .copy_out = metered_copy_out,
                                                .synchronize = metered_synchronize};
  return find_extension(device, id) ? &memory : NULL;
}

FERRULE_PLUGIN_EXPORT const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major,
                                                                uint32_t host_minor) {
#define METERED_SLOT(name, NAME, Attrs) .name = metered_submit,
  static const FerruleTensorOps ops = {.struct_size = sizeof ops, FERRULE_OPS(METERED_SLOT)};
  static const FerrulePlugin plugin = {.struct_size = sizeof(FerrulePlugin),
                                       .abi_major = FERRULE_ABI_MAJOR,
                                       .abi_minor = FERRULE_ABI_MINOR,
                                       .name = "metered_device",
                                       .version = "1",
                                       .ops = &ops,
                                       .supports = metered_supports,
                                       .create = metered_create,
                                       .destroy = destroy,
                                       .find_extension = metered_extension};
  (void)host_major;
  (void)host_minor;
  return &plugin;
}
