/* Another plugin's arithmetic, with a GPU's departures from it and with mistakes. */
#ifndef FERRULE_TESTS_ARITHMETIC_H
#define FERRULE_TESTS_ARITHMETIC_H

#include <string.h>

#include "ferrule/plugin.h"

enum { kMaxOperands = 12 };

typedef struct Arithmetic {
  const FerrulePlugin* plugin;
  FerruleContext* context;
  int flushes;
  int lacks_fp64;
  int product_bits;
  char fault[64];
} Arithmetic;

static inline int has_fault(const Arithmetic* arithmetic, const char* name) {
  return strcmp(arithmetic->fault, name) == 0;
}

/* The call is in host memory. */
FerruleStatus compute(const Arithmetic* arithmetic, const FerruleCall* call);

#endif
