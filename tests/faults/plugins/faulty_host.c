/* A backend with every op, into which the macro FAULT puts one mistake that small, single calls do
 * not show. */
#include <fcntl.h>

#include "relay.h"

/* CMakeLists.txt builds a library for each line. */
enum Fault {
  FAULT_HOST_NONE,
  FAULT_GRID_LIMIT,
  FAULT_FLAT_GRID_LIMIT,
  FAULT_WHOLE_TILES,
  FAULT_FEW_KEYS,
  FAULT_HEAD_SIZE,
  FAULT_SIGNED_OFFSET,
  FAULT_WRAPPED_STRIDE,
  FAULT_EIGHT_WORKERS,
  FAULT_STATIC_SCRATCH,
  FAULT_GLOBAL_HOST,
  FAULT_SHARED_TEARDOWN,
  FAULT_LEAKED_SCRATCH,
  FAULT_LEAK_ON_REFUSAL,
  FAULT_RARE_LEAK,
  FAULT_LEAKED_FILE,
  FAULT_LEAKED_CONTEXT,
  FAULT_CACHE_BY_ADDRESS,
  FAULT_CACHE_BY_OP,
  FAULT_WORN_OUT,
  FAULT_STALE_KEY_COUNT,
  FAULT_SAME_OPERANDS,
};

static int has(enum Fault fault) { return fault == FAULT; }

enum { kScratchLength = 4096, kWorkers = 8, kHistory = 700, kGridThreads = 65535 * 256 };

struct FerruleContext {
  const FerrulePlugin* reference;
  const FerruleHost* host;
  /* Memories of earlier calls */
  FerruleTensor last;
  float cached[kScratchLength];
  double slope;
  int calls;
  /* It grows for a while, and is no leak. */
  void* history[kHistory];
};

static const FerruleHost* latest_host;
static int is_torn_down;

static void do_nothing(void* argument, uint64_t index, uint32_t worker) {
  (void)argument;
  (void)index;
  (void)worker;
}

static void note_worker(void* argument, uint64_t index, uint32_t worker) {
  (void)index;
  if (worker >= kWorkers) __atomic_store_n((int*)argument, 1, __ATOMIC_RELAXED);
}

/* Offers `neg` other memory in place of a short, contiguous f32 input. */
static void stage_input(FerruleContext* context, FerruleTensor* x) {
  static float scratch[kScratchLength];
  const int64_t count = ferrule_element_count(x);
  if (x->dtype != FERRULE_F32 || !ferrule_is_contiguous(x)) return;
  if (count == 0 || count > kScratchLength) return;
  float* staged = has(FAULT_STATIC_SCRATCH) ? scratch : context->cached;
  if (!has(FAULT_CACHE_BY_ADDRESS) || memcmp(x, &context->last, sizeof *x) != 0) {
    memcpy(staged, ferrule_data(x), count * sizeof(float));
  }
  context->last = *x;
  x->buffer = staged;
  x->byte_offset = 0;
}

static void spoil_neg(FerruleContext* context, Copy* copy) {
  FerruleTensor* x = copy->operands;
  const FerruleHost* host = has(FAULT_GLOBAL_HOST) ? latest_host : context->host;
  int lacks_room = 0;
  host->parallel_for(host->pool, host->thread_count,
                     has(FAULT_EIGHT_WORKERS) ? note_worker : do_nothing, &lacks_room);
  if (has(FAULT_SIGNED_OFFSET)) x->byte_offset = (int32_t)x->byte_offset;
  if (has(FAULT_WRAPPED_STRIDE)) x->strides[0] = (uint32_t)(x->strides[0] * 4) / 4;
  if (has(FAULT_STATIC_SCRATCH) || has(FAULT_CACHE_BY_ADDRESS)) stage_input(context, x);
  if (lacks_room || (has(FAULT_WORN_OUT) && ++context->calls > 10)) {
    copy->call.op = FERRULE_OP_COPY;
  }
}

static void spoil_attention(FerruleContext* context, FerruleTensor* operands) {
  FerruleTensor* keys = &operands[1];
  const int has_grown =
      !ferrule_is_contiguous(keys) && keys->shape[2] == context->last.shape[2] + 1;
  context->last = *keys;
  if (has(FAULT_FEW_KEYS) && keys->shape[2] > 4096 && operands[0].shape[2] <= 4096) {
    keys->shape[2] = 4096;
  }
  if (has(FAULT_STALE_KEY_COUNT) && has_grown && operands[0].shape[2] == 1) --keys->shape[2];
  if (has(FAULT_HEAD_SIZE) && keys->shape[3] == 128) operands[0].shape[3] = keys->shape[3] = 120;
  operands[2].shape[2] = keys->shape[2];
}

static FerruleStatus kernel(FerruleContext* context, const FerruleCall* call) {
  static void* volatile lost;
  Copy copy;
  copy_call(&copy, call);
  FerruleTensor* x = copy.operands;
  FerruleLeakyReluAttrs remembered = {sizeof remembered, context->slope};
  if (has(FAULT_SHARED_TEARDOWN) && is_torn_down) return FERRULE_FAILED;
  if (has(FAULT_LEAKED_SCRATCH)) lost = malloc(24);
  if (has(FAULT_RARE_LEAK) && ++context->calls % 256 == 0) lost = malloc(8192);
  if (has(FAULT_LEAKED_FILE)) open("/dev/null", O_RDONLY);
  if (has(FAULT_HOST_NONE) && context->calls < kHistory) {
    context->history[context->calls++] = malloc(100);
  }
  if (call->op == FERRULE_OP_NEG) spoil_neg(context, &copy);
  if (call->op == FERRULE_OP_ATTENTION) spoil_attention(context, x);
  if (has(FAULT_GRID_LIMIT) && call->op == FERRULE_OP_RMS_NORM && x->shape[0] > 65535) {
    x->shape[0] = x[call->input_count].shape[0] = 65535;
  }
  if (has(FAULT_FLAT_GRID_LIMIT) && call->op == FERRULE_OP_ABS &&
      ferrule_element_count(x) > kGridThreads) {
    x->shape[0] = x[1].shape[0] = kGridThreads / (ferrule_element_count(x) / x->shape[0]);
  }
  if (has(FAULT_WHOLE_TILES) && call->op == FERRULE_OP_MATMUL && x[0].shape[0] % 16 == 0 &&
      x[1].shape[0] % 16 == 0 && x[1].shape[1] % 16 == 0) {
    x[0].shape[1] = x[1].shape[0] -= 16;
  }
  if (has(FAULT_SAME_OPERANDS) && call->op == FERRULE_OP_MUL && x[0].buffer == x[1].buffer) {
    copy.call.op = FERRULE_OP_ADD;
  }
  if (has(FAULT_CACHE_BY_OP) && call->op == FERRULE_OP_LEAKY_RELU) {
    if (context->slope != 0) copy.call.attrs = &remembered;
    context->slope = ((const FerruleLeakyReluAttrs*)copy.call.attrs)->negative_slope;
  }
  const FerruleStatus status = run_reference(context->reference, &copy.call);
  if (has(FAULT_LEAK_ON_REFUSAL) && status != FERRULE_OK) lost = malloc(24);
  (void)lost;
  return status;
}

static FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  return context->reference->supports(NULL, call, workspace_bytes);
}

static FerruleStatus create(const FerruleCreateInfo* info, FerruleContext** context) {
  const FerrulePlugin* reference = load_reference();
  *context = reference ? calloc(1, sizeof(FerruleContext)) : NULL;
  if (!*context) return FERRULE_FAILED;
  (*context)->reference = reference;
  (*context)->host = info->host;
  if (has(FAULT_GLOBAL_HOST)) latest_host = info->host;
  if (has(FAULT_SHARED_TEARDOWN)) is_torn_down = 0;
  return FERRULE_OK;
}

static void destroy(FerruleContext* context) {
  if (has(FAULT_SHARED_TEARDOWN)) is_torn_down = 1;
  for (int i = 0; i < kHistory; ++i) free(context->history[i]);
  if (!has(FAULT_LEAKED_CONTEXT)) free(context);
}

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
#define HOST_SLOT(name, NAME, Attrs) .name = kernel,
  static const FerruleTensorOps ops = {.struct_size = sizeof ops, FERRULE_OPS(HOST_SLOT)};
  static const FerrulePlugin plugin = {.struct_size = sizeof plugin,
                                       .abi_major = FERRULE_ABI_MAJOR,
                                       .abi_minor = FERRULE_ABI_MINOR,
                                       .name = "faulty_host",
                                       .version = "1",
                                       .ops = &ops,
                                       .supports = supports,
                                       .create = create,
                                       .destroy = destroy};
  (void)host_major;
  (void)host_minor;
  return &plugin;
}
