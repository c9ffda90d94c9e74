#include "listening/log_mel.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ferrule/context.hpp"

namespace ferrule::speech {
namespace {

constexpr int64_t kFrequencies = LogMel::kFrame / 2 + 1;

std::vector<float> fourier_rows() {
  constexpr double kStep = 2 * std::numbers::pi / LogMel::kFrame;
  std::vector<double> cosines(LogMel::kFrame);
  for (int64_t index = 0; index < LogMel::kFrame; ++index) {
    cosines[index] = std::cos(kStep * static_cast<double>(index));
  }
  std::vector<float> rows;
  for (int64_t frequency = 0; frequency < kFrequencies; ++frequency) {
    for (const int64_t phase : {int64_t{0}, LogMel::kFrame / 4}) {
      for (int64_t index = 0; index < LogMel::kFrame; ++index) {
        const double hann = (1 - cosines[index]) / 2;
        rows.push_back(
            static_cast<float>(hann * cosines[(frequency * index + phase) % LogMel::kFrame]));
      }
    }
  }
  return rows;
}

/// Triangles of equal area on Slaney's scale, which is linear up to 15 mels at 1 kHz, and then
/// rises by 27 mels for each factor of 6.4.
std::vector<float> filter_rows(int64_t bins) {
  const double highest = 15 + 27 * std::log(Recording::kRate / 2000.0) / std::log(6.4);
  const auto corner = [&](int64_t index) {
    const double mel = highest * static_cast<double>(index) / static_cast<double>(bins + 1);
    return mel < 15 ? 1000 * mel / 15 : 1000 * std::pow(6.4, (mel - 15) / 27);
  };
  std::vector<float> rows;
  for (int64_t bin = 0; bin < bins; ++bin) {
    const double low = corner(bin);
    const double peak = corner(bin + 1);
    const double high = corner(bin + 2);
    for (int64_t frequency = 0; frequency < kFrequencies; ++frequency) {
      const double hertz = static_cast<double>(frequency) * Recording::kRate / LogMel::kFrame;
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      rows.insert(rows.end(), 2, static_cast<float>(std::max(height, 0.0) * 2 / (high - low)));
    }
  }
  return rows;
}

}  // namespace

LogMel::LogMel(const Context& context, int64_t bins, int64_t chunk_frames)
    : chunk_frames_(chunk_frames),
      fourier_(context.from_data({2 * kFrequencies, kFrame}, fourier_rows())),
      filters_(context.from_data({bins, 2 * kFrequencies}, filter_rows(bins))) {}

Tensor LogMel::operator()(const Excerpt& excerpt, int64_t chunk) const {
  const int64_t first = chunk * chunk_samples() - kFrame / 2;
  const int64_t last_padded = count_chunks(excerpt.size) * chunk_samples() - 1;
  const int64_t read_from = std::max<int64_t>(first, 0);
  const std::vector<float> heard = excerpt.recording.read(
      excerpt.start + read_from, std::min(samples_of_frames(), excerpt.size - read_from));
  std::vector<float> samples(samples_of_frames());
  for (int64_t index = 0; index < std::ssize(samples); ++index) {
    // The padded excerpt is mirrored at both ends.
    const int64_t place = last_padded - std::abs(last_padded - std::abs(first + index)) - read_from;
    if (place < std::ssize(heard)) samples[index] = heard[place];
  }
  return of_samples(fourier_.context().from_data({std::ssize(samples)}, samples));
}

Tensor LogMel::of_samples(const Tensor& samples) const {
  const Tensor spectrum = linear(unfold(samples, 0, kFrame, kHop), fourier_);
  return log10(maximum(linear(spectrum * spectrum, filters_), 1e-10));
}

Tensor LogMel::features(const Tensor& log_mel, const Tensor& loudest) {
  return (maximum(log_mel, loudest - 8.0) + 4.0) / 4.0;
}

}  // namespace ferrule::speech
