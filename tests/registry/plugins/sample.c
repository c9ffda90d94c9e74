/* A plugin for the loader's tests. Each SAMPLE_ macro changes it in one way. */
#include "ferrule/plugin.h"

#ifdef SAMPLE_NO_ENTRY
#define ferrule_plugin_entry some_other_function
#endif

#ifdef SAMPLE_UNRESOLVED
FerruleStatus function_that_nobody_defines(void);
#endif

/* It answers with a status that the tests recognize. */
static FerruleStatus kernel(FerruleContext* context, const FerruleCall* call) {
  (void)context;
  (void)call;
#ifdef SAMPLE_UNRESOLVED
  return function_that_nobody_defines();
#else
  return FERRULE_OUT_OF_MEMORY;
#endif
}

static FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                              uint64_t* workspace_bytes) {
  (void)context;
  (void)call;
  *workspace_bytes = 0;
  return FERRULE_OK;
}

static const char* target(FerruleContext* context) {
  (void)context;
  return "sample target";
}

/* Every slot is filled, even past struct_size, so that a read too far shows. */
#define SAMPLE_SLOT(name, NAME, Attrs) kernel,
static struct {
  FerruleTensorOps known;
  FerruleKernel future[2];
} ops = {{sizeof(FerruleTensorOps), FERRULE_OPS(SAMPLE_SLOT)}, {kernel, kernel}};

static struct {
  FerrulePlugin known;
  const char* future[2];
} descriptor = {{.struct_size = sizeof(FerrulePlugin),
                 .abi_major = FERRULE_ABI_MAJOR,
                 .abi_minor = FERRULE_ABI_MINOR,
                 .name = "sample",
                 .version = "2.5",
                 .ops = &ops.known,
                 .supports = supports,
                 .target = target},
                {"future", "future"}};

const FerrulePlugin* ferrule_plugin_entry(uint32_t host_major, uint32_t host_minor) {
  FerrulePlugin* plugin = &descriptor.known;
  if (host_major != FERRULE_ABI_MAJOR || host_minor != FERRULE_ABI_MINOR) return NULL;
#if defined(SAMPLE_WRONG_MAJOR)
  plugin->abi_major = 99;
  plugin->abi_minor = 7;
#elif defined(SAMPLE_SHORTER)
  plugin->struct_size = offsetof(FerrulePlugin, create);
  plugin->version = NULL;
  ops.known.struct_size = sizeof(FerruleTensorOps) - (2 * sizeof(FerruleKernel));
#elif defined(SAMPLE_LONGER)
  plugin->struct_size = sizeof descriptor;
  plugin->abi_minor = FERRULE_ABI_MINOR + 1;
  ops.known.struct_size = sizeof ops;
#elif defined(SAMPLE_NULL_DESCRIPTOR)
  plugin = NULL;
#elif defined(SAMPLE_NO_NAME)
  plugin->name = NULL;
#elif defined(SAMPLE_NO_OPS)
  plugin->ops = NULL;
#elif defined(SAMPLE_NO_SUPPORTS)
  plugin->supports = NULL;
#elif defined(SAMPLE_NO_DESCRIPTOR_SIZE)
  plugin->struct_size = 0;
#elif defined(SAMPLE_NO_TABLE_SIZE)
  ops.known.struct_size = 0;
#endif
  return plugin;
}
