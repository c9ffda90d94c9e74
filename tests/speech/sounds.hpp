#pragma once

#include <sndfile.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>
#include <random>
#include <string>
#include <vector>

namespace ferrule::test {

using Samples = std::vector<float>;

inline Samples tone(double hertz, double seconds, int rate = 16'000, double level = 0.5) {
  Samples samples(std::lround(seconds * rate));
  for (size_t index = 0; index < samples.size(); ++index) {
    samples[index] = static_cast<float>(
        level * std::sin(2 * std::numbers::pi * hertz * static_cast<double>(index) / rate));
  }
  return samples;
}

inline Samples hiss(double seconds, float level) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-level, level);
  Samples samples(std::lround(seconds * 16'000));
  for (float& sample : samples) sample = uniform(random);
  return samples;
}

inline Samples joined(const std::vector<Samples>& parts) {
  Samples all;
  for (const Samples& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// With two channels, one is louder and one fainter than the samples, which are their mean.
inline std::string write_sound(const std::string& path, const Samples& samples, int rate = 16'000,
                               int format = SF_FORMAT_WAV | SF_FORMAT_PCM_16, int channels = 1) {
  SF_INFO info{.samplerate = rate, .channels = channels, .format = format};
  SNDFILE* file = sf_open(path.c_str(), SFM_WRITE, &info);
  BOOST_REQUIRE_MESSAGE(file != nullptr, sf_strerror(nullptr));
  Samples frames;
  for (const float sample : samples) {
    for (int channel = 0; channel < channels; ++channel) {
      frames.push_back(sample * static_cast<float>(2 * channel + 1) / static_cast<float>(channels));
    }
  }
  sf_write_float(file, frames.data(), std::ssize(frames));
  sf_close(file);
  return path;
}

}  // namespace ferrule::test
