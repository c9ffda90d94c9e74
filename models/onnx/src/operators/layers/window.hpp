#pragma once

#include "operators/common.hpp"

namespace ferrule::onnx {

/// The attributes that convolutions and pools share, with an entry for each spatial dimension.
struct Window {
  /// With the explicit pads.
  Window(const Call& call, const Shape& extents);
  /// Applies auto_pad for an input [batch, channels, ...], which the kernel must fit.
  static Window over(const Call& call, const Shape& input, const Shape& extents);

  int rank() const { return kernel.rank(); }
  /// The distance from the first tap to just past the last.
  int64_t span(int64_t dim) const { return (kernel[dim] - 1) * dilations[dim] + 1; }

  Dims kernel;
  Dims strides;
  Dims dilations;
  Dims before;
  Dims after;
};

inline constexpr std::string_view kConvAttributes =
    "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape pads strides";

/// Those attributes, applied to these operands.
Tensor convolve(const Call& call, Tensor x, const Tensor& weight, const Tensor& bias);

}  // namespace ferrule::onnx
