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

/// What an image becomes: [channels, height, width], upright, with values from 0 to 255.
struct PixelFormat {
  ImageSize size;
  /// 1, 3 or 4. Without the fourth, what is transparent shows white.
  int channels = 1;
  /// 8 gives u8, and 16 gives f32.
  int bits = 8;
};

/// Resizes an image whose rows arrive in any order, and holds only the result. Each new pixel is
/// the mean of the area that it covers.
class Resampler {
 public:
  /// `stored` is as the rows arrive, with 8 or 16 `bits` for each channel, the high byte first.
  /// `orientation` is EXIF's, from 1 to 8.
  Resampler(ImageSize stored, int orientation, int bits, const PixelFormat& format);

  /// The pixels of a row at `first_column`, `first_column + step` and so on.
  void add(int64_t row, std::span<const uint8_t> pixels, int64_t first_column = 0,
           int64_t step = 1);
  std::vector<std::byte> finish() const;

 private:
  /// Such an image would vanish on white, so it is shown on black.
  bool is_white_drawing() const;

  ImageSize stored_;
  int orientation_;
  ImageSize size_;
  ImageSize stored_size_;
  int channels_;
  bool is_deep_;
  bool gives_floats_;
  std::vector<float> sums_;
  std::vector<float> row_sums_;
};

/// From stored to upright, or back.
ImageSize oriented(ImageSize size, int orientation);

}  // namespace ferrule::data
