#include "images/resampler.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace ferrule::data {
namespace {

constexpr float kWhite = 255;

// Visits each of `to` cells that one of `from` cells overlaps, with the share of it that is
// covered.
template <class Visit>
void for_each_overlap(int64_t cell, int64_t from, int64_t to, const Visit& visit) {
  const int64_t start = cell * to;
  const int64_t end = start + to;
  for (int64_t target = start / from; target * from < end; ++target) {
    const int64_t overlap = std::min(end, (target + 1) * from) - std::max(start, target * from);
    visit(target, static_cast<float>(overlap) / static_cast<float>(from));
  }
}

bool is_transposed(int orientation) { return orientation >= 5; }

// ITU-R BT.601. Grey stays exactly as it is.
float luma(const float* pixel) {
  if (pixel[0] == pixel[1] && pixel[1] == pixel[2]) return pixel[0];
  return 0.299f * pixel[0] + 0.587f * pixel[1] + 0.114f * pixel[2];
}

}  // namespace

ImageSize oriented(ImageSize size, int orientation) {
  return is_transposed(orientation) ? ImageSize{size.width, size.height} : size;
}

Resampler::Resampler(ImageSize stored, int orientation, int bits, const PixelFormat& format)
    : stored_(stored),
      orientation_(orientation),
      size_(format.size),
      stored_size_(oriented(size_, orientation)),
      channels_(format.channels),
      is_deep_(bits > 8),
      gives_floats_(format.bits > 8),
      sums_(size_.height * size_.width * kPixelBytes),
      row_sums_(stored_size_.width * kPixelBytes) {}

void Resampler::add(int64_t row, std::span<const uint8_t> pixels, int64_t first_column,
                    int64_t step) {
  std::ranges::fill(row_sums_, 0.f);
  for (int64_t column = first_column; column < stored_.width; column += step) {
    std::array<float, kPixelBytes> pixel{};
    for (float& value : pixel) {
      value = is_deep_ ? static_cast<float>(pixels[0] << 8 | pixels[1]) / 257 : pixels[0];
      pixels = pixels.subspan(is_deep_ ? 2 : 1);
    }
    if (const float alpha = pixel.back(); alpha < kWhite && channels_ < kPixelBytes) {
      for (float& value : std::span(pixel).first(3))
        value = value * alpha / kWhite + (kWhite - alpha);
    }
    for_each_overlap(column, stored_.width, stored_size_.width, [&](int64_t target, float share) {
      for (int channel = 0; channel < kPixelBytes; ++channel) {
        row_sums_[target * kPixelBytes + channel] += share * pixel[channel];
      }
    });
  }
  for_each_overlap(row, stored_.height, stored_size_.height, [&](int64_t target, float share) {
    for (size_t index = 0; index < row_sums_.size(); ++index) {
      sums_[target * row_sums_.size() + index] += share * row_sums_[index];
    }
  });
}

bool Resampler::is_white_drawing() const {
  bool has_ink = false;
  for (size_t index = 0; index < sums_.size(); ++index) {
    const bool is_alpha = index % kPixelBytes == kPixelBytes - 1;
    if (!is_alpha && sums_[index] < kWhite - 0.5F) return false;
    has_ink = has_ink || (is_alpha && sums_[index] > 0);
  }
  return has_ink && channels_ < kPixelBytes;
}

std::vector<std::byte> Resampler::finish() const {
  const bool shows_alpha = is_white_drawing();
  const bool flips_rows =
      orientation_ == 3 || orientation_ == 4 || orientation_ == 6 || orientation_ == 7;
  const bool flips_columns = orientation_ == 2 || orientation_ == 3 || orientation_ >= 7;
  const int64_t area = size_.height * size_.width;
  std::vector<std::byte> planes(channels_ * area * (gives_floats_ ? sizeof(float) : 1));
  for (int64_t position = 0; position < area; ++position) {
    int64_t row = position / size_.width;
    int64_t column = position % size_.width;
    if (is_transposed(orientation_)) std::swap(row, column);
    if (flips_rows) row = stored_size_.height - 1 - row;
    if (flips_columns) column = stored_size_.width - 1 - column;
    const float* pixel = &sums_[(row * stored_size_.width + column) * kPixelBytes];
    for (int channel = 0; channel < channels_; ++channel) {
      const float colour = channels_ == 1 ? luma(pixel) : pixel[channel];
      const float value = std::min(shows_alpha ? pixel[kPixelBytes - 1] : colour, kWhite);
      const int64_t index = channel * area + position;
      if (gives_floats_) {
        std::memcpy(&planes[index * sizeof(float)], &value, sizeof(float));
      } else {
        planes[index] = static_cast<std::byte>(std::lround(value));
      }
    }
  }
  return planes;
}

}  // namespace ferrule::data
