/* A partial backend: five elementwise ops and a threaded matmul, on contiguous f32.
 *
 *   cc -std=c99 -shared -fPIC -I PREFIX/include plugin.c -lm -o libexample.so
 *   ferrule conformance ./libexample.so
 */
#include <ferrule/plugin.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct FerruleContext {
  const FerruleHost* host;
};

static FerruleStatus create(const FerruleCreateInfo* info, FerruleContext** context) {
  if (info->option_count > 0) {
    snprintf(info->error->text, info->error->capacity, "unknown option '%s'", info->options[0].key);
    return FERRULE_INVALID_ARGUMENT;
  }
  *context = malloc(sizeof **context);
  if (*context == NULL) return FERRULE_OUT_OF_MEMORY;
  (*context)->host = info->host;
  return FERRULE_OK;
}

static void destroy(FerruleContext* context) { free(context); }

static int is_dense_f32(const FerruleTensor* tensor) {
  return tensor->dtype == FERRULE_F32 && ferrule_is_contiguous(tensor);
}

/* The host retries a declined call with contiguous copies, and then on the next backend. */
static FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  (void)context;
  *workspace_bytes = 0;
  for (uint32_t i = 0; i < call->input_count; ++i) {
    if (!is_dense_f32(&call->inputs[i])) return FERRULE_UNSUPPORTED;
  }
  return is_dense_f32(&call->outputs[0]) ? FERRULE_OK : FERRULE_UNSUPPORTED;
}

/* plugin_ops.h defines each op, with its attribute struct and its answer to NaN. */
static float apply(const FerruleCall* call, float x) {
  const FerruleRangeAttrs* range = call->attrs;
  const FerruleValueAttrs* threshold = call->attrs;
  switch (call->op) {
    case FERRULE_OP_ABS:
      return fabsf(x);
    case FERRULE_OP_SIGN:
      return isnan(x) ? x : (float)((x > 0) - (x < 0));
    case FERRULE_OP_CLAMP:
      if (x < (float)range->min) return (float)range->min;
      return x > (float)range->max ? (float)range->max : x;
    case FERRULE_OP_LT:
      return x < (float)threshold->value ? 1 : 0;
    default: /* FERRULE_OP_GE */
      return x >= (float)threshold->value ? 1 : 0;
  }
}

/* x and y may be the same memory, so neither is `restrict`. */
static FerruleStatus elementwise(FerruleContext* context, const FerruleCall* call) {
  (void)context;
  const float* x = ferrule_data(&call->inputs[0]);
  float* y = ferrule_data(&call->outputs[0]);
  const int64_t count = ferrule_element_count(&call->outputs[0]);
  for (int64_t i = 0; i < count; ++i) y[i] = apply(call, x[i]);
  return FERRULE_OK;
}

/* a [..., rows, depth] times b [..., depth, columns] gives c [..., rows, columns]. */
typedef struct Product {
  const float *a, *b;
  float* c;
  int64_t rows, depth, columns;
} Product;

/* One task: a row of the result, counted through all the batches. */
static void multiply_row(void* argument, uint64_t index, uint32_t worker) {
  (void)worker;
  const Product* product = argument;
  const int64_t row = (int64_t)index;
  const int64_t batch = row / product->rows;
  float* sums = product->c + row * product->columns;
  for (int64_t column = 0; column < product->columns; ++column) sums[column] = 0;
  for (int64_t k = 0; k < product->depth; ++k) {
    const float factor = product->a[row * product->depth + k];
    const float* line = product->b + (batch * product->depth + k) * product->columns;
    for (int64_t column = 0; column < product->columns; ++column) {
      sums[column] += factor * line[column];
    }
  }
}

static FerruleStatus matmul(FerruleContext* context, const FerruleCall* call) {
  const FerruleTensor* c = &call->outputs[0];
  const int64_t count = ferrule_element_count(c);
  if (count == 0) return FERRULE_OK;
  Product product = {.a = ferrule_data(&call->inputs[0]),
                     .b = ferrule_data(&call->inputs[1]),
                     .c = ferrule_data(c),
                     .rows = c->shape[c->rank - 2],
                     .depth = call->inputs[0].shape[c->rank - 1],
                     .columns = c->shape[c->rank - 1]};
  const FerruleHost* host = context->host;
  host->parallel_for(host->pool, (uint64_t)(count / product.columns), multiply_row, &product);
  return FERRULE_OK;
}

/* Slots left null go to the next backend of the chain. */
static const FerruleTensorOps kOps = {
    .struct_size = sizeof(FerruleTensorOps),
    .abs = elementwise,
    .sign = elementwise,
    .clamp = elementwise,
    .lt = elementwise,
    .ge = elementwise,
    .matmul = matmul,
};

static const FerrulePlugin kPlugin = {
    .struct_size = sizeof(FerrulePlugin),
    .abi_major = FERRULE_ABI_MAJOR,
    .abi_minor = FERRULE_ABI_MINOR,
    .name = "example",
    .version = "1.0",
    .ops = &kOps,
    .supports = supports,
    .create = create,
    .destroy = destroy,
};

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  (void)host_major;
  (void)host_minor;
  return &kPlugin;
}
