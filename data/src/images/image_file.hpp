#pragma once

#include <string>
#include <string_view>

#include "images/resampler.hpp"

namespace ferrule::data {

/// Whether a file that starts with these bytes is PNG or JPEG.
bool starts_like_image(std::string_view head);

/// Upright, from the header alone. Any fault is an InputError that names the file.
ImageSize image_size(const std::string& path);
/// Upright and resized, as u8 [channels, height, width], for 1, 3 or 4 channels.
std::vector<std::byte> read_image(const std::string& path, ImageSize size, int channels,
                                  const std::string& scratch_folder);

}  // namespace ferrule::data
