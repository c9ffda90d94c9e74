/* What the two plugins that borrow the reference's arithmetic share. */
#ifndef FERRULE_TESTS_RELAY_H
#define FERRULE_TESTS_RELAY_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ferrule/plugin.h"

enum { kMaxOperands = 12 };

/* A call with its own descriptors. */
typedef struct Copy {
  FerruleCall call;
  FerruleTensor operands[kMaxOperands];
} Copy;

static inline void copy_call(Copy* copy, const FerruleCall* call) {
  copy->call = *call;
  for (uint32_t i = 0; i < call->input_count; ++i) copy->operands[i] = call->inputs[i];
  for (uint32_t i = 0; i < call->output_count; ++i) {
    copy->operands[call->input_count + i] = call->outputs[i];
  }
  copy->call.inputs = copy->operands;
  copy->call.outputs = copy->operands + call->input_count;
}

/* The reference plugin keeps no state, and needs no context. */
static inline const FerrulePlugin* load_reference(void) {
  typedef const FerrulePlugin* (*Entry)(uint32_t, uint32_t);
  void* library = dlopen(REFERENCE_LIBRARY, RTLD_NOW);
  if (!library) return NULL;
  return ((Entry)dlsym(library, FERRULE_PLUGIN_ENTRY_NAME))(FERRULE_ABI_MAJOR, FERRULE_ABI_MINOR);
}

static inline FerruleStatus run_reference(const FerrulePlugin* reference, const FerruleCall* call) {
#define RELAY_SLOT(name, NAME, Attrs) reference->ops->name,
  const FerruleKernel kernels[] = {FERRULE_OPS(RELAY_SLOT)};
  return kernels[call->op](NULL, call);
}

#endif
