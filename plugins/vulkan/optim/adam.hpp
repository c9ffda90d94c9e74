#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/encoder.hpp"

namespace vulkan {

/// As in optim/adam.glsl.
struct Adam {
  /// Takes the step count's address for the next dispatch.
  Adam(Encoder& encoder, const FerruleTensor& count) : step_count(encoder.read(count)) {
    const auto& attrs = encoder.attrs<FerruleAdamAttrs>();
    const auto logarithm = [](double beta) { return std::max(std::log(beta), -1000.0); };
    learning_rate = static_cast<float>(attrs.learning_rate);
    eps = static_cast<float>(attrs.eps);
    if (attrs.decoupled != 0) {
      shrink = static_cast<float>(1 - attrs.learning_rate * attrs.weight_decay);
    } else {
      weight_decay = static_cast<float>(attrs.weight_decay);
    }
    betas = {static_cast<float>(attrs.beta1), static_cast<float>(attrs.beta2)};
    gains = {static_cast<float>(1 - attrs.beta1), static_cast<float>(1 - attrs.beta2)};
    logarithms = {static_cast<float>(logarithm(attrs.beta1)),
                  static_cast<float>(logarithm(attrs.beta2))};
    decoupled = attrs.decoupled != 0 ? 1 : 0;
  }

  Address step_count;
  std::array<float, 2> betas{};
  std::array<float, 2> gains{};
  std::array<float, 2> logarithms{};
  float learning_rate = 0;
  float eps = 0;
  float shrink = 1;
  float weight_decay = 0;
  uint32_t decoupled = 0;
};

}  // namespace vulkan
