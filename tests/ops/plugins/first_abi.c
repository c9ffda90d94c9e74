/* The reference backend as a plugin of ABI 1.0 would be: without the later slots, and never to be
 * sent a later dtype or input. */
#include <dlfcn.h>
#include <string.h>

#include "ferrule/plugin.h"

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  static FerrulePlugin plugin;
  static FerruleTensorOps ops;
  const FerrulePlugin* (*entry)(uint32_t, uint32_t) = NULL;
  void* symbol = dlsym(dlopen(REFERENCE_LIBRARY, RTLD_NOW), FERRULE_PLUGIN_ENTRY_NAME);
  memcpy((void*)&entry, (const void*)&symbol, sizeof(entry));
  plugin = *entry(host_major, host_minor);
  ops = *plugin.ops;
  ops.struct_size = offsetof(FerruleTensorOps, argsort);
  plugin.ops = &ops;
  plugin.abi_minor = 0;
  return &plugin;
}
