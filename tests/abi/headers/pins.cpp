// Pins the ABI at compile time. A line here never changes: what a minor version appends gets new
// lines. The figures are those of 64-bit targets.
#include <type_traits>

#include "ferrule/plugin.h"
#if FERRULE_ABI_MINOR >= 1
#include "ferrule/plugin_device.h"
#endif

#define PIN(condition) static_assert(condition, "this breaks plugins that are already built")
#define PIN_TYPE(...) PIN((std::is_same<__VA_ARGS__>::value))
#define PIN_LAYOUT(condition) PIN(sizeof(void*) != 8 || (condition))
#define PIN_FIELD(Struct, field, Type, offset) \
  PIN_TYPE(decltype(Struct::field), Type);     \
  PIN_LAYOUT(offsetof(Struct, field) == (offset))
#define PIN_FROZEN(Struct, bytes) PIN_LAYOUT(sizeof(Struct) == (bytes))
#define PIN_GROWING(Struct, bytes)             \
  PIN_FIELD(Struct, struct_size, uint32_t, 0); \
  PIN_LAYOUT(sizeof(Struct) >= (bytes))

namespace {

constexpr bool same_text(const char* a, const char* b) {
  return *a == *b && (*a == '\0' || same_text(a + 1, b + 1));
}

PIN(FERRULE_ABI_MAJOR == 1);
PIN(FERRULE_OK == 0);
PIN(FERRULE_UNSUPPORTED == 1);
PIN(FERRULE_INVALID_ARGUMENT == 2);
PIN(FERRULE_OUT_OF_MEMORY == 3);
PIN(FERRULE_FAILED == 4);
PIN(FERRULE_MEMORY_HOST == 0);
PIN(FERRULE_MEMORY_DEVICE == 1);
PIN(FERRULE_MEMORY_NONE == 2);
PIN(FERRULE_TENSOR_READ_ONLY == 1);
PIN(FERRULE_MAX_RANK == 8);
PIN(FERRULE_ATTRS_CAPACITY == 256);
PIN(FERRULE_WORKSPACE_ALIGNMENT == 64);
PIN(same_text(FERRULE_PLUGIN_ENTRY_NAME, "ferrule_plugin_entry"));
PIN(same_text(FERRULE_MEMORY_EXTENSION, "ferrule.memory.v1"));
PIN(same_text(FERRULE_VARIANTS_EXTENSION, "ferrule.variants.v1"));

// Functions

PIN_TYPE(FerruleStatus, int32_t);
PIN_TYPE(FerruleKernel, int32_t (*)(FerruleContext*, const FerruleCall*));
PIN_TYPE(FerruleTask, void (*)(void*, uint64_t, uint32_t));
PIN_TYPE(decltype(&ferrule_plugin_entry), const FerrulePlugin* (*)(uint32_t, uint32_t));
using ParallelFor = void (*)(void*, uint64_t, FerruleTask, void*);
using Supports = int32_t (*)(FerruleContext*, const FerruleCall*, uint64_t*);
using Create = int32_t (*)(const FerruleCreateInfo*, FerruleContext**);
using Destroy = void (*)(FerruleContext*);
using Target = const char* (*)(FerruleContext*);
using FindExtension = const void* (*)(FerruleContext*, const char*);
using Allocate = int32_t (*)(FerruleContext*, uint64_t, void**, FerruleError*);
using Release = void (*)(FerruleContext*, void*);
using CopyIn = int32_t (*)(FerruleContext*, void*, uint64_t, const void*, uint64_t, FerruleError*);
using CopyOut = int32_t (*)(FerruleContext*, void*, uint64_t, void*, uint64_t, FerruleError*);
using Synchronize = int32_t (*)(FerruleContext*, FerruleError*);

// Structs

PIN_FROZEN(FerruleError, 16);
PIN_FIELD(FerruleError, text, char*, 0);
PIN_FIELD(FerruleError, capacity, size_t, 8);

PIN_FROZEN(FerruleTensor, 176);
PIN_FIELD(FerruleTensor, buffer, void*, 0);
PIN_FIELD(FerruleTensor, byte_offset, uint64_t, 8);
PIN_FIELD(FerruleTensor, shape, int64_t[8], 16);
PIN_FIELD(FerruleTensor, strides, int64_t[8], 80);
PIN_FIELD(FerruleTensor, rank, int32_t, 144);
PIN_FIELD(FerruleTensor, dtype, int32_t, 148);
PIN_FIELD(FerruleTensor, memory, uint32_t, 152);
PIN_FIELD(FerruleTensor, flags, uint32_t, 156);
PIN_FIELD(FerruleTensor, layout, uint32_t, 160);
PIN_FIELD(FerruleTensor, reserved, uint32_t[3], 164);

PIN_FROZEN(FerruleOption, 16);
PIN_FIELD(FerruleOption, key, const char*, 0);
PIN_FIELD(FerruleOption, value, const char*, 8);

PIN_GROWING(FerruleCall, 64);
PIN_FIELD(FerruleCall, op, uint32_t, 4);
PIN_FIELD(FerruleCall, input_count, uint32_t, 8);
PIN_FIELD(FerruleCall, output_count, uint32_t, 12);
PIN_FIELD(FerruleCall, inputs, const FerruleTensor*, 16);
PIN_FIELD(FerruleCall, outputs, const FerruleTensor*, 24);
PIN_FIELD(FerruleCall, attrs, const void*, 32);
PIN_FIELD(FerruleCall, workspace, void*, 40);
PIN_FIELD(FerruleCall, workspace_bytes, uint64_t, 48);
PIN_FIELD(FerruleCall, error, FerruleError*, 56);

PIN_GROWING(FerruleHost, 24);
PIN_FIELD(FerruleHost, thread_count, uint32_t, 4);
PIN_FIELD(FerruleHost, pool, void*, 8);
PIN_FIELD(FerruleHost, parallel_for, ParallelFor, 16);

PIN_GROWING(FerruleCreateInfo, 32);
PIN_FIELD(FerruleCreateInfo, option_count, uint32_t, 4);
PIN_FIELD(FerruleCreateInfo, options, const FerruleOption*, 8);
PIN_FIELD(FerruleCreateInfo, host, const FerruleHost*, 16);
PIN_FIELD(FerruleCreateInfo, error, FerruleError*, 24);

PIN_GROWING(FerrulePlugin, 72);
PIN_FIELD(FerrulePlugin, abi_major, uint16_t, 4);
PIN_FIELD(FerrulePlugin, abi_minor, uint16_t, 6);
PIN_FIELD(FerrulePlugin, name, const char*, 8);
PIN_FIELD(FerrulePlugin, version, const char*, 16);
PIN_FIELD(FerrulePlugin, ops, const FerruleTensorOps*, 24);
PIN_FIELD(FerrulePlugin, supports, Supports, 32);
PIN_FIELD(FerrulePlugin, create, Create, 40);
PIN_FIELD(FerrulePlugin, destroy, Destroy, 48);
PIN_FIELD(FerrulePlugin, target, Target, 56);
PIN_FIELD(FerrulePlugin, find_extension, FindExtension, 64);

PIN_GROWING(FerruleMemoryExtension, 48);
PIN_FIELD(FerruleMemoryExtension, memory, uint32_t, 4);
PIN_FIELD(FerruleMemoryExtension, allocate, Allocate, 8);
PIN_FIELD(FerruleMemoryExtension, release, Release, 16);
PIN_FIELD(FerruleMemoryExtension, copy_in, CopyIn, 24);
PIN_FIELD(FerruleMemoryExtension, copy_out, CopyOut, 32);
PIN_FIELD(FerruleMemoryExtension, synchronize, Synchronize, 40);

PIN_GROWING(FerruleVariantsExtension, 16);
PIN_FIELD(FerruleVariantsExtension, count, uint32_t, 4);
PIN_FIELD(FerruleVariantsExtension, variants, const FerruleOption*, 8);

PIN_GROWING(FerruleNoAttrs, 4);

PIN_GROWING(FerruleRangeAttrs, 24);
PIN_FIELD(FerruleRangeAttrs, min, double, 8);
PIN_FIELD(FerruleRangeAttrs, max, double, 16);

PIN_GROWING(FerruleValueAttrs, 16);
PIN_FIELD(FerruleValueAttrs, value, double, 8);

PIN_GROWING(FerruleLeakyReluAttrs, 16);
PIN_FIELD(FerruleLeakyReluAttrs, negative_slope, double, 8);

PIN_GROWING(FerruleEluAttrs, 16);
PIN_FIELD(FerruleEluAttrs, alpha, double, 8);

PIN_GROWING(FerruleGeluAttrs, 16);
PIN_FIELD(FerruleGeluAttrs, approximate, int64_t, 8);

PIN_GROWING(FerruleXieluAttrs, 40);
PIN_FIELD(FerruleXieluAttrs, alpha_p, double, 8);
PIN_FIELD(FerruleXieluAttrs, alpha_n, double, 16);
PIN_FIELD(FerruleXieluAttrs, beta, double, 24);
PIN_FIELD(FerruleXieluAttrs, eps, double, 32);

PIN_GROWING(FerruleDimAttrs, 16);
PIN_FIELD(FerruleDimAttrs, dim, int64_t, 8);

PIN_GROWING(FerruleReduceAttrs, 16);
PIN_FIELD(FerruleReduceAttrs, dim_mask, int64_t, 8);

PIN_GROWING(FerruleConvAttrs, 64);
PIN_FIELD(FerruleConvAttrs, stride, int64_t[2], 8);
PIN_FIELD(FerruleConvAttrs, padding, int64_t[2], 24);
PIN_FIELD(FerruleConvAttrs, dilation, int64_t[2], 40);
PIN_FIELD(FerruleConvAttrs, groups, int64_t, 56);

PIN_GROWING(FerruleRandomAttrs, 40);
PIN_FIELD(FerruleRandomAttrs, normal, int64_t, 8);
PIN_FIELD(FerruleRandomAttrs, offset, double, 16);
PIN_FIELD(FerruleRandomAttrs, scale, double, 24);
PIN_FIELD(FerruleRandomAttrs, first_index, int64_t, 32);

PIN_GROWING(FerruleSgdAttrs, 40);
PIN_FIELD(FerruleSgdAttrs, learning_rate, double, 8);
PIN_FIELD(FerruleSgdAttrs, momentum, double, 16);
PIN_FIELD(FerruleSgdAttrs, weight_decay, double, 24);
PIN_FIELD(FerruleSgdAttrs, nesterov, int64_t, 32);

PIN_GROWING(FerruleAdamAttrs, 56);
PIN_FIELD(FerruleAdamAttrs, learning_rate, double, 8);
PIN_FIELD(FerruleAdamAttrs, beta1, double, 16);
PIN_FIELD(FerruleAdamAttrs, beta2, double, 24);
PIN_FIELD(FerruleAdamAttrs, eps, double, 32);
PIN_FIELD(FerruleAdamAttrs, weight_decay, double, 40);
PIN_FIELD(FerruleAdamAttrs, decoupled, int64_t, 48);

PIN_GROWING(FerrulePoolAttrs, 88);
PIN_FIELD(FerrulePoolAttrs, kernel_size, int64_t[2], 8);
PIN_FIELD(FerrulePoolAttrs, stride, int64_t[2], 24);
PIN_FIELD(FerrulePoolAttrs, padding, int64_t[2], 40);
PIN_FIELD(FerrulePoolAttrs, dilation, int64_t[2], 56);
PIN_FIELD(FerrulePoolAttrs, ceil_mode, int64_t, 72);
PIN_FIELD(FerrulePoolAttrs, count_include_pad, int64_t, 80);

PIN_GROWING(FerruleNormAttrs, 16);
PIN_FIELD(FerruleNormAttrs, eps, double, 8);

PIN_GROWING(FerruleRopeAttrs, 16);
PIN_FIELD(FerruleRopeAttrs, interleaved, int64_t, 8);

PIN_GROWING(FerruleAttentionAttrs, 40);
PIN_FIELD(FerruleAttentionAttrs, scale, double, 8);
PIN_FIELD(FerruleAttentionAttrs, causal, int64_t, 16);
PIN_FIELD(FerruleAttentionAttrs, window, int64_t, 24);
PIN_FIELD(FerruleAttentionAttrs, softcap, double, 32);

PIN_GROWING(FerruleUnpackAttrs, 24);
PIN_FIELD(FerruleUnpackAttrs, zero, double, 8);
PIN_FIELD(FerruleUnpackAttrs, one, double, 16);

// Dtypes

#define DESCRIBE_DTYPE(name, NAME, elements, bytes, alignment) \
  constexpr int k##NAME##Block[] = {elements, bytes, alignment};
FERRULE_DTYPES(DESCRIBE_DTYPE)
#define PIN_DTYPE(NAME, id, elements, bytes, alignment)                                            \
  PIN(FERRULE_##NAME == (id) && k##NAME##Block[0] == (elements) && k##NAME##Block[1] == (bytes) && \
      k##NAME##Block[2] == (alignment))

PIN_DTYPE(F32, 0, 1, 4, 4);
PIN_DTYPE(F16, 1, 1, 2, 2);
PIN_DTYPE(BF16, 2, 1, 2, 2);
PIN_DTYPE(I32, 3, 1, 4, 4);
PIN_DTYPE(I8, 4, 1, 1, 1);
PIN_DTYPE(U8, 5, 1, 1, 1);
PIN_DTYPE(BITS, 6, 64, 8, 8);
PIN_DTYPE(Q4_0, 7, 32, 18, 2);
PIN_DTYPE(Q4_1, 8, 32, 20, 2);
PIN_DTYPE(Q5_0, 9, 32, 22, 2);
PIN_DTYPE(Q5_1, 10, 32, 24, 2);
PIN_DTYPE(Q8_0, 11, 32, 34, 2);
PIN_DTYPE(IQ4_NL, 12, 32, 18, 2);
PIN_DTYPE(Q2_K, 13, 256, 84, 2);
PIN_DTYPE(Q3_K, 14, 256, 110, 2);
PIN_DTYPE(Q4_K, 15, 256, 144, 2);
PIN_DTYPE(Q5_K, 16, 256, 176, 2);
PIN_DTYPE(Q6_K, 17, 256, 210, 2);
#if FERRULE_ABI_MINOR >= 1
PIN_DTYPE(IQ4_XS, 18, 256, 136, 2);
PIN_DTYPE(IQ3_S, 19, 256, 110, 2);
PIN_DTYPE(IQ3_XXS, 20, 256, 98, 2);
PIN_DTYPE(IQ2_S, 21, 256, 82, 2);
PIN_DTYPE(IQ2_XS, 22, 256, 74, 2);
PIN_DTYPE(IQ2_XXS, 23, 256, 66, 2);
PIN_DTYPE(IQ1_M, 24, 256, 56, 1);
PIN_DTYPE(IQ1_S, 25, 256, 50, 2);
PIN_DTYPE(TQ2_0, 26, 256, 66, 2);
PIN_DTYPE(TQ1_0, 27, 256, 54, 2);
PIN_DTYPE(MXFP4, 28, 32, 17, 1);
PIN_DTYPE(NVFP4, 29, 64, 36, 1);
PIN_DTYPE(I64, 30, 1, 8, 8);
PIN_DTYPE(BOOL, 31, 1, 1, 1);
#endif

// Ops

#define DESCRIBE_OP(name, NAME, Attrs) using name##_attrs = Attrs;
FERRULE_OPS(DESCRIBE_OP)
#define PIN_OP(name, NAME, id, Attrs) \
  PIN(FERRULE_OP_##NAME == (id));     \
  PIN_TYPE(name##_attrs, Attrs);      \
  PIN_FIELD(FerruleTensorOps, name, FerruleKernel, 8 + (8 * (id)))

PIN_GROWING(FerruleTensorOps, 440);
PIN_OP(abs, ABS, 0, FerruleNoAttrs);
PIN_OP(sign, SIGN, 1, FerruleNoAttrs);
PIN_OP(clamp, CLAMP, 2, FerruleRangeAttrs);
PIN_OP(lt, LT, 3, FerruleValueAttrs);
PIN_OP(ge, GE, 4, FerruleValueAttrs);
PIN_OP(neg, NEG, 5, FerruleNoAttrs);
PIN_OP(add, ADD, 6, FerruleNoAttrs);
PIN_OP(sub, SUB, 7, FerruleNoAttrs);
PIN_OP(mul, MUL, 8, FerruleNoAttrs);
PIN_OP(div, DIV, 9, FerruleNoAttrs);
PIN_OP(maximum, MAXIMUM, 10, FerruleNoAttrs);
PIN_OP(minimum, MINIMUM, 11, FerruleNoAttrs);
PIN_OP(eq, EQ, 12, FerruleNoAttrs);
PIN_OP(where, WHERE, 13, FerruleNoAttrs);
PIN_OP(cast, CAST, 14, FerruleNoAttrs);
PIN_OP(copy, COPY, 15, FerruleNoAttrs);
PIN_OP(fill, FILL, 16, FerruleValueAttrs);
PIN_OP(clamp_grad, CLAMP_GRAD, 17, FerruleRangeAttrs);
PIN_OP(pow, POW, 18, FerruleNoAttrs);
PIN_OP(sqrt, SQRT, 19, FerruleNoAttrs);
PIN_OP(rsqrt, RSQRT, 20, FerruleNoAttrs);
PIN_OP(exp, EXP, 21, FerruleNoAttrs);
PIN_OP(expm1, EXPM1, 22, FerruleNoAttrs);
PIN_OP(log, LOG, 23, FerruleNoAttrs);
PIN_OP(log2, LOG2, 24, FerruleNoAttrs);
PIN_OP(log10, LOG10, 25, FerruleNoAttrs);
PIN_OP(sin, SIN, 26, FerruleNoAttrs);
PIN_OP(cos, COS, 27, FerruleNoAttrs);
PIN_OP(tanh, TANH, 28, FerruleNoAttrs);
PIN_OP(erf, ERF, 29, FerruleNoAttrs);
PIN_OP(relu, RELU, 30, FerruleNoAttrs);
PIN_OP(leaky_relu, LEAKY_RELU, 31, FerruleLeakyReluAttrs);
PIN_OP(elu, ELU, 32, FerruleEluAttrs);
PIN_OP(sigmoid, SIGMOID, 33, FerruleNoAttrs);
PIN_OP(silu, SILU, 34, FerruleNoAttrs);
PIN_OP(gelu, GELU, 35, FerruleGeluAttrs);
PIN_OP(xielu, XIELU, 36, FerruleXieluAttrs);
PIN_OP(softmax, SOFTMAX, 37, FerruleDimAttrs);
PIN_OP(log_softmax, LOG_SOFTMAX, 38, FerruleDimAttrs);
PIN_OP(sum, SUM, 39, FerruleReduceAttrs);
PIN_OP(mean, MEAN, 40, FerruleReduceAttrs);
PIN_OP(amax, AMAX, 41, FerruleReduceAttrs);
PIN_OP(argmax, ARGMAX, 42, FerruleDimAttrs);
PIN_OP(matmul, MATMUL, 43, FerruleNoAttrs);
PIN_OP(linear, LINEAR, 44, FerruleNoAttrs);
PIN_OP(conv2d, CONV2D, 45, FerruleConvAttrs);
PIN_OP(conv2d_input_grad, CONV2D_INPUT_GRAD, 46, FerruleConvAttrs);
PIN_OP(conv2d_weight_grad, CONV2D_WEIGHT_GRAD, 47, FerruleConvAttrs);
PIN_OP(gather, GATHER, 48, FerruleDimAttrs);
PIN_OP(scatter_add, SCATTER_ADD, 49, FerruleDimAttrs);
PIN_OP(random, RANDOM, 50, FerruleRandomAttrs);
PIN_OP(binarize, BINARIZE, 51, FerruleNoAttrs);
PIN_OP(sgd_step, SGD_STEP, 52, FerruleSgdAttrs);
PIN_OP(adam_step, ADAM_STEP, 53, FerruleAdamAttrs);
PIN_OP(index_select, INDEX_SELECT, 54, FerruleDimAttrs);
PIN_OP(max_pool2d, MAX_POOL2D, 55, FerrulePoolAttrs);
PIN_OP(max_pool2d_grad, MAX_POOL2D_GRAD, 56, FerrulePoolAttrs);
PIN_OP(avg_pool2d, AVG_POOL2D, 57, FerrulePoolAttrs);
PIN_OP(avg_pool2d_grad, AVG_POOL2D_GRAD, 58, FerrulePoolAttrs);
PIN_OP(locally_connected2d, LOCALLY_CONNECTED2D, 59, FerruleConvAttrs);
PIN_OP(locally_connected2d_input_grad, LOCALLY_CONNECTED2D_INPUT_GRAD, 60, FerruleConvAttrs);
PIN_OP(locally_connected2d_weight_grad, LOCALLY_CONNECTED2D_WEIGHT_GRAD, 61, FerruleConvAttrs);
PIN_OP(layer_norm, LAYER_NORM, 62, FerruleNormAttrs);
PIN_OP(rms_norm, RMS_NORM, 63, FerruleNormAttrs);
PIN_OP(rope, ROPE, 64, FerruleRopeAttrs);
PIN_OP(attention, ATTENTION, 65, FerruleAttentionAttrs);
PIN_OP(pack_bits, PACK_BITS, 66, FerruleNoAttrs);
PIN_OP(unpack_bits, UNPACK_BITS, 67, FerruleUnpackAttrs);
PIN_OP(binary_adam_step, BINARY_ADAM_STEP, 68, FerruleAdamAttrs);
#if FERRULE_ABI_MINOR >= 1
PIN_OP(argsort, ARGSORT, 69, FerruleSortAttrs);
PIN_GROWING(FerruleSortAttrs, 24);
PIN_FIELD(FerruleSortAttrs, dim, int64_t, 8);
PIN_FIELD(FerruleSortAttrs, descending, int64_t, 16);
#endif

// What ABI 1.1 adds for devices

#if FERRULE_ABI_MINOR >= 1
PIN(FERRULE_UNAVAILABLE == 5);
PIN(FERRULE_LOG_DEBUG == 0);
PIN(FERRULE_LOG_WARNING == 1);
PIN(FERRULE_LOG_ERROR == 2);
PIN(FERRULE_DEVICE_OTHER == 0);
PIN(FERRULE_DEVICE_SOFTWARE == 1);
PIN(FERRULE_DEVICE_INTEGRATED == 2);
PIN(FERRULE_DEVICE_DISCRETE == 3);
PIN(FERRULE_PRECISION_FLUSHES_DENORMALS == 1);
PIN(FERRULE_PRECISION_NO_FP64 == 2);
PIN(same_text(FERRULE_DEVICE_EXTENSION, "ferrule.device.v1"));
PIN(same_text(FERRULE_CONSTANTS_EXTENSION, "ferrule.constants.v1"));
PIN(same_text(FERRULE_TIMESTAMPS_EXTENSION, "ferrule.timestamps.v1"));
PIN(same_text(FERRULE_PRECISION_EXTENSION, "ferrule.precision.v1"));

PIN_TYPE(FerruleDeviceVisitor, void (*)(void*, const FerruleDevice*));
using Log = void (*)(void*, int32_t, const char*);
using ListDevices = int32_t (*)(FerruleDeviceVisitor, void*, FerruleError*);
using Describe = const FerruleDevice* (*)(FerruleContext*);
using Prepare = int32_t (*)(FerruleContext*, const void*, uint64_t, void**, uint32_t*,
                            FerruleError*);
using Mark = int32_t (*)(FerruleContext*, FerruleError*);
using ReadMarks = int32_t (*)(FerruleContext*, uint64_t*, uint32_t, FerruleError*);

PIN_FIELD(FerruleHost, logger, void*, 24);
PIN_FIELD(FerruleHost, log, Log, 32);
PIN_FIELD(FerrulePlugin, list_devices, ListDevices, 72);

PIN_GROWING(FerruleDevice, 48);
PIN_FIELD(FerruleDevice, index, uint32_t, 4);
PIN_FIELD(FerruleDevice, kind, uint32_t, 8);
PIN_FIELD(FerruleDevice, reserved, uint32_t, 12);
PIN_FIELD(FerruleDevice, name, const char*, 16);
PIN_FIELD(FerruleDevice, total_bytes, uint64_t, 24);
PIN_FIELD(FerruleDevice, free_bytes, uint64_t, 32);
PIN_FIELD(FerruleDevice, largest_allocation, uint64_t, 40);

PIN_GROWING(FerruleDeviceExtension, 16);
PIN_FIELD(FerruleDeviceExtension, describe, Describe, 8);

PIN_GROWING(FerruleConstantsExtension, 16);
PIN_FIELD(FerruleConstantsExtension, prepare, Prepare, 8);

PIN_GROWING(FerruleTimestampsExtension, 24);
PIN_FIELD(FerruleTimestampsExtension, capacity, uint32_t, 4);
PIN_FIELD(FerruleTimestampsExtension, mark, Mark, 8);
PIN_FIELD(FerruleTimestampsExtension, read, ReadMarks, 16);

PIN_GROWING(FerrulePrecisionExtension, 12);
PIN_FIELD(FerrulePrecisionExtension, flags, uint32_t, 4);
PIN_FIELD(FerrulePrecisionExtension, product_bits, uint32_t, 8);
#endif

}  // namespace
