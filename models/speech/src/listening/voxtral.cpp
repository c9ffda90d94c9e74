#include "listening/voxtral.hpp"

#include "ferrule/tape.hpp"
#include "folder.hpp"

namespace ferrule::speech {
namespace {

TransformerSizes read_tower_sizes(const Config& audio) {
  const TransformerSizes sizes = read_sizes(audio, {.features = {"hidden_size", 1280},
                                                    .heads = {"num_attention_heads", 20},
                                                    .feed_forward = {"intermediate_size", 5120},
                                                    .layers = {"num_hidden_layers", 32},
                                                    .positions = {"max_source_positions", 1500}});
  // The projector takes as many neighbouring rows as make up this size.
  if (sizes.positions * sizes.features % sizes.feed_forward != 0) {
    audio.refuse_setting("intermediate_size", "does not divide the encoder's result");
  }
  return sizes;
}

}  // namespace

AudioTower::AudioTower(const Context& context, const Config& config)
    : SizedModule("voxtral_audio", context),
      sizes_(read_tower_sizes(config.section("audio_config"))),
      hidden_size_(config.section("text_config").size("hidden_size", 3072)),
      encoder_(part<Encoder>("audio_tower", sizes_,
                             config.section("audio_config").whole("num_mel_bins", 1, 512, 128))),
      first_(dense("multi_modal_projector.linear_1", sizes_.feed_forward, hidden_size_)),
      activation_(
          sized("activation", read_activation(config, "projector_hidden_act")(), hidden_size_)),
      second_(dense("multi_modal_projector.linear_2", hidden_size_, hidden_size_)) {}

Tensor AudioTower::project(const Tensor& encoded) const {
  return second_(activation_(first_(encoded.reshape({-1, sizes_.feed_forward}))));
}

Tensor AudioTower::embed(const Excerpt& excerpt) const {
  const LogMel& log_mel = encoder_->log_mel();
  const int64_t chunks = log_mel.count_chunks(excerpt.size);
  // Spectrograms cost little beside the encoder, so they are made twice and not kept.
  Tensor loudest = amax(log_mel(excerpt, 0));
  for (int64_t chunk = 1; chunk < chunks; ++chunk) {
    loudest = maximum(loudest, amax(log_mel(excerpt, chunk)));
  }
  Tensor rows = context().zeros({chunks * chunk_tokens(), hidden_size_});
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    const Tensor encoded = encoder_->encode(LogMel::features(log_mel(excerpt, chunk), loudest));
    slice_write_in_place(rows, project(encoded), {chunk * chunk_tokens(), 0});
  }
  check_mapped_files();
  return rows;
}

nn::Layer load_audio_tower(const Context& context, const std::string& folder) {
  const Tape::Pause pause;
  check_preprocessor(folder);
  nn::Layer network = nn::make<AudioTower>(context, read_settings(folder));
  map_weights(folder, network, open_weight_folder(context, folder), {{"model.*", "*"}},
              {"*language_model.*", "lm_head.*"});
  return network;
}

struct AudioEncoder::State {
  nn::Layer network;
};

AudioEncoder AudioEncoder::load(const Context& context, const std::string& folder) {
  require_kind(folder, {ModelKind::voxtral},
               "a Hugging Face folder of Voxtral, to ask about audio");
  AudioEncoder encoder;
  encoder.state_ = std::make_shared<State>(State{load_audio_tower(context, folder)});
  return encoder;
}

Tensor AudioEncoder::embed(const Recording& recording) const {
  const Tape::Pause pause;
  return state_->network.as<AudioTower>().embed({recording, 0, recording.size()});
}

int64_t AudioEncoder::count_tokens(const Recording& recording) const {
  const auto& tower = state_->network.as<AudioTower>();
  return tower.encoder().log_mel().count_chunks(recording.size()) * tower.chunk_tokens();
}

}  // namespace ferrule::speech
