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
  /// 8 or 16 for each channel.
  virtual int bits() const = 0;
  /// Never holds the whole image. Call it once.
  virtual std::vector<std::byte> decode(const PixelFormat& format) = 0;
};

std::unique_ptr<Decoder> png_decoder(std::FILE* file);
std::unique_ptr<Decoder> jpeg_decoder(std::FILE* file, const std::string& scratch_folder);

}  // namespace ferrule::data
