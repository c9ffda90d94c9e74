#include "speaking/acoustic.hpp"

#include <cmath>

namespace ferrule::speech {
namespace {

/// Classifier-free guidance: how far the velocity lies from the one without the hidden state, as a
/// multiple of the way to the one with it. params.json does not state it.
constexpr double kGuidance = 1.2;

}  // namespace

AcousticTransformer::AcousticTransformer(const Context& context, const Config& config,
                                         const BlockSizes& decoder, const Codebooks& codebooks,
                                         int64_t semantic_rows)
    : SizedModule("acoustic_transformer", context),
      sizes_(read_block_sizes(config, {3072, 9216, 32, 8, 128, decoder.norm_eps})),
      codebooks_(codebooks),
      steps_(config.whole("n_decoding_steps", 1, 256, 7)),
      noise_scale_(config.number("sigma_max", 0, 1e6, 1)),
      from_codes_(dense("input_projection", codebooks.acoustic_count, sizes_.features)),
      from_time_(dense("time_projection", sizes_.features, sizes_.features)),
      from_hidden_(dense("llm_projection", decoder.features, sizes_.features)),
      layers_(parts<Block>("layers", config.layers("n_layers", 3), sizes_)),
      norm_(sized("norm", nn::rms_norm({.eps = sizes_.norm_eps}), sizes_.features)),
      to_velocity_(dense("acoustic_codebook_output", sizes_.features, codebooks.acoustic_count)),
      to_semantic_(dense("semantic_codebook_output", decoder.features, semantic_rows)) {
  if (sizes_.features % 2 != 0) config.refuse_setting("dim", "must be even");
}

Tensor AcousticTransformer::semantic_logits(const Tensor& hidden) const {
  return to_semantic_(hidden).reshape({-1}).slice(
      0, Codebooks::kSpecialCodes - 1, Codebooks::kSpecialCodes + codebooks_.semantic_size);
}

Tensor AcousticTransformer::time_embeddings() const {
  const int64_t half = sizes_.features / 2;
  const Tensor times = consecutive(context(), 0, steps_).cast(DType::f32) / steps_;
  const Tensor frequencies = exp(consecutive(context(), 0, half).cast(DType::f32) *
                                 (-std::log(10000.0) / static_cast<double>(half)));
  const Tensor angles = unsqueeze(times, 1) * frequencies;
  return from_time_(concat({cos(angles), sin(angles)}, 1));
}

Tensor AcousticTransformer::integrate(const Tensor& hidden, const Tensor& noise) const {
  // A batch of two, with the hidden state and without it. Each has three tokens.
  const Shape token{2, 1, sizes_.features};
  const Tensor projected = from_hidden_(hidden);
  const Tensor conditions = concat({projected, projected * 0.0}).reshape(token);
  const Tensor times = time_embeddings();
  Tensor levels = noise * noise_scale_;
  for (int64_t step = 0; step < steps_; ++step) {
    Tensor x = concat({broadcast(from_codes_(levels), token),
                       broadcast(times.slice(0, step, step + 1), token), conditions},
                      1);
    for (const Block* layer : layers_) {
      x = layer->run(x, [](const Tensor& queries, const KeyValues& own) {
        return attention(queries, own.keys, own.values);
      });
    }
    const std::vector<Tensor> velocity =
        split(to_velocity_(norm_(squeeze(x.slice(1, 0, 1), 1))), 1);
    levels = levels + (kGuidance * velocity[0] + (1 - kGuidance) * velocity[1]) / steps_;
  }
  return (clamp(levels, -1, 1) + 1.0) * (static_cast<double>(codebooks_.acoustic_size - 1) / 2);
}

}  // namespace ferrule::speech
