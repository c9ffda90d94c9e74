#pragma once

#include "speaking/block.hpp"

namespace ferrule::speech {

/// Turns a hidden state [1, hidden size] of the decoder into the codes of a frame.
class AcousticTransformer final : public SizedModule {
 public:
  /// The table of semantic logits is padded to `semantic_rows`.
  AcousticTransformer(const Context& context, const Config& config, const BlockSizes& decoder,
                      const Codebooks& codebooks, int64_t semantic_rows);

  /// [1 + semantic size]: for the end of the speech, and then for each code.
  Tensor semantic_logits(const Tensor& hidden) const;
  /// Flow matching: moves standard normal noise [1, acoustic count] to the codes' levels, from 0 to
  /// the last and not yet rounded.
  Tensor integrate(const Tensor& hidden, const Tensor& noise) const;

 private:
  Tensor time_embeddings() const;

  BlockSizes sizes_;
  Codebooks codebooks_;
  int64_t steps_;
  double noise_scale_;
  nn::Layer from_codes_, from_time_, from_hidden_;
  std::vector<const Block*> layers_;
  nn::Layer norm_, to_velocity_, to_semantic_;
};

}  // namespace ferrule::speech
