/* What ABI 1.1 adds for real devices. Each extension is optional, and is found through
 * FerrulePlugin.find_extension. The rules at the top of plugin.h hold here too. */
#ifndef FERRULE_PLUGIN_DEVICE_H
#define FERRULE_PLUGIN_DEVICE_H

#include "ferrule/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  FERRULE_DEVICE_OTHER = 0,
  FERRULE_DEVICE_SOFTWARE = 1, /* emulated on the CPU */
  FERRULE_DEVICE_INTEGRATED = 2,
  FERRULE_DEVICE_DISCRETE = 3
};

/* The plugin owns it. */
typedef struct FerruleDevice {
  uint32_t struct_size;
  uint32_t index; /* in the order of FerrulePlugin.list_devices, from 0 */
  uint32_t kind;
  uint32_t reserved; /* zero */
  const char* name;
  uint64_t total_bytes;
  uint64_t free_bytes;         /* what `allocate` could still give, in buffers of any number */
  uint64_t largest_allocation; /* the most for one buffer, were the memory empty */
} FerruleDevice;

/* The device behind a context. The host places a model by it. */
#define FERRULE_DEVICE_EXTENSION "ferrule.device.v1"
typedef struct FerruleDeviceExtension {
  uint32_t struct_size;
  /* As of now, within any cap that an option sets; valid until the next call on the context. */
  const FerruleDevice* (*describe)(FerruleContext* context);
} FerruleDeviceExtension;

/* For a backend with its own memory: a better way to place bytes that never change, such as mapped
 * weights, than `allocate` and `copy_in`. */
#define FERRULE_CONSTANTS_EXTENSION "ferrule.constants.v1"
typedef struct FerruleConstantsExtension {
  uint32_t struct_size;
  /* Gives a buffer whose offset 0 is the first of the `bytes` (never 0) at `source`. No call writes
   * to it, and the memory extension's `release` ends it. `source` has any alignment, and the whole
   * pages that it touches are readable, though perhaps not writable.
   * `*borrowed` arrives as 0. Set it to 1 if the buffer is the host's memory itself: the host then
   * keeps those pages until `release` returns, which must wait for the calls that read them.
   * On FERRULE_UNSUPPORTED, the host allocates and copies. */
  FerruleStatus (*prepare)(FerruleContext* context, const void* source, uint64_t bytes,
                           void** buffer, uint32_t* borrowed, FerruleError* error);
} FerruleConstantsExtension;

/* The device's own clock, so that the host can time calls without a wait after each. */
#define FERRULE_TIMESTAMPS_EXTENSION "ferrule.timestamps.v1"
typedef struct FerruleTimestampsExtension {
  uint32_t struct_size;
  uint32_t capacity; /* the most marks that may be unread; 2 or more */
  /* Queues a reading of the clock, to be taken when all earlier calls have finished. */
  FerruleStatus (*mark)(FerruleContext* context, FerruleError* error);
  /* Waits for the unread marks, which number `count`, and gives them in order. They are nanoseconds
   * from an origin that holds for this one read, and never fall. */
  FerruleStatus (*read)(FerruleContext* context, uint64_t* nanoseconds, uint32_t count,
                        FerruleError* error);
} FerruleTimestampsExtension;

/* Where the device's arithmetic departs from plugin_ops.h. Conformance widens a bound by what the
 * departure can cause, and no further. Ops that only move or select bits stay exact. */
enum {
  /* A denormal f32 operand, intermediate or result of arithmetic may count as zero. */
  FERRULE_PRECISION_FLUSHES_DENORMALS = 1,
  /* What plugin_ops.h computes in double may be computed in f32. */
  FERRULE_PRECISION_NO_FP64 = 2
};
#define FERRULE_PRECISION_EXTENSION "ferrule.precision.v1"
typedef struct FerrulePrecisionExtension {
  uint32_t struct_size;
  uint32_t flags;
  /* 0, or the significant bits, from 8 to 23, to which the factors of matmul, linear, attention and
   * the convolutions may be rounded: 11 for TF32 or f16. Sums and the range stay those of f32. */
  uint32_t product_bits;
} FerrulePrecisionExtension;

#ifdef __cplusplus
}
#endif

#endif
