/* A simulated GPU with all of ABI 1.1, which does nothing until it must wait.
 *
 * Options: `meter` (see device/meter.h); `memory` and `largest` in bytes; `borrows`; `highway`, for
 * its arithmetic in place of the reference's; the departures `flushes`, `lacks_fp64` and `bits`;
 * the declarations `flags` and `declared_bits`; and `fault`, a mistake by name. $MOCK_GPU is
 * `absent` on a machine without it, and `misnumbered` for a mistake in its list. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): POSIX's name */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../../device/meter.h"
#include "arithmetic.h"
#include "ferrule/plugin_device.h"

enum { kQueueLength = 512, kMarks = 64 };

typedef struct Buffer {
  unsigned char* bytes;
  uint64_t size;
  int is_borrowed;
} Buffer;

/* A call, or else a mark. */
typedef struct Command {
  FerruleCall call;
  FerruleTensor operands[kMaxOperands];
  double attrs[FERRULE_ATTRS_CAPACITY / sizeof(double)];
  uint64_t* time;
} Command;

struct FerruleContext {
  Arithmetic arithmetic;
  FerruleHost host;
  FerruleDevice device;
  FerrulePrecisionExtension precision;
  Meter own_meter, *meter;
  uint64_t used_bytes;
  int borrows;
  Command queue[kQueueLength];
  int queued;
  uint64_t marks[kMarks];
  int unread;
  FerruleStatus status;
  char reason[256];
};

static const FerruleDevice kDevice = {.struct_size = sizeof(FerruleDevice),
                                      .kind = FERRULE_DEVICE_DISCRETE,
                                      .name = "Mock GPU",
                                      .total_bytes = 1 << 30,
                                      .free_bytes = 1 << 30,
                                      .largest_allocation = 1 << 28};

static int has(const FerruleContext* gpu, const char* fault) {
  return has_fault(&gpu->arithmetic, fault);
}

static FerruleStatus fail(FerruleError* error, FerruleStatus status, const char* reason) {
  snprintf(error->text, error->capacity, "%s", reason);
  return status;
}

/* The queue */

static uint64_t now(const FerruleContext* gpu) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  const uint64_t nanoseconds = (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
  if (has(gpu, "falling_clock")) return ~nanoseconds;
  return has(gpu, "microseconds") ? nanoseconds / 1000 : nanoseconds;
}

static void drain(FerruleContext* gpu) {
  for (Command* command = gpu->queue; command != gpu->queue + gpu->queued; ++command) {
    if (command->time) {
      *command->time = now(gpu);
    } else if (gpu->status == FERRULE_OK) {
      FerruleError error = {gpu->reason, sizeof gpu->reason};
      command->call.error = &error;
      gpu->status = compute(&gpu->arithmetic, &command->call);
    }
  }
  gpu->queued = 0;
}

static Command* enqueue(FerruleContext* gpu, uint64_t* time) {
  if (gpu->queued == kQueueLength) drain(gpu);
  gpu->queue[gpu->queued].time = time;
  return &gpu->queue[gpu->queued++];
}

static void translate(Command* command, const FerruleCall* call, int has_buffers) {
  command->call = *call;
  command->call.inputs = command->operands;
  command->call.outputs = command->operands + call->input_count;
  command->call.attrs = memcpy(command->attrs, call->attrs, sizeof command->attrs);
  command->call.workspace =
      has_buffers && call->workspace ? ((Buffer*)call->workspace)->bytes : NULL;
  for (uint32_t index = 0; index < call->input_count + call->output_count; ++index) {
    FerruleTensor* tensor = &command->operands[index];
    *tensor =
        index < call->input_count ? call->inputs[index] : call->outputs[index - call->input_count];
    tensor->memory = FERRULE_MEMORY_HOST;
    tensor->buffer = has_buffers && tensor->buffer ? ((Buffer*)tensor->buffer)->bytes : NULL;
  }
}

static FerruleStatus submit(FerruleContext* gpu, const FerruleCall* call) {
  if (has(gpu, "warns")) gpu->host.log(gpu->host.logger, FERRULE_LOG_WARNING, "running hot");
  if (has(gpu, "logs_error") && call->op == FERRULE_OP_NEG) {
    gpu->host.log(gpu->host.logger, FERRULE_LOG_ERROR, "a barrier is missing");
  }
  ++gpu->meter->kernels;
  translate(enqueue(gpu, NULL), call, 1);
  return FERRULE_OK;
}

static FerruleStatus supports(FerruleContext* gpu, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  Command command;
  translate(&command, call, 0);
  return gpu->arithmetic.plugin->supports(gpu->arithmetic.context, &command.call, workspace_bytes);
}

/* Memory */

static FerruleStatus allocate(FerruleContext* gpu, uint64_t size, void** handle,
                              FerruleError* error) {
  const uint64_t total = has(gpu, "boasts") ? 1 << 20 : gpu->device.total_bytes;
  if (size > gpu->device.largest_allocation || size > total - gpu->used_bytes) {
    return fail(error, FERRULE_OUT_OF_MEMORY, "the heap is full");
  }
  Buffer* buffer = calloc(1, sizeof(Buffer));
  if (!buffer || posix_memalign((void**)&buffer->bytes, FERRULE_WORKSPACE_ALIGNMENT, size) != 0) {
    free(buffer);
    return FERRULE_OUT_OF_MEMORY;
  }
  buffer->size = size;
  gpu->meter->held_bytes = gpu->used_bytes += size;
  ++gpu->meter->allocations;
  *handle = buffer;
  return FERRULE_OK;
}

static void release(FerruleContext* gpu, void* handle) {
  Buffer* buffer = handle;
  if (!buffer->is_borrowed || !has(gpu, "hasty_release")) drain(gpu);
  gpu->meter->held_bytes = gpu->used_bytes -= buffer->size;
  if (!buffer->is_borrowed) free(buffer->bytes);
  free(buffer);
}

static FerruleStatus copy_in(FerruleContext* gpu, void* handle, uint64_t offset, const void* source,
                             uint64_t size, FerruleError* error) {
  (void)error;
  drain(gpu);
  memcpy(((Buffer*)handle)->bytes + offset, source, size);
  gpu->meter->uploaded_bytes += size;
  ++gpu->meter->transfers;
  return FERRULE_OK;
}

static FerruleStatus copy_out(FerruleContext* gpu, void* handle, uint64_t offset, void* destination,
                              uint64_t size, FerruleError* error) {
  (void)error;
  memcpy(destination, ((Buffer*)handle)->bytes + offset, size);
  gpu->meter->downloaded_bytes += size;
  ++gpu->meter->transfers;
  return FERRULE_OK;
}

static FerruleStatus synchronize(FerruleContext* gpu, FerruleError* error) {
  drain(gpu);
  ++gpu->meter->waits;
  if (has(gpu, "lost")) return fail(error, FERRULE_FAILED, "the device was lost");
  const FerruleStatus status = gpu->status;
  gpu->status = FERRULE_OK;
  return status == FERRULE_OK ? status : fail(error, status, gpu->reason);
}

/* The extensions of ABI 1.1 */

static const FerruleDevice* describe(FerruleContext* gpu) {
  gpu->device.free_bytes =
      gpu->device.total_bytes - (has(gpu, "always_free") ? 0 : gpu->used_bytes);
  if (has(gpu, "unlisted")) gpu->device.index = 1;
  return &gpu->device;
}

static FerruleStatus prepare(FerruleContext* gpu, const void* source, uint64_t size, void** handle,
                             uint32_t* borrowed, FerruleError* error) {
  unsigned char* bytes = (unsigned char*)source;
  if (has(gpu, "no_constants")) return FERRULE_UNSUPPORTED;
  if (has(gpu, "aligns_down")) bytes -= (uintptr_t)bytes % 4;
  if (has(gpu, "writes_source")) *(volatile unsigned char*)bytes = *bytes;
  if (!gpu->borrows) {
    const FerruleStatus status = allocate(gpu, size, handle, error);
    return status == FERRULE_OK ? copy_in(gpu, *handle, 0, bytes, size, error) : status;
  }
  Buffer* buffer = malloc(sizeof(Buffer));
  if (!buffer) return FERRULE_OUT_OF_MEMORY;
  *buffer = (Buffer){.bytes = bytes, .is_borrowed = 1};
  *handle = buffer;
  *borrowed = !has(gpu, "borrows_secretly");
  return FERRULE_OK;
}

static FerruleStatus mark(FerruleContext* gpu, FerruleError* error) {
  if (gpu->unread == kMarks) return fail(error, FERRULE_FAILED, "too many marks are unread");
  uint64_t* time = &gpu->marks[gpu->unread++];
  *time = now(gpu);
  if (!has(gpu, "hasty_mark")) enqueue(gpu, time);
  return FERRULE_OK;
}

static FerruleStatus read_marks(FerruleContext* gpu, uint64_t* nanoseconds, uint32_t count,
                                FerruleError* error) {
  if (count != (uint32_t)gpu->unread) return fail(error, FERRULE_FAILED, "the count is wrong");
  drain(gpu);
  ++gpu->meter->waits;
  memcpy(nanoseconds, gpu->marks, count * sizeof(uint64_t));
  gpu->unread = 0;
  return FERRULE_OK;
}

static const void* find_extension(FerruleContext* gpu, const char* id) {
  static const FerruleMemoryExtension memory = {
      sizeof memory, FERRULE_MEMORY_DEVICE, allocate, release, copy_in, copy_out, synchronize};
  static const FerruleDeviceExtension device = {sizeof device, describe};
  static const FerruleConstantsExtension constants = {sizeof constants, prepare};
  static const FerruleTimestampsExtension timestamps = {sizeof timestamps, kMarks, mark,
                                                        read_marks};
  static const FerruleTimestampsExtension one_mark = {sizeof one_mark, 1, mark, read_marks};
  if (strcmp(id, FERRULE_MEMORY_EXTENSION) == 0) return &memory;
  if (strcmp(id, FERRULE_DEVICE_EXTENSION) == 0) return &device;
  if (strcmp(id, FERRULE_CONSTANTS_EXTENSION) == 0) return &constants;
  if (strcmp(id, FERRULE_TIMESTAMPS_EXTENSION) == 0)
    return has(gpu, "one_mark") ? &one_mark : &timestamps;
  return strcmp(id, FERRULE_PRECISION_EXTENSION) == 0 ? &gpu->precision : NULL;
}

/* The plugin */

static int machine_is(const char* state) {
  const char* value = getenv("MOCK_GPU");
  return value && strcmp(value, state) == 0;
}

static FerruleStatus list_devices(FerruleDeviceVisitor visit, void* argument, FerruleError* error) {
  if (machine_is("absent")) return fail(error, FERRULE_UNAVAILABLE, "no driver is installed");
  FerruleDevice device = kDevice;
  device.index = machine_is("misnumbered");
  visit(argument, &device);
  return FERRULE_OK;
}

static int take_option(FerruleContext* gpu, const FerruleOption* option) {
  const uint64_t value = strtoull(option->value, NULL, 10);
#define GPU_OPTION(name, statement) \
  if (strcmp(option->key, name) == 0) return (statement), 1
  GPU_OPTION("meter",
             gpu->meter = (Meter*)(uintptr_t)value); /* NOLINT(performance-no-int-to-ptr) */
  GPU_OPTION("memory", gpu->device.total_bytes = value);
  GPU_OPTION("largest", gpu->device.largest_allocation = value);
  GPU_OPTION("borrows", gpu->borrows = 1);
  GPU_OPTION("flushes", gpu->arithmetic.flushes = 1);
  GPU_OPTION("lacks_fp64", gpu->arithmetic.lacks_fp64 = 1);
  GPU_OPTION("bits", gpu->arithmetic.product_bits = (int)value);
  GPU_OPTION("flags", gpu->precision.flags = (uint32_t)value);
  GPU_OPTION("declared_bits", gpu->precision.product_bits = (uint32_t)value);
  GPU_OPTION("fault",
             snprintf(gpu->arithmetic.fault, sizeof gpu->arithmetic.fault, "%s", option->value));
  return strcmp(option->key, "highway") == 0;
}

static void run_in_turn(void* pool, uint64_t count, FerruleTask task, void* argument) {
  (void)pool;
  for (uint64_t index = 0; index < count; ++index) task(argument, index, 0);
}

static FerruleStatus configure(FerruleContext* gpu, const FerruleCreateInfo* info) {
  const char* path = REFERENCE_LIBRARY;
  if (machine_is("absent")) return fail(info->error, FERRULE_UNAVAILABLE, "no driver is installed");
  for (uint32_t index = 0; index < info->option_count; ++index) {
    if (!take_option(gpu, &info->options[index]))
      return fail(info->error, FERRULE_INVALID_ARGUMENT, "unknown option");
    if (strcmp(info->options[index].key, "highway") == 0) path = HIGHWAY_LIBRARY;
  }
  void* library = dlopen(path, RTLD_NOW);
  if (!library) return fail(info->error, FERRULE_FAILED, "cannot load the arithmetic");
  typedef const FerrulePlugin* (*Entry)(uint32_t, uint32_t);
  const FerrulePlugin* plugin = gpu->arithmetic.plugin =
      ((Entry)dlsym(library, FERRULE_PLUGIN_ENTRY_NAME))(FERRULE_ABI_MAJOR, FERRULE_ABI_MINOR);
  /* One thread, since only this one flushes. */
  gpu->host = *info->host;
  gpu->host.thread_count = 1;
  gpu->host.parallel_for = run_in_turn;
  const FerruleCreateInfo inner = {sizeof inner, 0, NULL, &gpu->host, info->error};
  return plugin->create ? plugin->create(&inner, &gpu->arithmetic.context) : FERRULE_OK;
}

static FerruleStatus create(const FerruleCreateInfo* info, FerruleContext** context) {
  FerruleContext* gpu = calloc(1, sizeof(FerruleContext));
  if (!gpu) return FERRULE_OUT_OF_MEMORY;
  gpu->device = kDevice;
  gpu->precision.struct_size = sizeof gpu->precision;
  gpu->meter = &gpu->own_meter;
  const FerruleStatus status = configure(gpu, info);
  if (status == FERRULE_OK) {
    *context = gpu;
  } else {
    free(gpu);
  }
  return status;
}

static void destroy(FerruleContext* gpu) {
  if (has(gpu, "logs_at_exit"))
    gpu->host.log(gpu->host.logger, FERRULE_LOG_ERROR, "a fence leaked");
  if (gpu->arithmetic.plugin->destroy) gpu->arithmetic.plugin->destroy(gpu->arithmetic.context);
  free(gpu);
}

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
#define GPU_SLOT(name, NAME, Attrs) .name = submit,
  static const FerruleTensorOps ops = {.struct_size = sizeof ops, FERRULE_OPS(GPU_SLOT)};
  static const FerrulePlugin plugin = {.struct_size = sizeof plugin,
                                       .abi_major = FERRULE_ABI_MAJOR,
                                       .abi_minor = FERRULE_ABI_MINOR,
                                       .name = "mock_gpu",
                                       .version = "1",
                                       .ops = &ops,
                                       .supports = supports,
                                       .create = create,
                                       .destroy = destroy,
                                       .find_extension = find_extension,
                                       .list_devices = list_devices};
  (void)host_major;
  (void)host_minor;
  return &plugin;
}
