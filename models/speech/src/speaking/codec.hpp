#pragma once

#include "speaking/block.hpp"

namespace ferrule::speech {

/// The decoder of Voxtral's codec. Each stage is a causal convolution, which may raise the rate,
/// and some layers that attend to the last few positions.
class Codec final : public SizedModule {
 public:
  /// Frames that are decoded together. It bounds the memory of activations.
  static constexpr int64_t kBatchFrames = 64;

  Codec(const Context& context, const Config& config, const Codebooks& codebooks);

  int64_t frame_samples() const { return frame_samples_; }
  /// How many of the frames before it a frame's samples depend on.
  int64_t context_frames() const { return context_frames_; }
  /// f32 [frames * frame samples].
  Tensor decode(const std::vector<Frame>& frames) const;

 private:
  /// A weight as a direction and a length for each of its first dimension.
  struct NormedWeight {
    Parameter length;
    Parameter direction;

    Tensor value() const;
  };
  struct Stage {
    NormedWeight weight;
    int64_t stride;
    /// How many earlier positions each one attends to.
    int64_t window;
    std::vector<const Block*> layers;
  };

  NormedWeight normed_weight(const std::string& name, const Shape& shape);
  Tensor dequantize(const std::vector<Frame>& frames) const;
  Tensor attention_bias(int64_t length, int64_t window) const;
  Tensor run(const Stage& stage, const Tensor& input) const;

  BlockSizes sizes_;
  Codebooks codebooks_;
  Parameter centroid_sums_;
  Parameter centroid_counts_;
  std::vector<Stage> stages_;
  NormedWeight output_;
  int64_t frame_samples_ = 0;
  int64_t context_frames_ = 0;
};

}  // namespace ferrule::speech
