#include "base/refuse.hpp"
#include "ferrule/generation.hpp"
#include "listening/languages.hpp"
#include "listening/listener.hpp"
#include "listening/pauses.hpp"
#include "listening/voxtral.hpp"

namespace ferrule::speech {
namespace {

/// Five minutes. Longer pieces would need more cache, and make each token slower.
constexpr int64_t kMostChunks = 10;

language::Model load_text_model(const std::string& folder, const nn::Layer& network) {
  const auto& tower = network.as<AudioTower>();
  // Half of the context is for the text, which has far fewer tokens than its audio.
  const int64_t wanted = 2 * kMostChunks * tower.chunk_tokens() + 64;
  language::ModelOptions options{.context_length =
                                     std::min(wanted, language::plan(folder).max_context_length)};
  for (const Parameter& parameter : network.parameters()) {
    options.reserved_device_bytes += parameter.value().byte_size();
  }
  return language::Model::load(tower.context(), folder, options);
}

class VoxtralListener final : public Listener {
 public:
  VoxtralListener(const Context& context, const std::string& folder)
      : network_(load_audio_tower(context, folder)),
        tower_(network_.as<AudioTower>()),
        model_(load_text_model(folder, network_)),
        tokenizer_(Tokenizer::open(folder)) {}

  std::string check(const TranscribeOptions& options) const override {
    if (options.translate) {
      refuse("{}: only Whisper translates as it transcribes; ask Voxtral to, in a chat with audio",
             model_.path());
    }
    return options.language.empty() ? "" : language_code(options.language, two_letter_codes());
  }

  void transcribe(const Recording& recording, const TranscribeOptions& options,
                  TranscriptBuilder& builder) const override {
    // The model has no timestamps, so a subtitle is a piece.
    const int64_t chunks = std::clamp<int64_t>(model_.context_length() / 2 / tower_.chunk_tokens(),
                                               1, options.timestamps ? 1 : kMostChunks);
    for (int64_t start = 0; start < recording.size();) {
      builder.report_progress(start);
      const Excerpt piece{recording, start, piece_size(recording, start, chunks)};
      if (has_sound(piece)) transcribe_piece(piece, builder);
      start += piece.size;
    }
  }

 private:
  const LogMel& log_mel() const { return tower_.encoder().log_mel(); }

  /// Up to a pause in the last third of the last chunk, unless the recording ends before that.
  int64_t piece_size(const Recording& recording, int64_t start, int64_t chunks) const {
    const int64_t chunk = log_mel().chunk_samples();
    if (recording.size() - start <= chunks * chunk) return recording.size() - start;
    const Pauses last(log_mel()({recording, start + (chunks - 1) * chunk, chunk}), chunk);
    return (chunks - 1) * chunk + last.quietest(chunk * 2 / 3, chunk);
  }

  bool has_sound(const Excerpt& piece) const {
    const int64_t chunk = log_mel().chunk_samples();
    for (int64_t done = 0; done < piece.size; done += chunk) {
      const Pauses pauses(log_mel()(piece, done / chunk), piece.size - done);
      if (pauses.sound_in(0, chunk) > 0) return true;
    }
    return false;
  }

  Token special(std::string_view spelling) const {
    if (const std::optional<Token> token = tokenizer_.find(spelling)) return *token;
    refuse("{}: its tokenizer lacks the token {}", model_.path(), spelling);
  }

  /// As mistral-common lays it out.
  std::vector<Token> request(int64_t audio_tokens, const std::string& language) const {
    std::vector<Token> tokens{special("<s>"), special("[INST]"), special("[BEGIN_AUDIO]")};
    tokens.insert(tokens.end(), audio_tokens, special(language::kAudioToken));
    tokens.push_back(special("[/INST]"));
    if (!language.empty()) {
      std::ranges::copy(tokenizer_.encode("lang:" + language, {.add_special = false}),
                        std::back_inserter(tokens));
    }
    tokens.push_back(special("[TRANSCRIBE]"));
    return tokens;
  }

  void transcribe_piece(const Excerpt& piece, TranscriptBuilder& builder) const {
    const Tensor audio = tower_.embed(piece);
    language::Sequence sequence(model_);
    language::Sampler greedy;
    language::Generation result = language::generate(
        sequence, tokenizer_, request(audio.shape(0), builder.transcript.language), greedy,
        {.max_tokens = 2 * audio.shape(0), .audio = audio});
    if (result.stop_reason == language::StopReason::end_token) {
      result.tokens.pop_back();
    } else {
      builder.note_unfinished(piece.start);
    }
    builder.add(piece.start, piece.start + piece.size, " " + result.text, std::move(result.tokens));
  }

  nn::Layer network_;
  const AudioTower& tower_;
  language::Model model_;
  Tokenizer tokenizer_;
};

}  // namespace

std::unique_ptr<Listener> voxtral_listener(const Context& context, const std::string& folder) {
  return std::make_unique<VoxtralListener>(context, folder);
}

}  // namespace ferrule::speech
