#pragma once

#include <cstdlib>

// For the few bytes that every op reads. By default a shared library calls a function to find
// them. Only glibc keeps room for the direct model in libraries that are loaded late.
#ifdef __GLIBC__
#define FERRULE_THREAD_LOCAL constinit thread_local __attribute__((tls_model("initial-exec")))
#else
#define FERRULE_THREAD_LOCAL constinit thread_local
#endif
