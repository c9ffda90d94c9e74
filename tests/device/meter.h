/* What the metered device counts, at the ABI. Its option `meter` is the address of one of these. */
#ifndef FERRULE_TESTS_DEVICE_METER_H
#define FERRULE_TESTS_DEVICE_METER_H

#include <stdint.h>

typedef struct Meter {
  uint64_t uploaded_bytes, downloaded_bytes, transfers, allocations, waits, kernels;
  uint64_t held_bytes, bad_handles;
} Meter;

#endif
