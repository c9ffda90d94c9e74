#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "images/resampler.hpp"

namespace ferrule::data {

/// One image whose header has been read. A fault is an InputError with just the cause.
class Decoder {
 public:
  Decoder() = default;
  virtual ~Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// Upright.
  virtual ImageSize size() const = 0;
  /// Gives u8 [channels, height, width] for 1, 3 or 4 channels, without ever holding the whole
  /// image. Call it once.
  virtual std::vector<std::byte> decode(ImageSize size, int channels) = 0;
};

std::unique_ptr<Decoder> png_decoder(std::FILE* file);
std::unique_ptr<Decoder> jpeg_decoder(std::FILE* file, const std::string& scratch_folder);

}  // namespace ferrule::data
