#pragma once

#include <optional>
#include <string>

#include "ferrule/language_model.hpp"

#pragma GCC visibility push(default)
namespace ferrule::language {

/// How a model is shared between a device and a backend in host memory.
struct Placement {
  std::string device_backend;
  /// Empty if the device has everything.
  std::string host_backend;
  int64_t layers = 0;
  /// The device has one run of layers.
  int64_t first_device_layer = 0;
  int64_t device_layers = 0;
  bool embedding_on_device = false;
  /// The last norm and the logits.
  bool output_on_device = false;
  /// What the device needs for its part with a full context, and what it had free.
  uint64_t device_bytes = 0;
  uint64_t free_bytes = 0;

  bool is_split() const { return !host_backend.empty(); }
};

/// Such as "20 of 30 layers on vulkan; the rest, the embedding and the output on highway".
std::string to_string(const Placement& placement);

/// What Model::load would choose now. Nothing if the context's first backend does not say how much
/// memory it has. No weight is read.
std::optional<Placement> place(const Context& context, const std::string& path,
                               const ModelOptions& options = {});
/// What it chose.
const std::optional<Placement>& placement_of(const Model& model);

}  // namespace ferrule::language
#pragma GCC visibility pop
