#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/audio.hpp"
#include "ferrule/language_model.hpp"
#include "ferrule/tokenizer.hpp"

// Each network is built of placeholders, whose places the folder's tensors take, still mapped.
// Transcriber, AudioEncoder and Speaker are cheap handles.
#pragma GCC visibility push(default)
namespace ferrule::speech {

enum class ModelKind { other, whisper, voxtral, voxtral_tts };
/// By a folder's settings alone.
ModelKind kind_of(const std::string& path);

struct Segment {
  /// In seconds.
  double start = 0;
  double end = 0;
  /// Without whitespace around it, and never empty.
  std::string text;
  /// Those of the text, without timestamps.
  std::vector<Token> tokens;
};

struct Transcript {
  std::string text;
  /// A code such as "en". Empty if none was given, and the model did not tell one.
  std::string language;
  std::vector<Segment> segments;
  /// Where the model's text did not end by itself, so that some may be missing or repeated.
  std::vector<double> unfinished_at;
};

struct TranscribeOptions {
  /// A code such as "de", or an English name. If it is empty, the model detects the language.
  std::string language;
  /// Into English, with Whisper.
  bool translate = false;
  /// Makes segments short enough for subtitles. Otherwise, what the model can hear at once is one
  /// segment.
  bool timestamps = false;
  /// Gets each segment as it comes, and what it adds to the transcript's text.
  std::function<void(const Segment&, std::string_view added)> on_segment;
  /// Gets the seconds of the recording that are done.
  std::function<void(double)> on_progress;
};

class Listener;

/// Speech to text, with Whisper or Voxtral. It always takes the likeliest token.
class Transcriber {
 public:
  /// From a Hugging Face folder.
  static Transcriber load(const Context& context, const std::string& folder);

  /// Throws the InputError that transcribe() would for these options.
  void check(const TranscribeOptions& options) const;
  Transcript transcribe(const Recording& recording, const TranscribeOptions& options = {}) const;

 private:
  std::shared_ptr<const Listener> listener_;
};

enum class SubtitleFormat { srt, vtt };
/// What a file has before its cues.
std::string subtitle_header(SubtitleFormat format);
/// The first cue's number is 1. No text can end the cue or become markup.
std::string subtitle_cue(SubtitleFormat format, int64_t number, const Segment& segment);
/// Such as "01:02:03.450".
std::string timestamp(double seconds);

/// Voxtral's encoder and projector. language::Model loads the rest of the same folder.
class AudioEncoder {
 public:
  static AudioEncoder load(const Context& context, const std::string& folder);

  /// f32 [tokens, hidden size], for language::Message::audio.
  Tensor embed(const Recording& recording) const;
  /// How many tokens that gives.
  int64_t count_tokens(const Recording& recording) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct SpeakOptions {
  /// One of Speaker::voices(). By default casual_male, or else the first.
  std::string voice;
  uint64_t seed = 0;
  /// In place of the seed's: standard normal f32 [frames, acoustic codebooks].
  Tensor noise;
  /// For each passage of the text. A frame is 80 ms.
  int64_t max_frames = 4096;
  /// Gets the samples as they come. Speech::samples then stays empty.
  std::function<void(std::span<const float>)> on_samples;
  /// Gets the passages that are done, their total, and the seconds of speech so far.
  std::function<void(int64_t, int64_t, double)> on_progress;
};

struct Speech {
  std::string voice;
  std::vector<float> samples;
  int64_t frames = 0;
  double seconds = 0;
  /// False if max_frames, or the end of the noise, cut a passage short.
  bool finished = true;
};

/// Text to speech, with Voxtral TTS.
class Speaker {
 public:
  /// From a folder as Mistral publishes it.
  static Speaker load(const Context& context, const std::string& folder);

  std::vector<std::string> voices() const;
  int64_t sample_rate() const;
  /// A long text is spoken in passages of whole sentences.
  Speech speak(std::string_view text, const SpeakOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// As the functions of these names in ferrule/language_model.hpp, for a speech model. Whisper and
/// Voxtral TTS take no adapter, and their caches are f32.
language::ModelPlan plan(const std::string& folder, const language::ModelOptions& options = {});
std::vector<DeclinedCall> declined_calls(const Context& context, const std::string& folder,
                                         const language::ModelOptions& options = {});

}  // namespace ferrule::speech
#pragma GCC visibility pop
