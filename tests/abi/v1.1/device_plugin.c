/* A backend with its own memory and a queue: fill, copy, add, mul and gather, on f32 of any
 * strides. Its "device" is the heap, and runs its queue only when something waits for it. Put your
 * driver's calls in place of the first part.
 *
 *   cc -std=c99 -shared -fPIC -I PREFIX/include plugin.c -o libexample_device.so
 *   ferrule conformance ./libexample_device.so
 */
#include <ferrule/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The device */

enum { kQueueLength = 64 };

/* The host holds a pointer to this as a handle, and never looks inside. */
typedef struct Buffer {
  char* bytes;
} Buffer;

/* A call's descriptors and attributes are gone when its kernel returns, so these are copies. */
typedef struct Command {
  uint32_t op;
  FerruleTensor inputs[2];
  FerruleTensor output;
  float value; /* of fill */
  int64_t dim; /* of gather */
} Command;

struct FerruleContext {
  Command queue[kQueueLength];
  int queued;
  char failure[128]; /* the first since the last `synchronize`, or empty */
};

/* `buffer` is a handle, so ferrule_data() does not apply. Each dtype here has four bytes. */
static void* element(const FerruleTensor* tensor, const int64_t* position) {
  int64_t offset = 0;
  for (int32_t dim = 0; dim < tensor->rank; ++dim) offset += position[dim] * tensor->strides[dim];
  return ((Buffer*)tensor->buffer)->bytes + tensor->byte_offset + offset * 4;
}

static float input(const Command* command, int index, const int64_t* position) {
  return *(float*)element(&command->inputs[index], position);
}

static float gathered(FerruleContext* device, const Command* command, int64_t* position) {
  const int32_t index = *(int32_t*)element(&command->inputs[1], position);
  if (index < 0 || index >= command->inputs[0].shape[command->dim]) {
    /* The kernel has long returned, so the reason waits for `synchronize`, and names its op. */
    if (device->failure[0] == '\0') {
      snprintf(device->failure, sizeof device->failure, "gather: index %d is out of range", index);
    }
    return 0;
  }
  position[command->dim] = index;
  return input(command, 0, position);
}

static float compute(FerruleContext* device, const Command* command, int64_t* position) {
  switch (command->op) {
    case FERRULE_OP_FILL:
      return command->value;
    case FERRULE_OP_COPY:
      return input(command, 0, position);
    case FERRULE_OP_ADD:
      return input(command, 0, position) + input(command, 1, position);
    case FERRULE_OP_MUL:
      return input(command, 0, position) * input(command, 1, position);
    default: /* FERRULE_OP_GATHER */
      return gathered(device, command, position);
  }
}

/* Runs the commands in their order, which lets the host reuse a buffer without waiting. */
static void finish(FerruleContext* device) {
  for (const Command* command = device->queue; command < device->queue + device->queued;
       ++command) {
    const FerruleTensor* output = &command->output;
    const int64_t count = ferrule_element_count(output);
    for (int64_t index = 0; index < count; ++index) {
      int64_t position[FERRULE_MAX_RANK] = {0};
      int64_t rest = index;
      for (int32_t dim = output->rank - 1; dim >= 0; --dim) {
        position[dim] = rest % output->shape[dim];
        rest /= output->shape[dim];
      }
      float* result = element(output, position);
      *result = compute(device, command, position);
    }
  }
  device->queued = 0;
}

/* The memory extension. Releases and copies take effect after all earlier calls. Here they wait for
 * those; a driver with an in-order queue can put them in it. */

static FerruleStatus allocate(FerruleContext* device, uint64_t bytes, void** handle,
                              FerruleError* error) {
  (void)device;
  Buffer* buffer = malloc(sizeof *buffer);
  if (buffer != NULL) buffer->bytes = malloc(bytes);
  if (buffer == NULL || buffer->bytes == NULL) {
    free(buffer);
    /* The host frees what it has cached, and asks again. */
    snprintf(error->text, error->capacity, "the device is full");
    return FERRULE_OUT_OF_MEMORY;
  }
  *handle = buffer;
  return FERRULE_OK;
}

static void release(FerruleContext* device, void* handle) {
  finish(device);
  free(((Buffer*)handle)->bytes);
  free(handle);
}

/* The host may overwrite `source` as soon as this returns. */
static FerruleStatus copy_in(FerruleContext* device, void* handle, uint64_t byte_offset,
                             const void* source, uint64_t bytes, FerruleError* error) {
  (void)error;
  finish(device);
  memcpy(((Buffer*)handle)->bytes + byte_offset, source, bytes);
  return FERRULE_OK;
}

/* The host has just called `synchronize`. */
static FerruleStatus copy_out(FerruleContext* device, void* handle, uint64_t byte_offset,
                              void* destination, uint64_t bytes, FerruleError* error) {
  (void)device;
  (void)error;
  memcpy(destination, ((Buffer*)handle)->bytes + byte_offset, bytes);
  return FERRULE_OK;
}

/* A failure is reported once, and the context goes on. */
static FerruleStatus synchronize(FerruleContext* device, FerruleError* error) {
  finish(device);
  if (device->failure[0] == '\0') return FERRULE_OK;
  snprintf(error->text, error->capacity, "%s", device->failure);
  device->failure[0] = '\0';
  return FERRULE_INVALID_ARGUMENT;
}

static const FerruleMemoryExtension kMemory = {
    .struct_size = sizeof(FerruleMemoryExtension),
    .memory = FERRULE_MEMORY_DEVICE,
    .allocate = allocate,
    .release = release,
    .copy_in = copy_in,
    .copy_out = copy_out,
    .synchronize = synchronize,
};

static const void* find_extension(FerruleContext* device, const char* id) {
  (void)device;
  return strcmp(id, FERRULE_MEMORY_EXTENSION) == 0 ? &kMemory : NULL;
}

/* The plugin */

/* In each of these ops, the output's dtype settles those of the inputs. */
static FerruleStatus supports(FerruleContext* device, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  (void)device;
  *workspace_bytes = 0;
  return call->outputs[0].dtype == FERRULE_F32 ? FERRULE_OK : FERRULE_UNSUPPORTED;
}

static FerruleStatus enqueue(FerruleContext* device, const FerruleCall* call) {
  if (device->queued == kQueueLength) finish(device);
  Command* command = &device->queue[device->queued++];
  command->op = call->op;
  for (uint32_t i = 0; i < call->input_count; ++i) command->inputs[i] = call->inputs[i];
  command->output = call->outputs[0];
  const FerruleValueAttrs* fill = call->attrs;
  const FerruleDimAttrs* gather = call->attrs;
  if (call->op == FERRULE_OP_FILL) command->value = (float)fill->value;
  if (call->op == FERRULE_OP_GATHER) command->dim = gather->dim;
  return FERRULE_OK;
}

static FerruleStatus create(const FerruleCreateInfo* info, FerruleContext** device) {
  if (info->option_count > 0) {
    snprintf(info->error->text, info->error->capacity, "unknown option '%s'", info->options[0].key);
    return FERRULE_INVALID_ARGUMENT;
  }
  *device = calloc(1, sizeof **device);
  return *device != NULL ? FERRULE_OK : FERRULE_OUT_OF_MEMORY;
}

static void destroy(FerruleContext* device) { free(device); }

/* Write `fill` and `copy` first: with them, the host makes zeros, numbers and contiguous copies
 * where they are needed, and moves no bytes for them. */
static const FerruleTensorOps kOps = {
    .struct_size = sizeof(FerruleTensorOps),
    .fill = enqueue,
    .copy = enqueue,
    .add = enqueue,
    .mul = enqueue,
    .gather = enqueue,
};

static const FerrulePlugin kPlugin = {
    .struct_size = sizeof(FerrulePlugin),
    .abi_major = FERRULE_ABI_MAJOR,
    .abi_minor = FERRULE_ABI_MINOR,
    .name = "example_device",
    .version = "1.0",
    .ops = &kOps,
    .supports = supports,
    .create = create,
    .destroy = destroy,
    .find_extension = find_extension,
};

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  (void)host_major;
  (void)host_minor;
  return &kPlugin;
}
