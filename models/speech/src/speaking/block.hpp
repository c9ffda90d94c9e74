#pragma once

#include <functional>
#include <optional>

#include "layers.hpp"

namespace ferrule::speech {

struct BlockSizes {
  int64_t features = 0;
  int64_t feed_forward = 0;
  int64_t heads = 0;
  int64_t key_heads = 0;
  int64_t head_size = 0;
  double norm_eps = 0;
  /// The codec's blocks also normalize whole queries and keys, and scale what they add.
  std::optional<double> codec_norm_eps;
};

/// From a section of params.json.
BlockSizes read_block_sizes(const Config& config, const BlockSizes& defaults);

/// A layer of each of Voxtral TTS's three transformers, which differ in how they attend.
class Block final : public SizedModule {
 public:
  using Attend = std::function<Tensor(const Tensor& queries, const KeyValues& own)>;

  Block(const Context& context, const BlockSizes& sizes);

  Tensor run(const Tensor& x, const Attend& attend) const;

 private:
  nn::Layer codec_norm(const std::string& name, int64_t size);

  BlockSizes sizes_;
  nn::Layer attention_norm_, query_, key_, value_, query_norm_, key_norm_, output_;
  nn::Layer feed_forward_norm_, gate_, up_, down_;
  Parameter attention_scale_, feed_forward_scale_;
};

/// The codes of 80 ms: one semantic, and then the acoustic ones. Each counts from 0.
using Frame = std::vector<int32_t>;

struct Codebooks {
  /// In the model's tables, each codebook starts with codes for no audio and for its end.
  static constexpr int32_t kSpecialCodes = 2;

  int64_t semantic_size = 0;
  int64_t acoustic_count = 0;
  /// Each acoustic code is one of this many levels from -1 to 1.
  int64_t acoustic_size = 0;
};

}  // namespace ferrule::speech
