#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ferrule/context.hpp"

// What a backend says of its devices, and a place for the work that one has no room for.
#pragma GCC visibility push(default)
namespace ferrule {

struct BackendEntry;

struct DeviceInfo {
  uint32_t index = 0;
  std::string name;
  /// "discrete", "integrated", "software" or "other".
  std::string kind;
  uint64_t total_bytes = 0;
  uint64_t free_bytes = 0;
  uint64_t largest_allocation = 0;
};

/// The devices that the backend could use, if it lists any. Throws UnavailableError if it finds no
/// driver.
std::vector<DeviceInfo> list_devices(const BackendEntry& backend);
/// The device of the context's first backend as of now, if it describes one.
std::optional<DeviceInfo> device_of(const Context& context);

/// Where a backend declares that its arithmetic departs from the ops' definitions.
struct Precision {
  bool flushes_denormals = false;
  bool lacks_fp64 = false;
  /// 0, or the significant bits to which the factors of products may be rounded.
  int product_bits = 0;

  friend bool operator==(const Precision&, const Precision&) = default;
};

/// Such as "flushes denormals, no fp64". It is empty where there is no departure.
std::string to_string(const Precision& precision);
/// Of the context's first backend.
Precision precision_of(const Context& context);

/// A context on the chain's backends that work in host memory, or on the installed chain if there
/// are none. It shares this context's threads, mode and statistics.
Context host_context(const Context& context);

/// Gives `work` a context on the void backend, and returns the most scratch memory that the first
/// backend of `target` would ask for in one of its calls. No kernel runs.
uint64_t largest_workspace(const Context& target, const std::function<void(const Context&)>& work);

}  // namespace ferrule
#pragma GCC visibility pop
