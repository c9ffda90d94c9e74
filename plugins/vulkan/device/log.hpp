#pragma once

#include <cstddef>
#include <cstdio>
#include <string>

#include "ferrule/plugin.h"

namespace vulkan {

/// The host's log. A host of ABI 1.0 has none, so errors then go to standard error.
struct Log {
  const FerruleHost* host = nullptr;

  void operator()(int32_t level, const std::string& message) const {
    if (host != nullptr && host->struct_size > offsetof(FerruleHost, log) && host->log != nullptr) {
      host->log(host->logger, level, message.c_str());
    } else if (level == FERRULE_LOG_ERROR) {
      std::fprintf(stderr, "vulkan: %s\n", message.c_str());
    }
  }
};

}  // namespace vulkan
