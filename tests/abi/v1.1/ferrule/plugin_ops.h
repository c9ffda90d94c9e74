/* The ops of the backend ABI, with their attributes and contracts. Include ferrule/plugin.h.
 *
 * "Float" is f32, f16 or bf16, "integer" is i64, i32, i8 or u8, and "plain" is any of those seven.
 * Unless an op says otherwise, its operands share one dtype and its results are PyTorch's. f16 and
 * bf16 compute in f32 or better, and round once, to nearest even. Integer arithmetic wraps.
 * Denormals are kept. Attributes are rounded to f32 before they meet a float tensor.
 *
 * Elementwise ops get inputs that are already broadcast to the output's shape. Their output may be
 * the very same view as an input. */
#ifndef FERRULE_PLUGIN_OPS_H
#define FERRULE_PLUGIN_OPS_H

#include <stdint.h>

/* X(name, NAME, attribute struct). Append-only: a line's position is its id and its slot. */
/* clang-format off */
#define FERRULE_OPS(X)                                                                             \
  /* Elementwise, on plain types */                                                                \
  X(abs, ABS, FerruleNoAttrs)                  /* the most negative integer stays itself */        \
  X(sign, SIGN, FerruleNoAttrs)                /* -1, +0 or 1; NaN stays NaN */                    \
  X(clamp, CLAMP, FerruleRangeAttrs)           /* x < min ? min : x > max ? max : x */             \
  X(lt, LT, FerruleValueAttrs)                 /* x < value ? 1 : 0; exact for integers */         \
  X(ge, GE, FerruleValueAttrs)                 /* x >= value ? 1 : 0; exact for integers */        \
  X(neg, NEG, FerruleNoAttrs)                                                                      \
  X(add, ADD, FerruleNoAttrs)                                                                      \
  X(sub, SUB, FerruleNoAttrs)                                                                      \
  X(mul, MUL, FerruleNoAttrs)                                                                      \
  X(div, DIV, FerruleNoAttrs)                  /* integers: toward zero; by 0: INVALID_ARGUMENT */ \
  X(maximum, MAXIMUM, FerruleNoAttrs)          /* NaN if either is; either zero for -0 and +0 */   \
  X(minimum, MINIMUM, FerruleNoAttrs)                                                              \
  X(eq, EQ, FerruleNoAttrs)                    /* a == b ? 1 : 0 */                                \
  X(where, WHERE, FerruleNoAttrs)              /* (c, a, b): c != 0 ? a : b; c of any plain type */\
  /* Any plain type to any other, and a GGUF block type to a float. Into an integer: toward zero,  \
   * saturating, and 0 for NaN. An integer reaches f16 and bf16 by way of f32. */                  \
  X(cast, CAST, FerruleNoAttrs)                                                                    \
  X(copy, COPY, FerruleNoAttrs)                /* any dtype, bit for bit */                        \
  X(fill, FILL, FerruleValueAttrs)             /* no input; for integers, value is in range */     \
  /* Elementwise, on floats */                                                                     \
  X(clamp_grad, CLAMP_GRAD, FerruleRangeAttrs) /* (upstream, x): min <= x <= max ? upstream : 0 */ \
  X(pow, POW, FerruleNoAttrs)                  /* as C's powf */                                   \
  X(sqrt, SQRT, FerruleNoAttrs)                                                                    \
  X(rsqrt, RSQRT, FerruleNoAttrs)                                                                  \
  X(exp, EXP, FerruleNoAttrs)                                                                      \
  X(expm1, EXPM1, FerruleNoAttrs)                                                                  \
  X(log, LOG, FerruleNoAttrs)                                                                      \
  X(log2, LOG2, FerruleNoAttrs)                                                                    \
  X(log10, LOG10, FerruleNoAttrs)                                                                  \
  X(sin, SIN, FerruleNoAttrs)                                                                      \
  X(cos, COS, FerruleNoAttrs)                                                                      \
  X(tanh, TANH, FerruleNoAttrs)                                                                    \
  X(erf, ERF, FerruleNoAttrs)                                                                      \
  X(relu, RELU, FerruleNoAttrs)                /* x < 0 ? 0 : x */                                 \
  X(leaky_relu, LEAKY_RELU, FerruleLeakyReluAttrs)                                                 \
  X(elu, ELU, FerruleEluAttrs)                                                                     \
  X(sigmoid, SIGMOID, FerruleNoAttrs)                                                              \
  X(silu, SILU, FerruleNoAttrs)                /* x * sigmoid(x), so NaN at -infinity */           \
  X(gelu, GELU, FerruleGeluAttrs)              /* x * Phi(x), so NaN at -infinity */               \
  X(xielu, XIELU, FerruleXieluAttrs)                                                               \
  /* Along one dimension, on floats. A line with NaN or +infinity, or all -infinity, gives NaN. */ \
  X(softmax, SOFTMAX, FerruleDimAttrs)                                                             \
  X(log_softmax, LOG_SOFTMAX, FerruleDimAttrs)                                                     \
  /* Reductions, on plain types. The output keeps the rank, with 1 in each reduced dimension. */   \
  X(sum, SUM, FerruleReduceAttrs)                                                                  \
  X(mean, MEAN, FerruleReduceAttrs)            /* floats alone; NaN over no elements */            \
  X(amax, AMAX, FerruleReduceAttrs)            /* NaN wins; never over no elements */              \
  X(argmax, ARGMAX, FerruleDimAttrs)           /* i32; the first NaN, else the first of equals */  \
  /* (a [..., m, k], b [..., k, n]) -> [..., m, n], on floats, with batches already broadcast */   \
  X(matmul, MATMUL, FerruleNoAttrs)                                                                \
  /* (x [m, k], weight [n, k], optional bias [n]) -> x * weight^T + bias, on floats. With f32 x,   \
   * the weight may be f16, bf16 or a GGUF block type; for a block type, a kernel may round x to   \
   * 8 bits of the largest magnitude among up to 256 neighbours, and x must be finite. A weight    \
   * of bits means -1 for 0 and +1 for 1. With it, x is f32 or bits that mean 0 and 1, and the     \
   * bias and the result are f32. */                                                               \
  X(linear, LINEAR, FerruleNoAttrs)                                                                \
  /* On floats. x [n, c, h, w], weight [o, c / groups, kh, kw], bias [o], y [n, o, oh, ow].        \
   * Padding may be skipped or multiplied as zeros. */                                             \
  X(conv2d, CONV2D, FerruleConvAttrs)                         /* (x, weight, optional bias) -> y */\
  X(conv2d_input_grad, CONV2D_INPUT_GRAD, FerruleConvAttrs)   /* (dy, weight) -> dx */             \
  X(conv2d_weight_grad, CONV2D_WEIGHT_GRAD, FerruleConvAttrs) /* (dy, x) -> dweight */             \
  /* Indices are i32, and one outside [0, extent) is INVALID_ARGUMENT. The index has the rank of   \
   * x, and its extents outside `dim`. */                                                          \
  X(gather, GATHER, FerruleDimAttrs)           /* (x, index) -> index's shape; plain types */      \
  X(scatter_add, SCATTER_ADD, FerruleDimAttrs) /* (x, index, values) -> x plus values; floats */   \
  /* (key i32 [4]) -> floats; see FerruleRandomAttrs */                                            \
  X(random, RANDOM, FerruleRandomAttrs)                                                            \
  /* sign(x) * mean(|x|) over the whole tensor, on floats */                                       \
  X(binarize, BINARIZE, FerruleNoAttrs)                                                            \
  /* On f32 tensors of one shape. Each output is the very same view as the input of its name. */   \
  X(sgd_step, SGD_STEP, FerruleSgdAttrs)    /* (p, gradient, optional v) -> (p, optional v) */     \
  X(adam_step, ADAM_STEP, FerruleAdamAttrs) /* (p, gradient, m, v, t: i32 []) -> (p, m, v) */      \
  /* (x, index i32 [n]) -> x with n slices along `dim`, checked as for gather. Any dtype, but a    \
   * block type is not selected along its last dimension. */                                       \
  X(index_select, INDEX_SELECT, FerruleDimAttrs)                                                   \
  /* On floats. x [n, c, h, w], y [n, c, oh, ow]; see FerrulePoolAttrs. */                         \
  X(max_pool2d, MAX_POOL2D, FerrulePoolAttrs)           /* (x) -> y */                             \
  X(max_pool2d_grad, MAX_POOL2D_GRAD, FerrulePoolAttrs) /* (dy, x) -> dx */                        \
  X(avg_pool2d, AVG_POOL2D, FerrulePoolAttrs)           /* (x) -> y */                             \
  X(avg_pool2d_grad, AVG_POOL2D_GRAD, FerrulePoolAttrs) /* (dy) -> dx */                           \
  /* As conv2d and its gradients, with one group, and with a weight [oh, ow, o, c, kh, kw] and a   \
   * bias [o, oh, ow] that differ at each position. */                                             \
  X(locally_connected2d, LOCALLY_CONNECTED2D, FerruleConvAttrs)                                    \
  X(locally_connected2d_input_grad, LOCALLY_CONNECTED2D_INPUT_GRAD, FerruleConvAttrs)              \
  X(locally_connected2d_weight_grad, LOCALLY_CONNECTED2D_WEIGHT_GRAD, FerruleConvAttrs)            \
  /* Along the last dimension, on floats. The weight and the bias have that one dimension. */      \
  X(layer_norm, LAYER_NORM, FerruleNormAttrs) /* (x, optional weight, optional bias) */            \
  X(rms_norm, RMS_NORM, FerruleNormAttrs)     /* (x, optional weight) */                           \
  X(rope, ROPE, FerruleRopeAttrs)                                                                  \
  X(attention, ATTENTION, FerruleAttentionAttrs)                                                   \
  X(pack_bits, PACK_BITS, FerruleNoAttrs)         /* plain -> bits: 1 where x > 0 */               \
  X(unpack_bits, UNPACK_BITS, FerruleUnpackAttrs) /* bits -> floats */                             \
  /* A whole training step for the weight of a linear on bits; see FerruleAdamAttrs. */            \
  X(binary_adam_step, BINARY_ADAM_STEP, FerruleAdamAttrs)                                          \
  /* Since ABI 1.1 */                                                                              \
  X(argsort, ARGSORT, FerruleSortAttrs)
/* clang-format on */

typedef struct FerruleNoAttrs {
  uint32_t struct_size;
} FerruleNoAttrs;

/* min <= max, and neither is NaN. Integers use ceil(min) and floor(max), saturated to the dtype. */
typedef struct FerruleRangeAttrs {
  uint32_t struct_size;
  double min;
  double max;
} FerruleRangeAttrs;

typedef struct FerruleValueAttrs {
  uint32_t struct_size;
  double value;
} FerruleValueAttrs;

/* x > 0 ? x : negative_slope * x */
typedef struct FerruleLeakyReluAttrs {
  uint32_t struct_size;
  double negative_slope;
} FerruleLeakyReluAttrs;

/* x > 0 ? x : alpha * expm1(x) */
typedef struct FerruleEluAttrs {
  uint32_t struct_size;
  double alpha;
} FerruleEluAttrs;

typedef struct FerruleGeluAttrs {
  uint32_t struct_size;
  int64_t approximate; /* 1: Phi(x) = (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2 */
} FerruleGeluAttrs;

/* beta * x + (x > 0 ? alpha_p * x * x : alpha_n * (expm1(min(x, eps)) - x)) */
typedef struct FerruleXieluAttrs {
  uint32_t struct_size;
  double alpha_p;
  double alpha_n;
  double beta;
  double eps;
} FerruleXieluAttrs;

typedef struct FerruleDimAttrs {
  uint32_t struct_size;
  int64_t dim; /* in [0, rank) */
} FerruleDimAttrs;

typedef struct FerruleReduceAttrs {
  uint32_t struct_size;
  int64_t dim_mask; /* bit d is set where dimension d is reduced */
} FerruleReduceAttrs;

/* Each pair is (height, width). */
typedef struct FerruleConvAttrs {
  uint32_t struct_size;
  int64_t stride[2];
  int64_t padding[2];
  int64_t dilation[2];
  int64_t groups;
} FerruleConvAttrs;

/* The output's element at row-major position p has the index i = first_index + p. Its word is word
 * i % 4 of Philox4x32-10, with the key (key[0], key[1]) and the counter (low half of i / 4, high
 * half of i / 4, key[2], key[3]). With u(word) = (word >> 8) / 2^24, the result is
 * offset + scale * r, computed in double from the unrounded attributes without a fused
 * multiply-add, and rounded to f32, and then to the output's dtype.
 *   uniform: r = u(word), so every backend gives the same bits.
 *   normal:  words 0 and 1 are a pair (a, b), and so are 2 and 3. For a's element,
 *            r = sqrt(-2 log(1 - u(a))) * cos(2 pi u(b)); b's element has sin in place of cos. */
typedef struct FerruleRandomAttrs {
  uint32_t struct_size;
  int64_t normal; /* 0 or 1 */
  double offset;
  double scale;
  int64_t first_index;
} FerruleRandomAttrs;

/* g = gradient + weight_decay * p
 * with v: v = momentum * v + g, and then g = nesterov ? g + momentum * v : v
 * p -= learning_rate * g */
typedef struct FerruleSgdAttrs {
  uint32_t struct_size;
  double learning_rate;
  double momentum;
  double weight_decay;
  int64_t nesterov;
} FerruleSgdAttrs;

/* The step t counts from 1, and a lower one is INVALID_ARGUMENT. Factors that involve no tensor,
 * such as 1 - beta2^t, are computed in double from the unrounded attributes.
 * decoupled: p *= 1 - learning_rate * weight_decay, and g = gradient
 * otherwise: g = gradient + weight_decay * p
 * m = beta1 * m + (1 - beta1) * g;  v = beta2 * v + (1 - beta2) * g * g
 * p -= learning_rate / (1 - beta1^t) * m / (sqrt(v / (1 - beta2^t)) + eps)
 *
 * binary_adam_step: (p [n, k], moments [2, n, k], signs bits [n, k], magnitudes [n], dy [rows, n],
 * x [rows, k], x_offset [k], t i32 []) -> (p, moments, signs, magnitudes)
 * x is f32, or bits that mean 0 and 1, and the other floats are f32. dy, x and x_offset are finite.
 * Each output is the very same view as the input of its name; signs and magnitudes are not read.
 *   gradient = dy^T * (x - x_offset), which may be summed as dy^T * x less the offset's part
 *   adam_step, with m and v as moments[0] and moments[1]; then p = clamp(p, -1, 1)
 *   signs = pack_bits(p);  magnitudes = the sum of |p| along each row */
typedef struct FerruleAdamAttrs {
  uint32_t struct_size;
  double learning_rate;
  double beta1;
  double beta2;
  double eps;
  double weight_decay;
  int64_t decoupled;
} FerruleAdamAttrs;

/* Each pair is (height, width), and padding is at most half the kernel. With ceil_mode, the last
 * windows may reach past the padding.
 *   max: padding never wins, and a window with no element gives -infinity. The first NaN wins, or
 *        else the first of the largest in row-major order, and that element gets the gradient.
 *   avg: dilation is 1. The divisor counts the window's elements of x, and with count_include_pad
 *        its padding too, but never what lies past the padding. */
typedef struct FerrulePoolAttrs {
  uint32_t struct_size;
  int64_t kernel_size[2];
  int64_t stride[2];
  int64_t padding[2];
  int64_t dilation[2];
  int64_t ceil_mode;
  int64_t count_include_pad;
} FerrulePoolAttrs;

/* layer_norm: (x - mean(x)) / sqrt(mean((x - mean(x))^2) + eps) * weight + bias
 * rms_norm:   x / sqrt(mean(x^2) + eps) * weight */
typedef struct FerruleNormAttrs {
  uint32_t struct_size;
  double eps;
} FerruleNormAttrs;

/* (float x [batch, heads, tokens, size], positions i32 [tokens], frequencies f32 [pairs]) -> like x
 * Pair p is the elements (2p, 2p + 1) if interleaved, and (p, pairs + p) if not. It turns by the
 * angle t = position * frequency, computed in double: (a, b) -> (a cos t - b sin t, a sin t +
 * b cos t). The elements from 2 * pairs on are copied. */
typedef struct FerruleRopeAttrs {
  uint32_t struct_size;
  int64_t interleaved;
} FerruleRopeAttrs;

/* (q [batch, heads, queries, size], k [batch, kv_heads, keys, size], v [batch, kv_heads, keys,
 * v_size]) -> softmax(s) * v as [batch, heads, queries, v_size], where s = scale * q * k^T, and
 * then, if softcap is not 0, s = softcap * tanh(s / softcap).
 * All are finite floats; with f32 q, k and v may both be f16 or both bf16. Head h uses key head
 * h / (heads / kv_heads). If causal, query i stands at key keys - queries + i and sees no later
 * key; a window that is not 0 then limits it to the latest `window` keys, its own among them. Each
 * query sees at least one key.
 * Since 1.1, an optional fourth input is added to s: a mask [batch, heads, queries, keys] of q's
 * dtype, which is often broadcast. It may hold -infinity, and a query that is left no key by that
 * gives zeros. A plugin of 1.0 is never sent a mask; a later one declines it or applies it. */
typedef struct FerruleAttentionAttrs {
  uint32_t struct_size;
  double scale;
  int64_t causal;
  int64_t window;
  double softcap;
} FerruleAttentionAttrs;

/* (plain x) -> i32 of x's shape: for each line along `dim`, the positions of its elements in sorted
 * order. NaN is larger than any number, -0 equals +0, and equal elements keep their order. */
typedef struct FerruleSortAttrs {
  uint32_t struct_size;
  int64_t dim;
  int64_t descending;
} FerruleSortAttrs;

/* The values that the two states of a bit stand for. */
typedef struct FerruleUnpackAttrs {
  uint32_t struct_size;
  double zero;
  double one;
} FerruleUnpackAttrs;

#endif
