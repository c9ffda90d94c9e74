#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ferrule/error.hpp"

#pragma GCC visibility push(default)
namespace ferrule::speech {

/// The mean of a sound's channels, at the rate that the models listen at. All but its first minute
/// is in a scratch file, so memory does not grow with its length. It is a cheap handle.
class Recording {
 public:
  static constexpr int64_t kRate = 16'000;

  /// Decodes a WAV, FLAC, Ogg or MP3 file or pipe to its end; "-" is standard input. One that is
  /// empty, cut off, damaged or not audio is an InputError.
  static Recording open(const std::string& path);
  /// From the samples of one channel, with full scale at 1.
  Recording(std::span<const float> samples, int64_t rate);

  /// For messages.
  const std::string& name() const;
  /// In samples, and never 0.
  int64_t size() const;
  double seconds() const { return static_cast<double>(size()) / kRate; }
  /// Fewer than `count` if the recording ends first.
  std::vector<float> read(int64_t start, int64_t count) const;

 private:
  struct State;
  explicit Recording(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// A sound file of one channel, which appears whole or not at all.
class AudioWriter {
 public:
  /// The path ends in .wav, .flac, .ogg or .mp3. Samples are clipped at full scale, but a WAV file
  /// with `floats` holds them as they are, and not in 16 bits.
  AudioWriter(const std::string& path, int64_t rate, bool floats = false);
  ~AudioWriter();
  AudioWriter(const AudioWriter&) = delete;
  AudioWriter& operator=(const AudioWriter&) = delete;

  void write(std::span<const float> samples);
  /// Without this, an earlier file is untouched.
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether a file starts as a recording does.
bool is_audio_file(const std::string& path);

}  // namespace ferrule::speech
#pragma GCC visibility pop
