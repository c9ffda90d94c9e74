/* The headers must compile, with nothing before them, under the strictest options. */
#include "ferrule/plugin_ops.h"
/* These lines stay apart so that they are not sorted. */
#include "ferrule/plugin.h"
#if FERRULE_ABI_MINOR >= 1
#include "ferrule/plugin_device.h"
#endif
