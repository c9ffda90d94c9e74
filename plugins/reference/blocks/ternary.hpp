// The block types of 256 elements that are each -1, 0 or 1 times a scale.
#pragma once

#include "fields.hpp"

namespace reference {

/// kDigits digits of base 3 in each of kBytes bytes. A byte over 256 is a fraction, and these are
/// its digits after the point. The first digits of all the bytes come first, then the second ones.
template <int kBytes, int kDigits>
struct Trits {
  std::array<uint8_t, kBytes> bytes;

  void decode(float step, float* values) const {
    for (int i = 0; i < kBytes; ++i) {
      int fraction = bytes[i];
      for (int digit = 0; digit < kDigits; ++digit) {
        values[digit * kBytes + i] = times(step, fraction * 3 / 256 - 1);
        fraction = fraction * 3 % 256;
      }
    }
  }
};

struct BlockTq10 {
  Trits<32, 5> first;
  Trits<16, 5> second;
  Trits<4, 4> last;
  Half scale;

  void decode(float* values) const {
    first.decode(scale.value(), values);
    second.decode(scale.value(), values + 160);
    last.decode(scale.value(), values + 240);
  }
};

struct BlockTq20 {
  Packed<256, 2, 32> quants;
  Half scale;

  void decode(float* values) const {
    const float step = scale.value();
    for (int i = 0; i < 256; ++i) values[i] = times(step, quants[i] - 1);
  }
};

}  // namespace reference
