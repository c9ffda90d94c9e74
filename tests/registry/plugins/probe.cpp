#include "ferrule/registry.hpp"

/// The thread count in the registry that this copy of the library finds.
extern "C" int registry_threads() { return ferrule::Registry::load().threads; }
