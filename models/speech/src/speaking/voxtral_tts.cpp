#include "speaking/voxtral_tts.hpp"

#include <cmath>
#include <filesystem>

#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "ferrule/tape.hpp"
#include "folder.hpp"

namespace ferrule::speech {
namespace {

constexpr const char* kCodeTable = "mm_audio_embeddings.audio_codebook_embeddings.embeddings";
constexpr const char* kSemanticTable = "acoustic_transformer.semantic_codebook_output";

Config audio_model(const Config& config) {
  return config.section("multimodal").section("audio_model_args");
}

Codebooks read_codebooks(const Config& audio) {
  audio.expect("input_embedding_concat_type", "sum");
  audio.section("audio_encoding_args").expect("codebook_pattern", "parallel");
  return {.semantic_size = audio.size("semantic_codebook_size", 8192),
          .acoustic_count = audio.whole("n_acoustic_codebook", 1, 1024, 36),
          .acoustic_size = audio.whole("acoustic_codebook_size", 2, 1 << 16, 21)};
}

/// Where a codebook starts in the table of all codes. The semantic one is number 0.
int64_t first_row(const Codebooks& codebooks, int64_t number) {
  if (number == 0) return 0;
  return number * Codebooks::kSpecialCodes + codebooks.semantic_size +
         (number - 1) * codebooks.acoustic_size;
}

int64_t padded_rows(const std::vector<TensorFile>& files, const std::string& table, int64_t least) {
  const TensorFile::Entry* entry = find_entry(files, table + ".weight");
  return entry != nullptr && entry->shape.rank() == 2 ? std::max(entry->shape[0], least) : least;
}

Tensor rope_frequencies(const Context& context, const Config& config, int64_t head_size) {
  if (head_size % 2 != 0) config.refuse_setting("head_dim", "must be even");
  for (const char* key : {"sliding_window", "yarn", "llama_4_scaling", "moe", "quantization"}) {
    if (config.has(key)) config.refuse_setting(key, "is not supported");
  }
  config.expect("causal", true);
  const double base = config.number("rope_theta", 1, 1e30, 1e6);
  std::vector<float> frequencies;
  for (int64_t index = 0; index < head_size; index += 2) {
    frequencies.push_back(static_cast<float>(
        std::pow(base, -static_cast<double>(index) / static_cast<double>(head_size))));
  }
  return context.from_data({head_size / 2}, frequencies);
}

}  // namespace

VoxtralTts::VoxtralTts(const Context& context, const Config& config,
                       const std::vector<TensorFile>& files)
    : SizedModule("voxtral_tts", context),
      sizes_(read_block_sizes(config, {3072, 9216, 32, 8, 128, 1e-5})),
      codebooks_(read_codebooks(audio_model(config))),
      vocabulary_size_(config.size("vocab_size", 131072)),
      max_context_length_(config.whole("max_position_embeddings", 1, 1 << 24, 128000)),
      sample_rate_(audio_model(config).section("audio_encoding_args").size("sampling_rate", 24000)),
      frequencies_(rope_frequencies(context, config, sizes_.head_size)),
      tokens_(embedding("tok_embeddings", vocabulary_size_, sizes_.features)),
      codes_(embedding(
          kCodeTable,
          padded_rows(files, kCodeTable, first_row(codebooks_, 1 + codebooks_.acoustic_count)),
          sizes_.features)),
      layers_(parts<Block>("layers", config.layers("n_layers", 26), sizes_)),
      norm_(sized("norm", nn::rms_norm({.eps = sizes_.norm_eps}), sizes_.features)),
      acoustic_(part<AcousticTransformer>(
          "acoustic_transformer", audio_model(config).section("acoustic_transformer_args"), sizes_,
          codebooks_, padded_rows(files, kSemanticTable, first_row(codebooks_, 1)))),
      codec_(part<Codec>("audio_tokenizer",
                         config.section("multimodal").section("audio_tokenizer_args"),
                         codebooks_)) {}

Tensor VoxtralTts::embed_tokens(const std::vector<Token>& tokens) const {
  return tokens_(context().from_data({std::ssize(tokens)}, tokens));
}

Tensor VoxtralTts::embed_frame(const Frame& frame) const {
  std::vector<int32_t> rows;
  for (const int32_t code : frame) {
    rows.push_back(first_row(codebooks_, std::ssize(rows)) + Codebooks::kSpecialCodes + code);
  }
  return sum(codes_(context().from_data({std::ssize(rows)}, rows)), {0}, true);
}

Tensor VoxtralTts::feed(const Tensor& embeddings, std::vector<KvCache>& caches) const {
  constexpr int64_t kBatchTokens = 128;
  caches.resize(layers_.size());
  Tensor x;
  for (const Tensor& batch : split(embeddings, kBatchTokens)) {
    const Tensor positions = consecutive(context(), caches.front().size(), batch.shape(0));
    const auto turned = [&](const Tensor& heads) {
      return rope(heads, positions, frequencies_, {.interleaved = true});
    };
    x = unsqueeze(batch, 0);
    for (size_t index = 0; index < layers_.size(); ++index) {
      x = layers_[index]->run(x, [&](const Tensor& queries, const KeyValues& own) {
        const KeyValues seen = caches[index].update({turned(own.keys), own.values});
        return attention(turned(queries), seen.keys, seen.values, {.causal = true});
      });
    }
  }
  return norm_(squeeze(x, 0).slice(0, x.shape(1) - 1, x.shape(1)));
}

nn::Layer load_voxtral_tts(const Context& context, const std::string& folder) {
  const Tape::Pause pause;
  const std::filesystem::path published =
      std::filesystem::path(folder) / "consolidated.safetensors";
  const std::vector<TensorFile> files = is_present(published)
                                            ? std::vector{read_safetensors(context, published)}
                                            : open_weight_folder(context, folder);
  nn::Layer network = nn::make<VoxtralTts>(context, read_settings(folder), files);
  // It writes no text, and encodes no sound.
  map_weights(
      folder, network, files, {{"mm_audio_embeddings.tok_embeddings.*", "tok_embeddings.*"}},
      {"output.weight", "audio_tokenizer.input_proj.*", "audio_tokenizer.encoder_blocks.*"});
  return network;
}

}  // namespace ferrule::speech
