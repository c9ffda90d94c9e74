#pragma once

#include <string>
#include <string_view>

#include "images/resampler.hpp"

namespace ferrule::data {

/// Whether a file that starts with these bytes is PNG or JPEG.
bool starts_like_image(std::string_view head);

/// Upright, from the header alone. Any fault is an InputError that names the file.
ImageSize image_size(const std::string& path);

struct Image {
  std::vector<std::byte> pixels;
  /// Those that the file has for each channel: 8 or 16.
  int stored_bits = 8;
};
Image read_image(const std::string& path, const PixelFormat& format,
                 const std::string& scratch_folder);

}  // namespace ferrule::data
