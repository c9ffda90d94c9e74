#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ferrule::data {

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;
};

/// Red, green, blue and alpha.
inline constexpr int kPixelBytes = 4;

/// Resizes an image whose rows arrive in any order, and holds only the result. Each new pixel is
/// the mean of the area that it covers.
class Resampler {
 public:
  /// `size` is upright, and `stored` is as the rows arrive. `orientation` is EXIF's, from 1 to 8.
  /// With 1 or 3 channels, what is transparent shows white.
  Resampler(ImageSize stored, int orientation, ImageSize size, int channels);

  /// The pixels of a row at `first_column`, `first_column + step` and so on.
  void add(int64_t row, std::span<const uint8_t> pixels, int64_t first_column = 0,
           int64_t step = 1);
  /// u8 [channels, height, width]
  std::vector<std::byte> finish() const;

 private:
  ImageSize stored_;
  int orientation_;
  ImageSize size_;
  ImageSize stored_size_;
  int channels_;
  std::vector<float> sums_;
  std::vector<float> row_sums_;
};

/// From stored to upright, or back.
ImageSize oriented(ImageSize size, int orientation);

}  // namespace ferrule::data
