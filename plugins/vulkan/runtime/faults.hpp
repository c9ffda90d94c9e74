// The host's side of glsl/faults.glsl.
#pragma once

#include "memory/block.hpp"

namespace vulkan {

class Faults {
 public:
  explicit Faults(const Device& device);

  const Block& block() const { return block_; }
  /// Throws the first fault since the last call, if there is one. The device must be idle.
  void report() const;

 private:
  Block block_;
};

}  // namespace vulkan
