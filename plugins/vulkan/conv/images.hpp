// The host's side of images.glsl.
#pragma once

#include <algorithm>
#include <bit>

#include "common/tensors.hpp"

namespace vulkan {

/// (height, width)
using Size = std::array<uint32_t, 2>;

inline Size size_of(const int64_t* pair) {
  return {static_cast<uint32_t>(pair[0]), static_cast<uint32_t>(pair[1])};
}

inline Size image_size(const FerruleTensor& tensor) {
  return size_of(tensor.shape + tensor.rank - 2);
}

inline uint32_t element_stride(const FerruleTensor& tensor, int dim) {
  return stride(tensor, dim) / ferrule_block_bytes(tensor.dtype);
}

struct Images {
  Address data = 0;
  std::array<uint32_t, 4> strides{};
};

/// The last four dimensions, of those that the tensor has.
inline Images images_of(const FerruleTensor& tensor, Address address) {
  Images images{address};
  for (int dim = std::max(tensor.rank - 4, 0); dim < tensor.rank; ++dim) {
    images.strides[dim + 4 - tensor.rank] = element_stride(tensor, dim);
  }
  return images;
}

/// Whether the call's operands are floats whose offsets fit 32 bits, and whose indices fit 31.
inline bool fits_images(const Encoder& encoder) {
  const auto fits = [](const FerruleTensor& tensor) {
    const int64_t count = ferrule_element_count(&tensor);
    int64_t last = 0;
    for (int dim = 0; count > 0 && dim < tensor.rank; ++dim) {
      last += (tensor.shape[dim] - 1) * tensor.strides[dim];
    }
    return is_float(tensor.dtype) && count <= INT32_MAX && last <= UINT32_MAX;
  };
  return std::ranges::all_of(encoder.inputs(), fits) && fits(encoder.output());
}

/// Granlund and Montgomery's division by an invariant integer. That of an empty extent is unused.
struct Divisor {
  explicit Divisor(uint32_t divisor)
      : value(std::max(divisor, 1U)), shift(std::bit_width(value - 1)) {
    multiplier = (((uint64_t{1} << shift) - value) << 32) / value + 1;
  }

  uint32_t value;
  uint32_t multiplier;
  uint32_t shift;
};

struct Digits {
  explicit Digits(Size size) : height(size[0]), width(size[1]) {}

  Divisor height;
  Divisor width;
};

}  // namespace vulkan
