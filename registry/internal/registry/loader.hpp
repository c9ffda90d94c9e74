#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "ferrule/plugin.h"
#include "ferrule/registry.hpp"

namespace ferrule::registry {

/// The host's own copy of a plugin's tables, zero wherever the plugin's are shorter.
struct Plugin {
  std::filesystem::path library;
  /// `name`, `version` and `supports` are not null. Use `kernels` in place of `ops`.
  FerrulePlugin descriptor{};
  std::array<FerruleKernel, FERRULE_OP_COUNT> kernels{};
};

/// Loads the entry's first candidate that exists, and keeps it loaded for good. Thread-safe.
/// Every failure is an InputError that names the backend and the cause.
Plugin load_plugin(const BackendEntry& entry);

std::string_view op_name(uint32_t op);
/// An unknown name is an InputError that gives the nearest spelling.
uint32_t op_id(std::string_view name);

}  // namespace ferrule::registry
