/* The void backend accepts every call and computes nothing. Its tensors have shapes and no bytes,
 * so a network of any size can be built and checked on it. */
#include <stdio.h>
#include <string.h>

#include "ferrule/plugin.h"

/* Every function here has a signature from the ABI and needs almost none of it. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

static FerruleStatus do_nothing(FerruleContext* context, const FerruleCall* call) {
  return FERRULE_OK;
}

static FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  return FERRULE_OK;
}

static FerruleStatus allocate(FerruleContext* context, uint64_t bytes, void** buffer,
                              FerruleError* error) {
  *buffer = NULL;
  return FERRULE_OK;
}

static void release(FerruleContext* context, void* buffer) {}

static FerruleStatus copy_in(FerruleContext* context, void* buffer, uint64_t byte_offset,
                             const void* source, uint64_t bytes, FerruleError* error) {
  return FERRULE_OK;
}

static FerruleStatus copy_out(FerruleContext* context, void* buffer, uint64_t byte_offset,
                              void* destination, uint64_t bytes, FerruleError* error) {
  (void)snprintf(error->text, error->capacity,
                 "the void backend holds shapes and no values; use another backend to read a "
                 "tensor");
  return FERRULE_INVALID_ARGUMENT;
}

static FerruleStatus synchronize(FerruleContext* context, FerruleError* error) {
  return FERRULE_OK;
}

static const void* find_extension(FerruleContext* context, const char* id) {
  static const FerruleMemoryExtension kMemory = {
      .struct_size = sizeof(FerruleMemoryExtension),
      .memory = FERRULE_MEMORY_NONE,
      .allocate = allocate,
      .release = release,
      .copy_in = copy_in,
      .copy_out = copy_out,
      .synchronize = synchronize,
  };
  return strcmp(id, FERRULE_MEMORY_EXTENSION) == 0 ? &kMemory : NULL;
}

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
#define SLOT(name, NAME, Attrs) .name = do_nothing,
  static const FerruleTensorOps kOps = {.struct_size = sizeof(FerruleTensorOps), FERRULE_OPS(SLOT)};
#undef SLOT
  static const FerrulePlugin kPlugin = {
      .struct_size = sizeof(FerrulePlugin),
      .abi_major = FERRULE_ABI_MAJOR,
      .abi_minor = FERRULE_ABI_MINOR,
      .name = "void",
      .version = PLUGIN_VERSION,
      .ops = &kOps,
      .supports = supports,
      .find_extension = find_extension,
  };
  return &kPlugin;
}

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
