#pragma once

#include "ops/common.hpp"

// What convolutions and the other ops with sliding windows share.
namespace ferrule::detail {

inline constexpr std::array kConvFields{
    FERRULE_FIELD(FerruleConvAttrs, stride), FERRULE_FIELD(FerruleConvAttrs, padding),
    FERRULE_FIELD(FerruleConvAttrs, dilation), FERRULE_FIELD(FerruleConvAttrs, groups)};

FerruleConvAttrs conv_attrs(std::string_view op, const ConvOptions& options);
ConvOptions options_of(const Attributes& attributes);

/// The shape of a convolution's output, for any number of spatial dimensions.
Shape convolved_shape(std::string_view op, size_t spatial, const Shape& x, const Shape& weight,
                      const ConvOptions& options);
DType float_dtype_of_all(const OpCall& call);

/// x with `value` around its leading dimensions, one for each entry; x itself if that adds nothing.
Tensor padded(const Tensor& x, const Dims& before, const Dims& after, double value);

}  // namespace ferrule::detail
