#pragma once

// Exports a symbol of the core that no installed header declares. Only the conformance library,
// which is always of the same build, may use it.
#define FERRULE_PRIVATE_API __attribute__((visibility("default")))
