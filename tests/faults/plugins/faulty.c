/* A small, correct backend, into which the macro FAULT puts one mistake. */
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ferrule/plugin.h"

/* CMakeLists.txt builds a library for each line. */
enum Fault {
  FAULT_NONE,
  FAULT_WRONG_TAIL,
  FAULT_COPIED_LAST_ELEMENT,
  FAULT_TRUNCATED_STRIDES,
  FAULT_IGNORED_STRIDES,
  FAULT_IGNORED_OUTPUT_STRIDES,
  FAULT_IGNORED_OFFSET,
  FAULT_WRITE_PAST_END,
  FAULT_READ_PAST_END,
  FAULT_WRITE_BEFORE_START,
  FAULT_MODIFIED_INPUT,
  FAULT_SWALLOWED_NAN,
  FAULT_KEPT_NEGATIVE_ZERO,
  FAULT_FLUSHED_DENORMALS,
  FAULT_EXCLUSIVE_BOUND,
  FAULT_I32_THROUGH_FLOAT,
  FAULT_UNMASKED_GRADIENT,
  FAULT_OVERWRITTEN_OPERAND,
  FAULT_UNINITIALIZED_OUTPUT,
  FAULT_ACCUMULATED_OUTPUT,
  FAULT_IMPRECISE_MATMUL,
  FAULT_WORKSPACE_OVERRUN,
  FAULT_UNCLEARED_WORKSPACE,
  FAULT_FALSE_SUPPORT,
  FAULT_UNCHECKED_INDEX,
  FAULT_SEVERAL_THREADS,
  FAULT_UNSTEADY_VALUES,
  FAULT_ONE_VARIANT,
  FAULT_CHANGED_ROUNDING,
  FAULT_FAILED_STATUS,
  FAULT_CRASH,
  FAULT_EXIT,
  FAULT_HANG,
  FAULT_SUPPORTS_NOTHING,
};

static int has(enum Fault fault) { return fault == FAULT; }

enum { kLanes = 8 };

struct FerruleContext {
  const FerruleHost* host;
  int is_wide;
};

/* Elements of f32 and i32, by their row-major position */

static void* packed_at(const FerruleTensor* tensor, int64_t position) {
  return (float*)ferrule_data(tensor) + position;
}

static void* at(const FerruleTensor* tensor, int64_t position) {
  int64_t offset = 0;
  for (int32_t dim = tensor->rank - 1; dim >= 0; --dim) {
    offset += position % tensor->shape[dim] * tensor->strides[dim];
    position /= tensor->shape[dim];
  }
  return packed_at(tensor, offset);
}

static float load(const FerruleTensor* tensor, int64_t position) {
  FerruleTensor view = *tensor;
  if (has(FAULT_IGNORED_OFFSET)) view.byte_offset = 0;
  for (int32_t dim = 0; has(FAULT_TRUNCATED_STRIDES) && dim < view.rank; ++dim) {
    view.strides[dim] = (uint16_t)view.strides[dim];
  }
  return *(float*)(has(FAULT_IGNORED_STRIDES) ? packed_at : at)(&view, position);
}

static void store(const FerruleTensor* tensor, int64_t position, float value) {
  if (has(FAULT_FLUSHED_DENORMALS) && fabsf(value) < FLT_MIN) value = copysignf(0, value);
  *(float*)(has(FAULT_IGNORED_OUTPUT_STRIDES) ? packed_at : at)(tensor, position) = value;
}

/* Kernels */

static void misbehave(const FerruleCall* call, int64_t count) {
  volatile float* x = ferrule_data(call->inputs);
  volatile float* y = ferrule_data(call->outputs);
  if (count == 0 || !ferrule_is_contiguous(call->inputs) || !ferrule_is_contiguous(call->outputs)) {
    return;
  }
  if (has(FAULT_WRITE_PAST_END)) y[count] = 0;
  if (has(FAULT_READ_PAST_END)) (void)x[count];
  if (has(FAULT_WRITE_BEFORE_START)) y[-1] = 0;
  if (has(FAULT_MODIFIED_INPUT)) x[0] = y[0];
  if (has(FAULT_CHANGED_ROUNDING)) fesetround(FE_TOWARDZERO);
  if (count != 17) return;
  if (has(FAULT_CRASH)) raise(SIGSEGV);
  if (has(FAULT_EXIT)) exit(0);
  while (has(FAULT_HANG)) pause();
}

static FerruleStatus absolute(FerruleContext* context, const FerruleCall* call) {
  const int64_t count = ferrule_element_count(call->outputs);
  const int has_wrong_tail = has(FAULT_WRONG_TAIL) || (has(FAULT_ONE_VARIANT) && context->is_wide);
  if (has(FAULT_FALSE_SUPPORT) && call->inputs->dtype != FERRULE_F32) return FERRULE_UNSUPPORTED;
  if (has(FAULT_FAILED_STATUS) && count == 0) return FERRULE_FAILED;
  for (int64_t i = 0; i < count; ++i) {
    const int in_tail = i >= count - (count % kLanes);
    if (has(FAULT_UNINITIALIZED_OUTPUT) && in_tail) break;
    const float x = load(call->inputs, i);
    const int keeps_sign = (has_wrong_tail && in_tail) || (has(FAULT_KEPT_NEGATIVE_ZERO) && x == 0);
    store(call->outputs, i, keeps_sign ? x : fabsf(x));
  }
  if (has(FAULT_COPIED_LAST_ELEMENT) && (count == 127 || count == 255)) {
    store(call->outputs, count - 1, load(call->inputs, count - 1));
  }
  if (has(FAULT_UNSTEADY_VALUES) && count > 0) {
    /* Like a race, but repeatable: two calls agree, and the third differs. */
    static unsigned calls = 0;
    store(call->outputs, 0, ++calls % 3 == 0 ? -2.0F : -1.0F);
  }
  misbehave(call, count);
  return FERRULE_OK;
}

static FerruleStatus relu(FerruleContext* context, const FerruleCall* call) {
  (void)context;
  for (int64_t i = 0; i < ferrule_element_count(call->outputs); ++i) {
    const float x = load(call->inputs, i);
    store(call->outputs, i, x < 0 || (has(FAULT_SWALLOWED_NAN) && isnan(x)) ? 0 : x);
  }
  return FERRULE_OK;
}

static FerruleStatus ge(FerruleContext* context, const FerruleCall* call) {
  const double bound = ((const FerruleValueAttrs*)call->attrs)->value;
  (void)context;
  for (int64_t i = 0; i < ferrule_element_count(call->outputs); ++i) {
    if (call->inputs->dtype == FERRULE_I32) {
      const int32_t x = *(int32_t*)at(call->inputs, i);
      *(int32_t*)at(call->outputs, i) =
          has(FAULT_I32_THROUGH_FLOAT) ? (float)x >= (float)bound : x >= bound;
    } else {
      const float x = load(call->inputs, i);
      const int holds = has(FAULT_EXCLUSIVE_BOUND) ? x > (float)bound : x >= (float)bound;
      store(call->outputs, i, (float)holds);
    }
  }
  return FERRULE_OK;
}

/* clamp(x) and clamp_grad(upstream, x) */
static FerruleStatus clamp(FerruleContext* context, const FerruleCall* call) {
  const float min = (float)((const FerruleRangeAttrs*)call->attrs)->min;
  const float max = (float)((const FerruleRangeAttrs*)call->attrs)->max;
  (void)context;
  for (int64_t i = 0; i < ferrule_element_count(call->outputs); ++i) {
    float result = load(call->inputs, i);
    if (call->op == FERRULE_OP_CLAMP) {
      if (result < min) result = min;
      if (result > max) result = max;
    } else {
      if (has(FAULT_OVERWRITTEN_OPERAND)) store(call->outputs, i, result);
      const float x = load(&call->inputs[1], i);
      const int passes = has(FAULT_UNMASKED_GRADIENT) || (min <= x && x <= max);
      if (!passes) result = 0;
    }
    store(call->outputs, i, result);
  }
  return FERRULE_OK;
}

typedef struct Shares {
  const FerruleCall* call;
  int64_t length;
} Shares;

static void negate_share(void* argument, uint64_t index, uint32_t worker) {
  const Shares* shares = argument;
  const int64_t count = ferrule_element_count(shares->call->outputs);
  const int64_t start = (int64_t)index * shares->length;
  (void)worker;
  for (int64_t i = start; i < start + shares->length && i < count; ++i) {
    const int64_t source = has(FAULT_SEVERAL_THREADS) ? i - start : i;
    store(shares->call->outputs, i, -load(shares->call->inputs, source));
  }
}

static FerruleStatus neg(FerruleContext* context, const FerruleCall* call) {
  const FerruleHost* host = context->host;
  Shares shares = {call, (ferrule_element_count(call->outputs) / host->thread_count) + 1};
  host->parallel_for(host->pool, host->thread_count, negate_share, &shares);
  return FERRULE_OK;
}

/* Keeps the 11 significant bits of an f16. */
static float coarse(float value) {
  int exponent = 0;
  const float fraction = frexpf(value, &exponent);
  return ldexpf(rintf(ldexpf(fraction, 11)), exponent - 11);
}

static int64_t columns(const FerruleTensor* matrix) { return matrix->shape[matrix->rank - 1]; }

/* Each row of the result is summed in the workspace. */
static FerruleStatus matmul(FerruleContext* context, const FerruleCall* call) {
  const FerruleTensor* y = call->outputs;
  const int64_t m = y->shape[y->rank - 2];
  const int64_t k = columns(call->inputs);
  const int64_t n = columns(y);
  float* sums = call->workspace;
  (void)context;
  for (int64_t row = 0; row * n < ferrule_element_count(y); ++row) {
    if (row != 0 || !has(FAULT_UNCLEARED_WORKSPACE)) memset(sums, 0, n * sizeof(float));
    if (has(FAULT_WORKSPACE_OVERRUN)) sums[n] = 0;
    for (int64_t inner = 0; inner < k; ++inner) {
      float a = load(&call->inputs[0], (row * k) + inner);
      if (has(FAULT_IMPRECISE_MATMUL)) a = coarse(a);
      const int64_t b_row = (row / m * k) + inner;
      for (int64_t j = 0; j < n; ++j) sums[j] += a * load(&call->inputs[1], (b_row * n) + j);
    }
    for (int64_t j = 0; j < n; ++j) {
      const float before = has(FAULT_ACCUMULATED_OUTPUT) ? load(y, (row * n) + j) : 0;
      store(y, (row * n) + j, before + sums[j]);
    }
  }
  return FERRULE_OK;
}

static FerruleStatus gather(FerruleContext* context, const FerruleCall* call) {
  const FerruleTensor* x = call->inputs;
  const int64_t dim = ((const FerruleDimAttrs*)call->attrs)->dim;
  FerruleTensor line_starts = *x;
  line_starts.shape[dim] = call->outputs->shape[dim];
  line_starts.strides[dim] = 0;
  (void)context;
  for (int64_t i = 0; i < ferrule_element_count(call->outputs); ++i) {
    int32_t index = *(int32_t*)at(&call->inputs[1], i);
    if (index < 0 || index >= x->shape[dim]) {
      if (!has(FAULT_UNCHECKED_INDEX) || x->shape[dim] == 0) {
        snprintf(call->error->text, call->error->capacity, "index %d is out of range", index);
        return FERRULE_INVALID_ARGUMENT;
      }
      index = 0;
    }
    store(call->outputs, i, ((float*)at(&line_starts, i))[index * x->strides[dim]]);
  }
  return FERRULE_OK;
}

/* The plugin */

static FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  const int32_t dtype = call->outputs->dtype;
  const int takes_i32 = call->op == FERRULE_OP_GE || has(FAULT_FALSE_SUPPORT);
  (void)context;
  if (has(FAULT_SUPPORTS_NOTHING)) return FERRULE_UNSUPPORTED;
  if (call->op == FERRULE_OP_MATMUL) *workspace_bytes = columns(call->outputs) * sizeof(float);
  return dtype == FERRULE_F32 || (dtype == FERRULE_I32 && takes_i32) ? FERRULE_OK
                                                                     : FERRULE_UNSUPPORTED;
}

static FerruleStatus create(const FerruleCreateInfo* info, FerruleContext** context) {
  int is_wide = 0;
  for (uint32_t i = 0; i < info->option_count; ++i) {
    if (strcmp(info->options[i].key, "width") != 0) return FERRULE_INVALID_ARGUMENT;
    is_wide = strcmp(info->options[i].value, "wide") == 0;
  }
  *context = malloc(sizeof(FerruleContext));
  if (!*context) return FERRULE_OUT_OF_MEMORY;
  **context = (FerruleContext){info->host, is_wide};
  return FERRULE_OK;
}

static void destroy(FerruleContext* context) { free(context); }

static const void* find_extension(FerruleContext* context, const char* id) {
  static const FerruleOption widths[] = {{"width", "narrow"}, {"width", "wide"}};
  static const FerruleVariantsExtension variants = {sizeof variants, 2, widths};
  (void)context;
  return strcmp(id, FERRULE_VARIANTS_EXTENSION) == 0 ? &variants : NULL;
}

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  static const FerruleTensorOps ops = {.struct_size = sizeof ops,
                                       .abs = absolute,
                                       .clamp = clamp,
                                       .clamp_grad = clamp,
                                       .ge = ge,
                                       .neg = neg,
                                       .relu = relu,
                                       .matmul = matmul,
                                       .gather = gather};
  static const FerrulePlugin plugin = {.struct_size = sizeof plugin,
                                       .abi_major = FERRULE_ABI_MAJOR,
                                       .abi_minor = FERRULE_ABI_MINOR,
                                       .name = "faulty",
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
