#pragma once

#include "ferrule/audio.hpp"
#include "ferrule/ops.hpp"

namespace ferrule::speech {

/// A stretch of a recording, in samples. It is heard as if nothing came before or after it.
struct Excerpt {
  const Recording& recording;
  int64_t start;
  int64_t size;
};

/// Whisper's spectrogram, of an excerpt that is padded with silence to whole chunks.
class LogMel {
 public:
  /// The samples of a frame, and those from one frame to the next.
  static constexpr int64_t kFrame = 400;
  static constexpr int64_t kHop = 160;

  LogMel(const Context& context, int64_t bins, int64_t chunk_frames);

  int64_t chunk_samples() const { return chunk_frames_ * kHop; }
  int64_t count_chunks(int64_t samples) const { return (samples - 1) / chunk_samples() + 1; }

  /// log10 of the power, f32 [frames, bins].
  Tensor operator()(const Excerpt& excerpt, int64_t chunk = 0) const;
  /// The same from the samples of a chunk's frames, which start half a frame before it.
  Tensor of_samples(const Tensor& samples) const;
  int64_t samples_of_frames() const { return chunk_samples() - kHop + kFrame; }

  /// What the encoder takes: the 80 dB below the loudest value of all chunks, scaled.
  static Tensor features(const Tensor& log_mel, const Tensor& loudest);

 private:
  int64_t chunk_frames_;
  /// The windowed cosines and sines of each frequency.
  Tensor fourier_;
  /// Each weight stands twice, so that it also adds the two squares.
  Tensor filters_;
};

}  // namespace ferrule::speech
