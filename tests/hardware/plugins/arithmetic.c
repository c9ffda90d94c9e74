#include "arithmetic.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Turns the CPU's own flushing of operands and results on or off. */
static void set_flushing(int flushes) {
#if defined(__SSE__)
  const unsigned bits = 0x8040;
  __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~bits) | (flushes ? bits : 0));
#elif defined(__aarch64__)
  const uint64_t bit = (uint64_t)1 << 24;
  uint64_t fpcr = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(fpcr));
  __asm__ volatile("msr fpcr, %0" : : "r"((fpcr & ~bit) | (flushes ? bit : 0)));
#endif
}

static float rounded(float value, int bits) {
  int exponent = 0;
  if (!isfinite(value)) return value;
  frexpf(value, &exponent);
  const double step = ldexp(1, (exponent < FLT_MIN_EXP ? FLT_MIN_EXP : exponent) - bits);
  return (float)(rint(value / step) * step);
}

/* Of a tensor of four-byte elements, in row-major order. */
static void* element(const FerruleTensor* tensor, int64_t index) {
  int64_t offset = 0;
  for (int32_t dim = tensor->rank - 1; dim >= 0; --dim) {
    offset += index % tensor->shape[dim] * tensor->strides[dim];
    index /= tensor->shape[dim];
  }
  return (float*)ferrule_data(tensor) + offset;
}

static float* number(const FerruleTensor* tensor, int64_t index) { return element(tensor, index); }

/* Points the tensor at a contiguous copy, which it returns. */
static float* round_factor(FerruleTensor* tensor, int bits) {
  const int64_t count = ferrule_element_count(tensor);
  float* copy = tensor->dtype == FERRULE_F32 && count != 0 ? malloc(count * sizeof(float)) : NULL;
  if (!copy) return NULL;
  for (int64_t index = 0; index < count; ++index)
    copy[index] = rounded(*number(tensor, index), bits);
  int64_t stride = 1;
  for (int32_t dim = tensor->rank - 1; dim >= 0; --dim) {
    tensor->strides[dim] = stride;
    stride *= tensor->shape[dim];
  }
  tensor->buffer = copy;
  tensor->byte_offset = 0;
  return copy;
}

static int factor_count(uint32_t op) {
  if (op == FERRULE_OP_ATTENTION) return 3;
  const int multiplies =
      (op >= FERRULE_OP_MATMUL && op <= FERRULE_OP_CONV2D_WEIGHT_GRAD) ||
      (op >= FERRULE_OP_LOCALLY_CONNECTED2D && op <= FERRULE_OP_LOCALLY_CONNECTED2D_WEIGHT_GRAD);
  return multiplies ? 2 : 0;
}

static void rope_in_f32(const FerruleCall* call, float stretch) {
  const FerruleTensor* x = &call->inputs[0];
  const int interleaved = ((const FerruleRopeAttrs*)call->attrs)->interleaved != 0;
  const int64_t size = x->shape[3];
  const int64_t pairs = call->inputs[2].shape[0];
  for (int64_t start = 0; start < ferrule_element_count(x); start += size) {
    const int32_t position = *(int32_t*)element(&call->inputs[1], start / size % x->shape[2]);
    for (int64_t pair = 0; pair < pairs; ++pair) {
      const int64_t first = start + (interleaved ? 2 * pair : pair);
      const int64_t second = first + (interleaved ? 1 : pairs);
      const float angle = (float)position * *number(&call->inputs[2], pair) * stretch;
      const float a = *number(x, first);
      const float b = *number(x, second);
      *number(call->outputs, first) = a * cosf(angle) - b * sinf(angle);
      *number(call->outputs, second) = a * sinf(angle) + b * cosf(angle);
    }
  }
}

static void matmul_with_f16_sums(const FerruleCall* call) {
  const int32_t rank = call->outputs->rank;
  const int64_t rows = call->outputs->shape[rank - 2];
  const int64_t columns = call->outputs->shape[rank - 1];
  const int64_t depth = call->inputs[0].shape[rank - 1];
  for (int64_t index = 0; index < ferrule_element_count(call->outputs); ++index) {
    const int64_t row = index / columns;
    float sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const float b =
          *number(&call->inputs[1], (row / rows * depth + k) * columns + index % columns);
      sum = rounded(sum + *number(&call->inputs[0], row * depth + k) * b, 11);
    }
    *number(call->outputs, index) = sum;
  }
}

static void zero_below(const FerruleTensor* tensor, float limit) {
  for (int64_t index = 0; index < ferrule_element_count(tensor); ++index) {
    if (fabsf(*number(tensor, index)) < limit) *number(tensor, index) *= 0;
  }
}

/* GCC 12 drops the rounding of two neighbouring doubles unless it is volatile. */
static void narrow(double* value) {
  const volatile float single = (float)*value;
  *value = single;
}

static void narrow_attributes(uint32_t op, void* attrs) {
  if (op == FERRULE_OP_RANDOM) {
    FerruleRandomAttrs* random = attrs;
    narrow(&random->offset);
    narrow(&random->scale);
  } else if (op == FERRULE_OP_ADAM_STEP || op == FERRULE_OP_BINARY_ADAM_STEP) {
    FerruleAdamAttrs* adam = attrs;
    narrow(&adam->beta1);
    narrow(&adam->beta2);
  }
}

static void spoil(const Arithmetic* arithmetic, const FerruleCall* call) {
  const uint32_t op = call->op;
  if (call->outputs->dtype != FERRULE_F32) return;
  if (op == FERRULE_OP_ROPE && arithmetic->lacks_fp64) {
    rope_in_f32(call, has_fault(arithmetic, "wrong_rope") ? 1 + 0x1p-19F : 1);
  }
  if (op == FERRULE_OP_MATMUL && has_fault(arithmetic, "f16_sums")) matmul_with_f16_sums(call);
  if (op == FERRULE_OP_COPY && has_fault(arithmetic, "flushing_copy"))
    zero_below(call->outputs, FLT_MIN);
  if (op != FERRULE_OP_COPY && has_fault(arithmetic, "zeroes_small"))
    zero_below(call->outputs, 64 * FLT_MIN);
}

FerruleStatus compute(const Arithmetic* arithmetic, const FerruleCall* call) {
#define ARITHMETIC_SLOT(name, NAME, Attrs) arithmetic->plugin->ops->name,
  const FerruleKernel kernels[] = {FERRULE_OPS(ARITHMETIC_SLOT)};
  const uint32_t op = call->op;
  FerruleTensor inputs[kMaxOperands];
  double attrs[FERRULE_ATTRS_CAPACITY / sizeof(double)];
  float* copies[3] = {NULL};
  memcpy(inputs, call->inputs, call->input_count * sizeof(FerruleTensor));
  memcpy(attrs, call->attrs, sizeof attrs);
  FerruleCall changed = *call;
  changed.inputs = inputs;
  changed.attrs = attrs;
  if (arithmetic->lacks_fp64) narrow_attributes(op, attrs);
  for (int index = 0; arithmetic->product_bits != 0 && index < factor_count(op); ++index) {
    copies[index] = round_factor(&inputs[index], arithmetic->product_bits);
  }
  const int moves_bits = op == FERRULE_OP_COPY || op == FERRULE_OP_FILL || op == FERRULE_OP_WHERE ||
                         op == FERRULE_OP_GATHER || op == FERRULE_OP_INDEX_SELECT ||
                         op == FERRULE_OP_UNPACK_BITS;
  set_flushing(arithmetic->flushes && !moves_bits);
  const FerruleStatus status = kernels[op](arithmetic->context, &changed);
  set_flushing(0);
  if (status == FERRULE_OK) spoil(arithmetic, &changed);
  for (int index = 0; index < 3; ++index) free(copies[index]);
  return status;
}
