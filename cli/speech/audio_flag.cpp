#include "speech/audio_flag.hpp"

#include "ferrule/speech.hpp"

namespace ferrule::cli {

void require_language_model(const std::string& path) {
  const speech::ModelKind kind = speech::kind_of(path);
  if (kind == speech::ModelKind::whisper) {
    refuse("{}: this is Whisper, and no language model; use `ferrule transcribe`", path);
  }
  if (kind == speech::ModelKind::voxtral_tts) {
    refuse("{}: this is Voxtral TTS, and no language model; use `ferrule speak`", path);
  }
}

void AudioFlag::declare(Options& options) {
  options.add({.name = "--audio",
               .value_name = "FILE",
               .help = "A recording that the chat is about, for Voxtral; it may be repeated",
               .repeats = true,
               .store = [this](const std::string& path) {
                 if (path.empty()) refuse("--audio must name a file");
                 paths_.push_back(path);
               }});
}

void AudioFlag::check(bool in_chat) const {
  if (given() && !in_chat) refuse("--audio needs --chat");
}

void AudioFlag::encode(const Context& context, const std::string& model,
                       language::ModelOptions& loading) {
  if (!given()) return;
  const auto encoder = speech::AudioEncoder::load(context, model);
  const auto recordings = map_to_vector(paths_, speech::Recording::open);
  for (const speech::Recording& recording : recordings) tokens_ += encoder.count_tokens(recording);
  const language::ModelPlan plan = language::plan(model, loading);
  if (loading.context_length == 0) {
    loading.context_length = std::min(plan.context_length + tokens_, plan.max_context_length);
  }
  if (tokens_ >= loading.context_length) {
    refuse(
        "--audio: it takes {} tokens, but the context holds {}; {}`ferrule transcribe` takes any "
        "length",
        tokens_, loading.context_length,
        tokens_ < plan.max_context_length ? "--context sets that, and " : "");
  }
  for (const speech::Recording& recording : recordings) audio_.push_back(encoder.embed(recording));
  context.empty_buffer_cache();
}

}  // namespace ferrule::cli
