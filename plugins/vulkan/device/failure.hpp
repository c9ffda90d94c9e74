// Inside the plugin, errors are exceptions. They become statuses at the ABI.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>

#include "ferrule/plugin.h"

namespace vulkan {

struct Failure : std::runtime_error {
  Failure(FerruleStatus code, const std::string& reason) : runtime_error(reason), status(code) {}
  FerruleStatus status;
};

/// Throws if a Vulkan function has returned an error.
void check(VkResult result, const char* function);

/// Such as "1.5 GiB".
std::string size_text(uint64_t bytes);

template <typename Body>
FerruleStatus guarded(FerruleError* error, Body body) noexcept {
  const auto report = [=](FerruleStatus status, const char* reason) {
    if (error != nullptr) std::snprintf(error->text, error->capacity, "%s", reason);
    return status;
  };
  try {
    body();
    return FERRULE_OK;
  } catch (const Failure& failure) {
    return report(failure.status, failure.what());
  } catch (const std::bad_alloc&) {
    return report(FERRULE_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& exception) {
    return report(FERRULE_FAILED, exception.what());
  }
}

}  // namespace vulkan
