#pragma once

#include "sample.hpp"

namespace ferrule::conformance::runner {

/// A sample in the ABI's terms, without buffers.
struct Descriptors {
  Descriptors(const Sample& sample, uint32_t memory);
  Descriptors(const Descriptors&) = delete;
  Descriptors& operator=(const Descriptors&) = delete;

  std::vector<FerruleTensor> inputs;
  std::vector<FerruleTensor> outputs;
  detail::Attributes attrs;
  std::array<char, 512> reason{};
  FerruleError error{reason.data(), reason.size() - 1};
  FerruleCall call{};
};

struct OutputLayout {
  detail::TensorSpec spec;
  Dims strides;
  /// The input that it overwrites.
  std::optional<size_t> input;
};

std::vector<OutputLayout> outputs_of(const Sample& sample);
/// From a host tensor's first block to the end of its last, with any gaps.
std::span<const std::byte> spanned_bytes_of(const Tensor& tensor);

}  // namespace ferrule::conformance::runner
