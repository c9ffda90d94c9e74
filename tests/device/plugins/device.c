/* A simulated accelerator. Its buffer handles fault if they are dereferenced, and nothing happens
 * until `synchronize` drains its queue. The arithmetic is the reference plugin's.
 *
 * Options: `capacity` in bytes, and `report`, a file for the counters at `destroy`. */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ferrule/plugin.h"

#define DEVICE_OPS(X) \
  X(add)              \
  X(mul) X(neg) X(relu) X(cast) X(copy) X(fill) X(sum) X(matmul) X(linear) X(gather) X(sgd_step)

enum { kMaxOperands = 8, kQueueLength = 256, kTextBytes = 4096, kPoison = 0xFF };

typedef struct Buffer {
  struct Buffer* next;
  uint64_t size;
  unsigned char bytes[];
} Buffer;

typedef struct Command {
  enum { kRun, kWrite, kRelease } kind;
  /* kRun, with addresses in place of handles */
  FerruleKernel kernel;
  FerruleCall call;
  FerruleTensor operands[kMaxOperands];
  double attrs[FERRULE_ATTRS_CAPACITY / sizeof(double)];
  /* kWrite and kRelease */
  void* destination;
  void* owned;
  uint64_t size;
} Command;

struct FerruleContext {
  const FerrulePlugin* reference;
  FerruleContext* reference_context;
  Buffer* buffers;
  uint64_t capacity, used_bytes, uploads, downloads, bad_handles;
  Command queue[kQueueLength];
  int queued;
  FerruleStatus status; /* the first failure since the last `synchronize` */
  char reason[kTextBytes];
  char report[kTextBytes];
};

static FerruleStatus fail(FerruleError* error, FerruleStatus status, const char* reason) {
  snprintf(error->text, error->capacity, "%s", reason);
  return status;
}

/* Buffers */

/* The complement of a user-space address lies in the kernel's half. */
static void* handle_of(const Buffer* buffer) {
  return (void*)~(uintptr_t)buffer; /* NOLINT(performance-no-int-to-ptr) */
}

static Buffer** find_buffer(FerruleContext* device, const void* handle) {
  Buffer** link = &device->buffers;
  while (*link && handle_of(*link) != handle) link = &(*link)->next;
  return link;
}

/* Null unless the handle is live and the range lies within its buffer. */
static void* resolve(FerruleContext* device, const void* handle, uint64_t offset, uint64_t size) {
  Buffer* buffer = *find_buffer(device, handle);
  if (buffer && offset <= buffer->size && size <= buffer->size - offset) {
    return buffer->bytes + offset;
  }
  ++device->bad_handles;
  return NULL;
}

static FerruleStatus bad_handle(FerruleError* error) {
  return fail(error, FERRULE_FAILED, "not a range of a live buffer of this device");
}

/* The queue */

static void drain(FerruleContext* device) {
  for (int index = 0; index < device->queued; ++index) {
    Command* command = &device->queue[index];
    if (command->kind == kWrite) memcpy(command->destination, command->owned, command->size);
    if (command->kind == kRun && device->status == FERRULE_OK) {
      FerruleError error = {device->reason, sizeof device->reason};
      command->call.error = &error;
      device->status = command->kernel(device, &command->call);
    }
    free(command->owned);
  }
  device->queued = 0;
}

static Command* enqueue(FerruleContext* device, const Command* command) {
  if (device->queued == kQueueLength) drain(device);
  device->queue[device->queued] = *command;
  return &device->queue[device->queued++];
}

/* The memory extension */

static FerruleStatus allocate(FerruleContext* device, uint64_t size, void** handle,
                              FerruleError* error) {
  if (size == 0) return fail(error, FERRULE_FAILED, "a buffer cannot be empty");
  if (size > device->capacity - device->used_bytes) return FERRULE_OUT_OF_MEMORY;
  Buffer* buffer = malloc(sizeof(Buffer) + size);
  if (!buffer) return FERRULE_OUT_OF_MEMORY;
  buffer->next = device->buffers;
  buffer->size = size;
  /* Conformance asks for gigabytes, and touches little of them. */
  if (size < 1 << 30) memset(buffer->bytes, kPoison, size);
  device->buffers = buffer;
  device->used_bytes += size;
  *handle = handle_of(buffer);
  return FERRULE_OK;
}

static void release(FerruleContext* device, void* handle) {
  if (!resolve(device, handle, 0, 0)) return;
  Buffer** link = find_buffer(device, handle);
  Buffer* buffer = *link;
  *link = buffer->next;
  device->used_bytes -= buffer->size;
  enqueue(device, &(Command){.kind = kRelease, .owned = buffer});
}

static FerruleStatus copy_in(FerruleContext* device, void* handle, uint64_t offset,
                             const void* source, uint64_t size, FerruleError* error) {
  void* destination = resolve(device, handle, offset, size);
  if (!destination) return bad_handle(error);
  void* staged = malloc(size);
  if (!staged) return FERRULE_OUT_OF_MEMORY;
  memcpy(staged, source, size);
  enqueue(device,
          &(Command){.kind = kWrite, .destination = destination, .owned = staged, .size = size});
  ++device->uploads;
  return FERRULE_OK;
}

/* This does not wait, so without `synchronize` it reads stale bytes. */
static FerruleStatus copy_out(FerruleContext* device, void* handle, uint64_t offset,
                              void* destination, uint64_t size, FerruleError* error) {
  const void* source = resolve(device, handle, offset, size);
  if (!source) return bad_handle(error);
  memcpy(destination, source, size);
  ++device->downloads;
  return FERRULE_OK;
}

static FerruleStatus synchronize(FerruleContext* device, FerruleError* error) {
  drain(device);
  const FerruleStatus status = device->status;
  device->status = FERRULE_OK;
  return status == FERRULE_OK ? status : fail(error, status, device->reason);
}

/* Kernels */

static FerruleStatus run_reference(FerruleContext* device, const FerruleCall* call) {
  const FerruleTensorOps* ops = device->reference->ops;
#define DEVICE_SLOT(name, NAME, Attrs) ops->name,
  const FerruleKernel kernels[] = {FERRULE_OPS(DEVICE_SLOT)};
  return kernels[call->op](device->reference_context, call);
}

/* Packs the right operand into the workspace first. */
static FerruleStatus run_matmul(FerruleContext* device, const FerruleCall* call) {
  FerruleTensor operands[2] = {call->inputs[0], call->inputs[1]};
  FerruleTensor* packed = &operands[1];
  packed->buffer = call->workspace;
  packed->byte_offset = 0;
  packed->flags = 0;
  int64_t stride = 1;
  for (int32_t dim = packed->rank - 1; dim >= 0; --dim) {
    packed->strides[dim] = stride;
    stride *= packed->shape[dim];
  }
  FerruleCall pack = *call;
  pack.op = FERRULE_OP_COPY;
  pack.input_count = 1;
  pack.inputs = &call->inputs[1];
  pack.outputs = packed;
  FerruleCall product = *call;
  product.inputs = operands;
  const FerruleStatus status = run_reference(device, &pack);
  return status == FERRULE_OK ? run_reference(device, &product) : status;
}

static const FerruleTensor* operand(const FerruleCall* call, uint32_t index) {
  return index < call->input_count ? &call->inputs[index]
                                   : &call->outputs[index - call->input_count];
}

static FerruleStatus submit(FerruleContext* device, const FerruleCall* call) {
  Command command = {.kind = kRun, .kernel = run_reference, .call = *call};
  if (call->op == FERRULE_OP_MATMUL) command.kernel = run_matmul;
  memcpy(command.attrs, call->attrs, sizeof command.attrs);
  for (uint32_t index = 0; index < call->input_count + call->output_count; ++index) {
    FerruleTensor* tensor = &command.operands[index];
    *tensor = *operand(call, index);
    if (tensor->memory != FERRULE_MEMORY_DEVICE) return bad_handle(call->error);
    tensor->memory = FERRULE_MEMORY_HOST;
    if (ferrule_element_count(tensor) == 0) {
      tensor->buffer = NULL;
      continue;
    }
    tensor->buffer = resolve(device, tensor->buffer, 0, tensor->byte_offset + 1);
    if (!tensor->buffer) return bad_handle(call->error);
  }
  if (call->workspace || call->workspace_bytes != 0) {
    command.call.workspace = resolve(device, call->workspace, 0, call->workspace_bytes);
    if (!command.call.workspace) return bad_handle(call->error);
  }
  Command* queued = enqueue(device, &command);
  queued->call.inputs = queued->operands;
  queued->call.outputs = queued->operands + call->input_count;
  queued->call.attrs = queued->attrs;
  return FERRULE_OK;
}

/* Arithmetic is for f32 alone, and relu for contiguous tensors alone, so the host has to stage. */
static FerruleStatus supports(FerruleContext* device, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  const int only_moves =
      call->op == FERRULE_OP_CAST || call->op == FERRULE_OP_COPY || call->op == FERRULE_OP_GATHER;
  (void)device;
  for (uint32_t index = 0; index < call->input_count + call->output_count; ++index) {
    const FerruleTensor* tensor = operand(call, index);
    if (ferrule_block_elements(tensor->dtype) != 1) return FERRULE_UNSUPPORTED;
    if (!only_moves && tensor->dtype != FERRULE_F32) return FERRULE_UNSUPPORTED;
    if (call->op == FERRULE_OP_RELU && !ferrule_is_contiguous(tensor)) return FERRULE_UNSUPPORTED;
  }
  if (call->op == FERRULE_OP_MATMUL) {
    *workspace_bytes = sizeof(float) * (uint64_t)ferrule_element_count(&call->inputs[1]);
  }
  return FERRULE_OK;
}

/* The plugin */

static FerruleStatus configure(FerruleContext* device, const FerruleCreateInfo* info) {
  device->capacity = UINT64_MAX;
  for (uint32_t index = 0; index < info->option_count; ++index) {
    const FerruleOption* option = &info->options[index];
    if (strcmp(option->key, "capacity") == 0) {
      device->capacity = strtoull(option->value, NULL, 10);
    } else if (strcmp(option->key, "report") == 0) {
      snprintf(device->report, sizeof device->report, "%s", option->value);
    } else {
      return fail(info->error, FERRULE_INVALID_ARGUMENT, "the options are capacity and report");
    }
  }
  void* library = dlopen(DEVICE_REFERENCE_LIBRARY, RTLD_NOW);
  if (!library) return fail(info->error, FERRULE_FAILED, "cannot load the reference plugin");
  typedef const FerrulePlugin* (*Entry)(uint32_t, uint32_t);
  const Entry entry = (Entry)dlsym(library, FERRULE_PLUGIN_ENTRY_NAME);
  device->reference = entry(FERRULE_ABI_MAJOR, FERRULE_ABI_MINOR);
  if (!device->reference->create) return FERRULE_OK;
  FerruleCreateInfo without_options = *info;
  without_options.option_count = 0;
  return device->reference->create(&without_options, &device->reference_context);
}

static FerruleStatus create(const FerruleCreateInfo* info, FerruleContext** context) {
  FerruleContext* device = calloc(1, sizeof(FerruleContext));
  if (!device) return FERRULE_OUT_OF_MEMORY;
  const FerruleStatus status = configure(device, info);
  if (status == FERRULE_OK) {
    *context = device;
  } else {
    free(device);
  }
  return status;
}

static void destroy(FerruleContext* device) {
  drain(device);
  FILE* report = device->report[0] ? fopen(device->report, "w") : NULL;
  if (report) {
    fprintf(report, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", device->used_bytes,
            device->bad_handles, device->uploads, device->downloads);
    fclose(report);
  }
  if (device->reference->destroy) device->reference->destroy(device->reference_context);
  free(device);
}

static const void* find_extension(FerruleContext* device, const char* id) {
  static const FerruleMemoryExtension memory = {.struct_size = sizeof(FerruleMemoryExtension),
                                                .memory = FERRULE_MEMORY_DEVICE,
                                                .allocate = allocate,
                                                .release = release,
                                                .copy_in = copy_in,
                                                .copy_out = copy_out,
                                                .synchronize = synchronize};
  (void)device;
  return strcmp(id, FERRULE_MEMORY_EXTENSION) == 0 ? &memory : NULL;
}

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
#define DEVICE_SUBMIT(name) .name = submit,
  static const FerruleTensorOps ops = {.struct_size = sizeof ops, DEVICE_OPS(DEVICE_SUBMIT)};
  static const FerrulePlugin plugin = {.struct_size = sizeof(FerrulePlugin),
                                       .abi_major = FERRULE_ABI_MAJOR,
                                       .abi_minor = FERRULE_ABI_MINOR,
                                       .name = "device",
                                       .version = "1",
                                       .ops = &ops,
                                       .supports = supports,
                                       .create = create,
                                       .destroy = destroy,
                                       .find_extension = find_extension};
  (void)host_major;
  (void)host_minor;
  return &plugin;
}
