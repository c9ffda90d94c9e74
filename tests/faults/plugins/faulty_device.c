/* A device that allocates lazily and does nothing until it must wait, into which the macro FAULT
 * puts one mistake. It has every op but `erf`. */
#include "relay.h"

/* CMakeLists.txt builds a library for each line. */
enum Fault {
  FAULT_DEVICE_NONE,
  FAULT_NO_OFFSET_IN,
  FAULT_NO_OFFSET_OUT,
  FAULT_SHORT_COPY_OFFSET,
  FAULT_SHORT_KERNEL_OFFSET,
  FAULT_EAGER_SHORT_OFFSET,
  FAULT_BORROWED_SOURCE,
  FAULT_BORROWED_ATTRS,
  FAULT_OUT_OF_ORDER,
  FAULT_SECOND_QUEUE,
  FAULT_WRITE_AFTER_READ,
  FAULT_WRITE_AFTER_WRITE,
  FAULT_OVERTAKING_WORD,
  FAULT_OVERTAKING_COPY,
  FAULT_OVERTAKEN_COPY,
  FAULT_FULL_QUEUE,
  FAULT_EARLY_RELEASE,
  FAULT_SHARED_PARAMETERS,
  FAULT_SHARED_STATUS,
  FAULT_LOST_REFUSAL,
  FAULT_FEW_HANDLES,
  FAULT_LEAKED_BUFFERS,
  FAULT_RARE_MISREAD,
};

static int has(enum Fault fault) { return fault == FAULT; }

enum { kQueueLength = 2048, kHandles = 1024, kRareBytes = 28 };

typedef struct Buffer {
  uint64_t size;
  unsigned char* bytes;
} Buffer;

typedef struct Command {
  enum { kRun, kWrite, kRelease } kind;
  Copy copy;
  double attrs[FERRULE_ATTRS_CAPACITY / sizeof(double)];
  void* destination;
  const void* source;
  uint64_t size;
  void* owned;
} Command;

struct FerruleContext {
  const FerrulePlugin* reference;
  Command queue[kQueueLength];
  int queued;
  int live_buffers;
  int rare_reads;
  unsigned char spare[1 << 16];
  FerruleStatus status;
  char reason[256];
};

/* These two belong in the context. */
static FerruleTensor latest_input;
static FerruleContext* latest_device;

static void execute(FerruleContext* device, Command* command) {
  if (command->kind == kWrite) memcpy(command->destination, command->source, command->size);
  if (command->kind == kRun) {
    FerruleError error = {device->reason, sizeof device->reason};
    command->copy.call.error = &error;
    if (has(FAULT_SHARED_PARAMETERS)) command->copy.operands[0] = latest_input;
    const FerruleStatus status = run_reference(device->reference, &command->copy.call);
    if (device->status == FERRULE_OK || has(FAULT_LOST_REFUSAL)) device->status = status;
  }
  free(command->owned);
}

/* Whether the call reads the buffer that the other one writes. */
static int reads_result(const FerruleCall* call, const FerruleCall* other) {
  for (uint32_t index = 0; index < call->input_count; ++index) {
    if (call->inputs[index].buffer == other->outputs[0].buffer) return 1;
  }
  return 0;
}

static int overtakes(const Command* later, const Command* earlier) {
  if (has(FAULT_OVERTAKEN_COPY)) return later->kind == kRun && earlier->kind == kWrite;
  if (later->kind != kRun || earlier->kind != kRun) return 0;
  if (has(FAULT_SECOND_QUEUE)) return later->copy.call.op == FERRULE_OP_SOFTMAX;
  const FerruleCall* first = &earlier->copy.call;
  const FerruleCall* second = &later->copy.call;
  if (has(FAULT_OUT_OF_ORDER)) return 1;
  if (first->op == second->op || reads_result(second, first)) return 0;
  if (has(FAULT_WRITE_AFTER_READ)) return reads_result(first, second);
  return has(FAULT_WRITE_AFTER_WRITE) && first->outputs[0].buffer == second->outputs[0].buffer;
}

static void drain(FerruleContext* device) {
  for (int index = 0; index < device->queued; ++index) {
    Command* command = &device->queue[index];
    if (index + 1 < device->queued && overtakes(command + 1, command)) {
      execute(device, &device->queue[++index]);
    }
    execute(device, command);
  }
  device->queued = 0;
}

static Command* enqueue(FerruleContext* device) {
  if (device->queued == kQueueLength) {
    if (has(FAULT_FULL_QUEUE) && device->queue[kQueueLength - 1].kind == kRun) {
      --device->queued;
    } else {
      drain(device);
    }
  }
  return memset(&device->queue[device->queued++], 0, sizeof(Command));
}

/* The memory extension */

static FerruleStatus allocate(FerruleContext* device, uint64_t size, void** handle,
                              FerruleError* error) {
  Buffer* buffer = calloc(1, sizeof(Buffer) + size);
  (void)error;
  if (!buffer) return FERRULE_OUT_OF_MEMORY;
  /* The suite takes it for one that commits every buffer, which would make the test slow. */
  if (has(FAULT_EAGER_SHORT_OFFSET) && size < 1 << 30) memset(buffer + 1, 1, size);
  const int is_shared =
      ++device->live_buffers > kHandles && has(FAULT_FEW_HANDLES) && size <= sizeof device->spare;
  *buffer = (Buffer){size, is_shared ? device->spare : (unsigned char*)(buffer + 1)};
  *handle = buffer;
  return FERRULE_OK;
}

static void release(FerruleContext* device, void* handle) {
  const Buffer* buffer = handle;
  --device->live_buffers;
  if (has(FAULT_LEAKED_BUFFERS) && buffer->size == 4) return;
  /* As its next owner would. */
  if (has(FAULT_EARLY_RELEASE) && buffer->size < 1 << 20) memset(buffer->bytes, 0, buffer->size);
  Command* command = enqueue(device);
  command->kind = kRelease;
  command->owned = handle;
}

static FerruleStatus copy_in(FerruleContext* device, void* handle, uint64_t offset,
                             const void* source, uint64_t size, FerruleError* error) {
  (void)error;
  if (has(FAULT_NO_OFFSET_IN)) offset = 0;
  if (has(FAULT_SHORT_COPY_OFFSET)) offset = (uint32_t)offset;
  void* destination = ((Buffer*)handle)->bytes + offset;
  if (has(FAULT_OVERTAKING_COPY) || (has(FAULT_OVERTAKING_WORD) && size <= 8)) {
    memcpy(destination, source, size);
    return FERRULE_OK;
  }
  void* staged = malloc(size);
  if (!staged) return FERRULE_OUT_OF_MEMORY;
  memcpy(staged, source, size);
  Command* command = enqueue(device);
  command->kind = kWrite;
  command->destination = destination;
  command->source = has(FAULT_BORROWED_SOURCE) ? source : staged;
  command->size = size;
  command->owned = staged;
  return FERRULE_OK;
}

static FerruleStatus copy_out(FerruleContext* device, void* handle, uint64_t offset,
                              void* destination, uint64_t size, FerruleError* error) {
  const Buffer* buffer = handle;
  (void)error;
  if (has(FAULT_NO_OFFSET_OUT)) offset = 0;
  if (has(FAULT_SHORT_COPY_OFFSET)) offset = (uint32_t)offset;
  memcpy(destination, buffer->bytes + offset, size);
  /* Every other read of one particular tensor, which the suite never makes. */
  static const float rare[] = {1, 2, 3, 4, 5, 6, 7};
  if (has(FAULT_RARE_MISREAD) && size == kRareBytes &&
      memcmp(destination, (const void*)rare, size) == 0 && ++device->rare_reads % 3 != 1) {
    memset(destination, 0, size);
  }
  return FERRULE_OK;
}

static FerruleStatus synchronize(FerruleContext* device, FerruleError* error) {
  if (has(FAULT_SHARED_STATUS) && latest_device && latest_device->queued) device = latest_device;
  if (has(FAULT_SHARED_STATUS)) latest_device = NULL;
  drain(device);
  const FerruleStatus status = device->status;
  device->status = FERRULE_OK;
  if (status != FERRULE_OK) snprintf(error->text, error->capacity, "%s", device->reason);
  return status;
}

/* The plugin */

static FerruleStatus submit(FerruleContext* device, const FerruleCall* call) {
  Command* command = enqueue(device);
  command->kind = kRun;
  copy_call(&command->copy, call);
  memcpy(command->attrs, call->attrs, sizeof command->attrs);
  if (!has(FAULT_BORROWED_ATTRS)) command->copy.call.attrs = command->attrs;
  for (uint32_t index = 0; index < call->input_count + call->output_count; ++index) {
    FerruleTensor* tensor = &command->copy.operands[index];
    tensor->memory = FERRULE_MEMORY_HOST;
    if (tensor->buffer) tensor->buffer = ((Buffer*)tensor->buffer)->bytes;
    if (has(FAULT_SHORT_KERNEL_OFFSET) || has(FAULT_EAGER_SHORT_OFFSET)) {
      tensor->byte_offset = (uint32_t)tensor->byte_offset;
    }
  }
  if (has(FAULT_SHARED_PARAMETERS)) latest_input = command->copy.operands[0];
  if (has(FAULT_SHARED_STATUS)) latest_device = device;
  return FERRULE_OK;
}

static FerruleStatus supports(FerruleContext* device, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  if (call->op == FERRULE_OP_ERF) return FERRULE_UNSUPPORTED;
  return device->reference->supports(NULL, call, workspace_bytes);
}

static FerruleStatus create(const FerruleCreateInfo* info, FerruleContext** context) {
  const FerrulePlugin* reference = load_reference();
  (void)info;
  *context = reference ? calloc(1, sizeof(FerruleContext)) : NULL;
  if (!*context) return FERRULE_FAILED;
  (*context)->reference = reference;
  return FERRULE_OK;
}

static void destroy(FerruleContext* device) {
  drain(device);
  free(device);
}

static const void* find_extension(FerruleContext* device, const char* id) {
  static const FerruleMemoryExtension memory = {
      sizeof memory, FERRULE_MEMORY_DEVICE, allocate, release, copy_in, copy_out, synchronize};
  (void)device;
  return strcmp(id, FERRULE_MEMORY_EXTENSION) == 0 ? &memory : NULL;
}

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
#define DEVICE_SLOT(name, NAME, Attrs) .name = submit,
  static const FerruleTensorOps ops = {.struct_size = sizeof ops, FERRULE_OPS(DEVICE_SLOT)};
  static const FerrulePlugin plugin = {.struct_size = sizeof plugin,
                                       .abi_major = FERRULE_ABI_MAJOR,
                                       .abi_minor = FERRULE_ABI_MINOR,
                                       .name = "faulty_device",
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
