#include "whisper/whisper.hpp"

#include "base/ranges.hpp"
#include "ferrule/tape.hpp"
#include "folder.hpp"

namespace ferrule::speech {

DecoderLayer::DecoderLayer(const Context& context, const TransformerSizes& sizes)
    : EncoderLayer(context, sizes),
      audio_norm_(sized("encoder_attn_layer_norm", nn::layer_norm(), sizes.features)),
      audio_(part<WhisperAttention>("encoder_attn", sizes)) {}

Tensor DecoderLayer::run(const Tensor& x, DecoderCache& cache) const {
  const Tensor attended = attend_to_itself(x, &cache.own);
  return feed_forward(attended + audio_->attend(audio_norm_(attended), cache.audio, false));
}

WhisperDecoder::WhisperDecoder(const Context& context, const TransformerSizes& sizes,
                               int64_t vocabulary_size, bool tied)
    : SizedModule("whisper_decoder", context),
      embedding_(embedding("embed_tokens", vocabulary_size, sizes.features)),
      positions_(weight("embed_positions.weight", {sizes.positions, sizes.features})),
      layers_(parts<DecoderLayer>("layers", sizes.layers, sizes)),
      norm_(sized("layer_norm", nn::layer_norm(), sizes.features)),
      output_(tied ? embedding_.parameter("weight")
                   : weight("proj_out.weight", {vocabulary_size, sizes.features})) {}

std::vector<DecoderCache> WhisperDecoder::attend_to(const Tensor& encoded) const {
  return map_to_vector(layers_,
                       [&](const DecoderLayer* layer) { return layer->attend_to(encoded); });
}

Tensor WhisperDecoder::feed(const std::vector<Token>& tokens,
                            std::vector<DecoderCache>& caches) const {
  const int64_t start = caches.front().own.size();
  const int64_t count = std::ssize(tokens);
  Tensor x = embedding_(context().from_data({1, count}, tokens)) +
             cast(slice(positions_, 0, start, start + count), DType::f32);
  for (size_t index = 0; index < layers_.size(); ++index) x = layers_[index]->run(x, caches[index]);
  return linear(norm_(x.slice(1, count - 1, count)), output_).reshape({-1});
}

Whisper::Whisper(const Context& context, const Config& config, bool tied)
    : SizedModule("whisper", context),
      encoder_(part<Encoder>("encoder",
                             read_sizes(config, {.features = {"d_model", 384},
                                                 .heads = {"encoder_attention_heads", 6},
                                                 .feed_forward = {"encoder_ffn_dim", 1536},
                                                 .layers = {"encoder_layers", 4},
                                                 .positions = {"max_source_positions", 1500}}),
                             config.whole("num_mel_bins", 1, 512, 80))),
      decoder_(
          part<WhisperDecoder>("decoder",
                               read_sizes(config, {.features = {"d_model", 384},
                                                   .heads = {"decoder_attention_heads", 6},
                                                   .feed_forward = {"decoder_ffn_dim", 1536},
                                                   .layers = {"decoder_layers", 4},
                                                   .positions = {"max_target_positions", 448}}),
                               config.size("vocab_size", 51865), tied)) {}

nn::Layer load_whisper(const Context& context, const std::string& folder) {
  const Tape::Pause pause;
  const Config config = read_settings(folder);
  if (config.has("quantization_config")) {
    config.refuse_setting("quantization_config", "is not supported; use unquantized weights");
  }
  config.expect("scale_embedding", false);
  check_preprocessor(folder);
  const std::vector<TensorFile> files = open_weight_folder(context, folder);
  const bool tied = find_entry(files, "proj_out.weight") == nullptr;
  nn::Layer network = nn::make<Whisper>(context, config, tied);
  map_weights(folder, network, files,
              {{"model.*", "*"}, {"proj_out.weight", "decoder.proj_out.weight"}}, {});
  return network;
}

}  // namespace ferrule::speech
