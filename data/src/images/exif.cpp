#include "images/exif.hpp"

#include <algorithm>
#include <array>

namespace ferrule::data {

int tiff_orientation(std::span<const uint8_t> tiff) {
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  const auto number = [&](uint64_t offset, size_t bytes) {
    uint32_t value = 0;
    for (size_t index = 0; index < bytes && offset + bytes <= tiff.size(); ++index) {
      value = value << 8 | tiff[offset + (tiff[0] == 'M' ? index : bytes - 1 - index)];
    }
    return value;
  };
  const uint64_t directory = number(4, 4);
  for (uint32_t index = 0; index < number(directory, 2); ++index) {
    const uint64_t entry = directory + 2 + index * kEntryBytes;
    const uint32_t value = number(entry + 8, 2);
    if (number(entry, 2) == kOrientationTag && value >= 1 && value <= 8) {
      return static_cast<int>(value);
    }
  }
  return 1;
}

std::optional<int> exif_orientation(std::span<const uint8_t> marker) {
  constexpr std::array<uint8_t, 6> kSignature{'E', 'x', 'i', 'f', 0, 0};
  if (marker.size() <= kSignature.size() ||
      !std::ranges::equal(marker.first(kSignature.size()), kSignature)) {
    return std::nullopt;
  }
  return tiff_orientation(marker.subspan(kSignature.size()));
}

}  // namespace ferrule::data
