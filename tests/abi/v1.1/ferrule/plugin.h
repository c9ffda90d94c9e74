/* The Ferrule backend ABI. C99, no dependencies; a plugin links nothing of Ferrule's.
 *
 * A plugin exports one function, ferrule_plugin_entry, which returns a static FerrulePlugin.
 *
 * Growth: the major version must match, and a minor version only appends. A struct that can grow
 * begins with struct_size, which its writer sets to the size that it was compiled with.
 *
 * Lifetime: unless a field says otherwise, a pointer passed to a function is borrowed for that
 * call. No exception, longjmp or abort may cross the boundary.
 *
 * Threads: the host makes one call at a time per context, from any thread. Separate contexts are
 * used concurrently, so they must share no mutable state. */
#ifndef FERRULE_PLUGIN_H
#define FERRULE_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#include "ferrule/plugin_ops.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FERRULE_ABI_MAJOR 1
#define FERRULE_ABI_MINOR 1

/* Errors */

typedef int32_t FerruleStatus;
enum {
  FERRULE_OK = 0,
  FERRULE_UNSUPPORTED = 1,      /* from `supports` alone: the host looks for another way */
  FERRULE_INVALID_ARGUMENT = 2, /* a bad option or value, such as an index out of range */
  FERRULE_OUT_OF_MEMORY = 3,
  FERRULE_FAILED = 4,
  FERRULE_UNAVAILABLE = 5 /* since 1.1, from `create` and `list_devices`: no driver or no device */
};

/* The host's buffer for the reason of a failure: snprintf(error->text, error->capacity, ...). */
typedef struct FerruleError {
  char* text;
  size_t capacity;
} FerruleError;

/* Tensors */

/* X(name, NAME, elements per block, bytes per block, alignment). Append-only.
 * Bits are lowest first, and each row is padded with zeros to a whole block.
 * The types from q4_0 to nvfp4 are GGUF's, byte for byte.
 * A bool is a byte that is 0 or 1. The host computes on it as u8, so only the ops that take any
 * dtype see one.
 * The host never shows a plugin a dtype that is newer than its abi_minor, even in `supports`. */
#define FERRULE_DTYPES(X)         \
  X(f32, F32, 1, 4, 4)            \
  X(f16, F16, 1, 2, 2)            \
  X(bf16, BF16, 1, 2, 2)          \
  X(i32, I32, 1, 4, 4)            \
  X(i8, I8, 1, 1, 1)              \
  X(u8, U8, 1, 1, 1)              \
  X(bits, BITS, 64, 8, 8)         \
  X(q4_0, Q4_0, 32, 18, 2)        \
  X(q4_1, Q4_1, 32, 20, 2)        \
  X(q5_0, Q5_0, 32, 22, 2)        \
  X(q5_1, Q5_1, 32, 24, 2)        \
  X(q8_0, Q8_0, 32, 34, 2)        \
  X(iq4_nl, IQ4_NL, 32, 18, 2)    \
  X(q2_k, Q2_K, 256, 84, 2)       \
  X(q3_k, Q3_K, 256, 110, 2)      \
  X(q4_k, Q4_K, 256, 144, 2)      \
  X(q5_k, Q5_K, 256, 176, 2)      \
  X(q6_k, Q6_K, 256, 210, 2)      \
  /* Since ABI 1.1 */             \
  X(iq4_xs, IQ4_XS, 256, 136, 2)  \
  X(iq3_s, IQ3_S, 256, 110, 2)    \
  X(iq3_xxs, IQ3_XXS, 256, 98, 2) \
  X(iq2_s, IQ2_S, 256, 82, 2)     \
  X(iq2_xs, IQ2_XS, 256, 74, 2)   \
  X(iq2_xxs, IQ2_XXS, 256, 66, 2) \
  X(iq1_m, IQ1_M, 256, 56, 1)     \
  X(iq1_s, IQ1_S, 256, 50, 2)     \
  X(tq2_0, TQ2_0, 256, 66, 2)     \
  X(tq1_0, TQ1_0, 256, 54, 2)     \
  X(mxfp4, MXFP4, 32, 17, 1)      \
  X(nvfp4, NVFP4, 64, 36, 1)      \
  X(i64, I64, 1, 8, 8)            \
  X(bool_, BOOL, 1, 1, 1)

#define FERRULE_DTYPE_ID_(name, NAME, elements, bytes, alignment) FERRULE_##NAME,
enum { FERRULE_DTYPES(FERRULE_DTYPE_ID_) FERRULE_DTYPE_COUNT };
#undef FERRULE_DTYPE_ID_

/* Where a buffer lives. A backend only ever sees tensors of its own kind. */
enum {
  FERRULE_MEMORY_HOST = 0,   /* `buffer` is an address */
  FERRULE_MEMORY_DEVICE = 1, /* `buffer` is a handle from this context's memory extension */
  FERRULE_MEMORY_NONE = 2    /* shapes alone: there are no bytes */
};

enum { FERRULE_TENSOR_READ_ONLY = 1 }; /* in `flags`: a mapped input; never set on a device */

#define FERRULE_MAX_RANK 8

/* A strided view of a buffer. This struct is frozen.
 *
 * `shape` counts elements and `strides` count blocks; a plain type's block is one element. Strides
 * are never negative, are 0 where an input is broadcast, and mean nothing where the extent is 1.
 * Blocks of several elements lie along the last dimension, whose stride is 1. The first block has
 * its dtype's alignment and no more. An empty tensor's buffer may be null. */
typedef struct FerruleTensor {
  void* buffer;
  uint64_t byte_offset;
  int64_t shape[FERRULE_MAX_RANK];
  int64_t strides[FERRULE_MAX_RANK];
  int32_t rank;
  int32_t dtype;
  uint32_t memory;
  uint32_t flags;
  uint32_t layout;      /* 0, unless an extension of this same backend repacked the tensor */
  uint32_t reserved[3]; /* zero */
} FerruleTensor;

/* Calls */

/* The plugin's own state. Define `struct FerruleContext` as you like. */
typedef struct FerruleContext FerruleContext;

#define FERRULE_OP_ID_(name, NAME, Attrs) FERRULE_OP_##NAME,
enum { FERRULE_OPS(FERRULE_OP_ID_) FERRULE_OP_COUNT };
#undef FERRULE_OP_ID_

#define FERRULE_ATTRS_CAPACITY 256
#define FERRULE_WORKSPACE_ALIGNMENT 64

/* One op call. The host has checked shapes, dtypes and attributes against plugin_ops.h, and owns
 * every buffer. Inputs are never written. Outputs arrive uninitialized and must be written in
 * full; they may be strided, and overlap nothing except where plugin_ops.h says so. */
typedef struct FerruleCall {
  uint32_t struct_size;
  uint32_t op;
  uint32_t input_count; /* optional inputs are absent from the end */
  uint32_t output_count;
  const FerruleTensor* inputs;
  const FerruleTensor* outputs;
  /* The op's attribute struct, followed by zeros up to FERRULE_ATTRS_CAPACITY bytes. So a field
   * that the host is too old to know reads as zero, which always means the old behaviour. The host
   * never sends a nonzero field to a plugin whose abi_minor is too old to know it. */
  const void* attrs;
  /* Uninitialized scratch, at least as large as `supports` asked for: aligned host memory, or a
   * buffer handle for a backend with its own memory. */
  void* workspace;
  uint64_t workspace_bytes;
  FerruleError* error;
} FerruleCall;

typedef FerruleStatus (*FerruleKernel)(FerruleContext* context, const FerruleCall* call);

/* One named slot per op. A null slot means that the backend lacks the op. */
#define FERRULE_OP_SLOT_(name, NAME, Attrs) FerruleKernel name;
typedef struct FerruleTensorOps {
  uint32_t struct_size;
  FERRULE_OPS(FERRULE_OP_SLOT_)
} FerruleTensorOps;
#undef FERRULE_OP_SLOT_

/* The host's services */

/* `worker` is below FerruleHost.thread_count, and no two running tasks share one. */
typedef void (*FerruleTask)(void* argument, uint64_t index, uint32_t worker);

enum { FERRULE_LOG_DEBUG = 0, FERRULE_LOG_WARNING = 1, FERRULE_LOG_ERROR = 2 };

typedef struct FerruleHost {
  uint32_t struct_size;
  uint32_t thread_count; /* also the limit for a wrapped library's own threads */
  void* pool;
  /* Runs task(argument, i, worker) for each i below `count`, in any order, and returns when all
   * have finished. The caller takes part. Call it from a kernel, never from a task. */
  void (*parallel_for)(void* pool, uint64_t count, FerruleTask task, void* argument);

  /* Since 1.1, so see that struct_size reaches them. `log` takes one message in UTF-8, from any
   * thread, a driver's included. An error is a fault of the backend that no status can report. */
  void* logger;
  void (*log)(void* logger, int32_t level, const char* message);
} FerruleHost;

/* One entry of the backend's `options` table in the registry, with its value as text. */
typedef struct FerruleOption {
  const char* key;
  const char* value;
} FerruleOption;

typedef struct FerruleCreateInfo {
  uint32_t struct_size;
  uint32_t option_count;
  const FerruleOption* options; /* reject unknown keys with FERRULE_INVALID_ARGUMENT */
  const FerruleHost* host;      /* valid until `destroy` returns */
  FerruleError* error;
} FerruleCreateInfo;

/* The plugin */

/* plugin_device.h defines the struct. */
struct FerruleDevice;
typedef void (*FerruleDeviceVisitor)(void* argument, const struct FerruleDevice* device);

/* Everything here is static: libraries are never unloaded. */
typedef struct FerrulePlugin {
  uint32_t struct_size;
  uint16_t abi_major; /* FERRULE_ABI_MAJOR; these first three fields never move */
  uint16_t abi_minor; /* FERRULE_ABI_MINOR */
  const char* name;
  const char* version;
  const FerruleTensorOps* ops;

  /* Answers FERRULE_OK or FERRULE_UNSUPPORTED for a call whose slot is not null, from its dtypes,
   * shapes, strides and attributes alone: buffers and workspace may be null. Decline dtypes that
   * you do not know. An accepted call must then run. `*workspace_bytes` arrives as 0.
   * After a refusal, the host asks again with contiguous copies, and then, if the backend has
   * `cast`, with f16 and bf16 widened to f32. A kernel for contiguous f32 then serves them all. */
  FerruleStatus (*supports)(FerruleContext* context, const FerruleCall* call,
                            uint64_t* workspace_bytes);

  /* The rest may be null. Without `create` the context is null and no option is accepted. */
  FerruleStatus (*create)(const FerruleCreateInfo* info, FerruleContext** context);
  void (*destroy)(FerruleContext* context);
  /* The hardware or SIMD target in use, for people to read; valid until `destroy`. */
  const char* (*target)(FerruleContext* context);
  /* The table for an extension id, or null; valid until `destroy`. */
  const void* (*find_extension)(FerruleContext* context, const char* id);
  /* Since 1.1. Visits each device that an option could choose, by rising index, before it returns.
   * It needs no context, and may be called from any thread. */
  FerruleStatus (*list_devices)(FerruleDeviceVisitor visit, void* argument, FerruleError* error);
} FerrulePlugin;

#define FERRULE_PLUGIN_ENTRY_NAME "ferrule_plugin_entry"
#if defined(__GNUC__)
#define FERRULE_PLUGIN_EXPORT __attribute__((visibility("default")))
#else
#define FERRULE_PLUGIN_EXPORT
#endif

/* Receives the host's ABI version. Return your descriptor whatever that is: the host compares the
 * versions, and names both if they do not fit. */
FERRULE_PLUGIN_EXPORT const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major,
                                                                uint32_t host_minor);

/* Extensions */

/* For a backend that owns its buffers. Kernels may then run asynchronously, provided that all work
 * on a context, these functions included, takes effect in the order of the calls. */
#define FERRULE_MEMORY_EXTENSION "ferrule.memory.v1"
typedef struct FerruleMemoryExtension {
  uint32_t struct_size;
  uint32_t memory; /* FERRULE_MEMORY_DEVICE or FERRULE_MEMORY_NONE */
  /* `bytes` is never 0. The host releases every buffer before `destroy`. */
  FerruleStatus (*allocate)(FerruleContext* context, uint64_t bytes, void** buffer,
                            FerruleError* error);
  void (*release)(FerruleContext* context, void* buffer);
  /* Both copies are done with the host's memory when they return. */
  FerruleStatus (*copy_in)(FerruleContext* context, void* buffer, uint64_t byte_offset,
                           const void* source, uint64_t bytes, FerruleError* error);
  FerruleStatus (*copy_out)(FerruleContext* context, void* buffer, uint64_t byte_offset,
                            void* destination, uint64_t bytes, FerruleError* error);
  /* Waits for all earlier calls, and reports a failure among them. Called before each copy_out. */
  FerruleStatus (*synchronize)(FerruleContext* context, FerruleError* error);
} FerruleMemoryExtension;

/* Options that each select another code path on this machine, such as a SIMD target. The
 * conformance suite runs under each one. */
#define FERRULE_VARIANTS_EXTENSION "ferrule.variants.v1"
typedef struct FerruleVariantsExtension {
  uint32_t struct_size;
  uint32_t count;
  const FerruleOption* variants;
} FerruleVariantsExtension;

/* Helpers */

/* The first element of a tensor in host memory. Never use it on a device's handle. */
static inline void* ferrule_data(const FerruleTensor* tensor) {
  return tensor->buffer ? (char*)tensor->buffer + tensor->byte_offset : tensor->buffer;
}

static inline int64_t ferrule_element_count(const FerruleTensor* tensor) {
  int64_t count = 1;
  for (int32_t dim = 0; dim < tensor->rank; ++dim) count *= tensor->shape[dim];
  return count;
}

/* Both are 0 for a dtype that is newer than this header. */
static inline int64_t ferrule_block_elements(int32_t dtype) {
#define FERRULE_DTYPE_ELEMENTS_(name, NAME, elements, bytes, alignment) elements,
  static const int16_t table[] = {FERRULE_DTYPES(FERRULE_DTYPE_ELEMENTS_)};
#undef FERRULE_DTYPE_ELEMENTS_
  return dtype >= 0 && dtype < FERRULE_DTYPE_COUNT ? table[dtype] : 0;
}

static inline int64_t ferrule_block_bytes(int32_t dtype) {
#define FERRULE_DTYPE_BYTES_(name, NAME, elements, bytes, alignment) bytes,
  static const int16_t table[] = {FERRULE_DTYPES(FERRULE_DTYPE_BYTES_)};
#undef FERRULE_DTYPE_BYTES_
  return dtype >= 0 && dtype < FERRULE_DTYPE_COUNT ? table[dtype] : 0;
}

/* Whether the blocks lie in row-major order with no gaps. */
static inline int ferrule_is_contiguous(const FerruleTensor* tensor) {
  const int64_t block = ferrule_block_elements(tensor->dtype);
  int64_t expected = 1;
  int contiguous = block != 0;
  for (int32_t dim = tensor->rank - 1; dim >= 0; --dim) {
    int64_t extent = tensor->shape[dim];
    if (extent == 0) return 1;
    if (block > 1 && dim == tensor->rank - 1) extent = (extent + block - 1) / block;
    if (extent != 1 && tensor->strides[dim] != expected) contiguous = 0;
    expected *= extent;
  }
  return contiguous;
}

#ifdef __cplusplus
}
#endif

#endif
