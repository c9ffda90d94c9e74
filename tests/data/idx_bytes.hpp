#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ferrule::test {

/// An IDX file: the header for this element type and shape, followed by `data` as it is.
inline std::string idx_bytes(char type, const std::vector<uint32_t>& shape,
                             const std::string& data) {
  std::string bytes{0, 0, type, static_cast<char>(shape.size())};
  for (const uint32_t extent : shape) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(extent >> shift);
  }
  return bytes + data;
}

/// 4 x 4 images of noise in four classes, where the label's row is brighter than the rest.
struct Stripes {
  std::string images;
  std::string labels;

  Stripes(uint32_t count, uint32_t seed) {
    for (uint32_t sample = 0; sample < count; ++sample) {
      labels += static_cast<char>(sample % 4);
      for (uint32_t pixel = 0; pixel < 16; ++pixel) {
        seed = seed * 1664525 + 1013904223;
        images += static_cast<char>((seed >> 25) + (pixel / 4 == sample % 4 ? 120 : 0));
      }
    }
  }
};

}  // namespace ferrule::test
