#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace ferrule::data {

/// The orientation tag of a TIFF structure's first directory, or 1 for upright if it has none.
int tiff_orientation(std::span<const uint8_t> tiff);
/// That of a structure behind EXIF's signature. Nothing for a marker of another kind, such as XMP.
std::optional<int> exif_orientation(std::span<const uint8_t> marker);

}  // namespace ferrule::data
