#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "ferrule/tape.hpp"
#include "folder.hpp"
#include "speaking/passages.hpp"
#include "speaking/torch_file.hpp"
#include "speaking/voxtral_tts.hpp"

namespace ferrule::speech {
namespace {

namespace fs = std::filesystem;

/// The file of each voice.
std::map<std::string, fs::path> find_voices(const std::string& folder) {
  std::map<std::string, fs::path> voices;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(fs::path(folder) / "voice_embedding", missing)) {
    const fs::path& file = entry.path();
    if (file.filename().native().starts_with('.')) continue;
    if (file.extension() == ".safetensors") voices[file.stem()] = file;
    if (file.extension() == ".pt") voices.emplace(file.stem(), file);
  }
  if (voices.empty()) refuse("{}: it has no voice; download its folder voice_embedding", folder);
  return voices;
}

/// What the decoder reads in place of a recording of the voice: f32 [frames, hidden size].
Tensor read_voice(const VoxtralTts& model, const std::string& path) {
  const auto only_tensor = [&](const TensorFile& file) {
    return file.tensor(file.entries().size() == 1 ? file.entries()[0].name : "embedding");
  };
  const Tensor voice = path.ends_with(".pt") ? read_torch_tensor(model.context(), path)
                                             : only_tensor(read_safetensors(model.context(), path));
  if (voice.rank() != 2 || voice.shape(1) != model.hidden_size() || !is_float(voice.dtype())) {
    refuse("{}: it is {}, but a voice of this model is [frames, {}] floats", path, voice,
           model.hidden_size());
  }
  return cast(voice, DType::f32);
}

/// One call of Speaker::speak.
class Utterance {
 public:
  Utterance(const std::string& folder, const VoxtralTts& model, const SpeakOptions& options,
            Speech& speech)
      : folder_(folder), model_(model), options_(options), speech_(speech) {}

  /// Speaks what follows the prompt's embeddings, and calls `after_frame` for each frame.
  void speak(const Tensor& prompt, const std::function<void()>& after_frame) {
    const int64_t room = model_.max_context_length() - prompt.shape(0);
    if (room < 1) {
      refuse("{}: the voice and the text have {} tokens, but the context holds {}", folder_,
             prompt.shape(0), model_.max_context_length());
    }
    const int64_t noise_left =
        options_.noise.defined() ? options_.noise.shape(0) - speech_.frames : room;
    const int64_t most = std::min({options_.max_frames, room, noise_left});
    std::vector<KvCache> caches;
    std::vector<Frame> frames;
    for (Tensor unread = prompt;; unread = model_.embed_frame(frames.back())) {
      const Tensor hidden = model_.feed(unread, caches);
      const std::vector<float> logits =
          checked_values(folder_, model_.acoustic().semantic_logits(hidden));
      const auto code = static_cast<int32_t>(std::ranges::max_element(logits) - logits.begin()) - 1;
      if (code < 0) break;
      if (std::ssize(frames) == most) {
        speech_.finished = false;
        break;
      }
      frames.push_back(frame_with(code, hidden));
      speech_.seconds = static_cast<double>(++speech_.frames * model_.codec().frame_samples()) /
                        static_cast<double>(model_.sample_rate());
      if (frames.size() % Codec::kBatchFrames == 0) emit_last(frames, Codec::kBatchFrames);
      after_frame();
    }
    emit_last(frames, std::ssize(frames) % Codec::kBatchFrames);
  }

 private:
  Frame frame_with(int32_t semantic, const Tensor& hidden) const {
    const Context& context = model_.context();
    const Tensor noise =
        options_.noise.defined()
            ? options_.noise.slice(0, speech_.frames, speech_.frames + 1).to(context)
            : context.random({1, model_.codebooks().acoustic_count}, Distribution::normal(0, 1),
                             {options_.seed, static_cast<uint64_t>(speech_.frames)});
    Frame frame{semantic};
    for (const float level : checked_values(folder_, model_.acoustic().integrate(hidden, noise))) {
      frame.push_back(static_cast<int32_t>(std::lrint(level)));
    }
    return frame;
  }

  /// With the frames before them, they sound as they would if all were decoded at once.
  void emit_last(const std::vector<Frame>& frames, int64_t count) const {
    if (count == 0) return;
    const Codec& codec = model_.codec();
    const int64_t decoded = std::min(std::ssize(frames), count + codec.context_frames());
    const std::vector<float> all =
        checked_values(folder_, codec.decode({frames.end() - decoded, frames.end()}));
    const auto samples = std::span(all).last(count * codec.frame_samples());
    if (options_.on_samples) return options_.on_samples(samples);
    speech_.samples.insert(speech_.samples.end(), samples.begin(), samples.end());
  }

  const std::string& folder_;
  const VoxtralTts& model_;
  const SpeakOptions& options_;
  Speech& speech_;
};

}  // namespace

struct Speaker::State {
  const VoxtralTts& model() const { return network.as<VoxtralTts>(); }

  Token special(std::string_view spelling) const {
    if (const std::optional<Token> token = tokenizer.find(spelling)) return *token;
    refuse("{}: its tokenizer lacks the token {}", folder, spelling);
  }

  /// As mistral-common lays it out.
  Tensor request(const Tensor& voice, const std::string& text) const {
    std::vector<Token> after =
        tokenizer.encode(text, {.add_special = false, .parse_special = false});
    after.insert(after.begin(), special("[NEXT_AUDIO_TEXT]"));
    after.insert(after.end(), {special("[REPEAT_AUDIO_TEXT]"), special("[BEGIN_AUDIO]")});
    return concat({model().embed_tokens({special("<s>"), special("[BEGIN_AUDIO]")}), voice,
                   model().embed_tokens(after)});
  }

  void check(const SpeakOptions& options) const {
    if (options.max_frames < 1) refuse("max_frames must be at least 1, not {}", options.max_frames);
    const Tensor& noise = options.noise;
    const int64_t count = model().codebooks().acoustic_count;
    if (noise.defined() &&
        (noise.dtype() != DType::f32 || noise.rank() != 2 || noise.shape(1) != count)) {
      refuse("the noise must be f32 [frames, {}], but is {}", count, noise);
    }
  }

  std::string folder;
  nn::Layer network;
  Tokenizer tokenizer;
  std::map<std::string, fs::path> voices;
};

Speaker Speaker::load(const Context& context, const std::string& folder) {
  require_kind(folder, {ModelKind::voxtral_tts}, "a folder of Voxtral TTS");
  require_values(context);
  Speaker speaker;
  speaker.state_ = std::make_shared<State>(State{folder, load_voxtral_tts(context, folder),
                                                 Tokenizer::open(folder), find_voices(folder)});
  const State& state = *speaker.state_;
  if (state.tokenizer.size() > state.model().vocabulary_size()) {
    refuse("{}: its tokenizer has {} tokens, but the model has {}", folder, state.tokenizer.size(),
           state.model().vocabulary_size());
  }
  return speaker;
}

std::vector<std::string> Speaker::voices() const {
  return map_to_vector(state_->voices, [](const auto& voice) { return voice.first; });
}

int64_t Speaker::sample_rate() const { return state_->model().sample_rate(); }

Speech Speaker::speak(std::string_view text, const SpeakOptions& options) const {
  const Tape::Pause pause;
  const State& state = *state_;
  state.check(options);
  Speech speech{.voice = options.voice};
  if (speech.voice.empty()) {
    speech.voice =
        state.voices.contains("casual_male") ? "casual_male" : state.voices.begin()->first;
  }
  if (!state.voices.contains(speech.voice)) {
    refuse("unknown voice {}; this model has {}", in_quotes(speech.voice),
           printable(join(voices())));
  }
  const std::vector<std::string> passages = passages_of(text);
  if (passages.empty()) refuse("the text is empty");
  const Tensor voice = read_voice(state.model(), state.voices.at(speech.voice));
  Utterance utterance(state.folder, state.model(), options, speech);
  for (int64_t done = 0; done < std::ssize(passages); ++done) {
    utterance.speak(state.request(voice, passages[done]), [&] {
      if (options.on_progress) options.on_progress(done, std::ssize(passages), speech.seconds);
    });
  }
  if (speech.frames == 0) refuse("{}: the model made no sound for this text", state.folder);
  return speech;
}

}  // namespace ferrule::speech
