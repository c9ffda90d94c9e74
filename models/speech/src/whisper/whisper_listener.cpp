// Whisper hears 30 s at a time, and its timestamps are often a word off. So a window ends at a
// pause, and the next one starts there, unless the model's text has left some sound out.

#include <algorithm>

#include "base/refuse.hpp"
#include "listening/languages.hpp"
#include "listening/listener.hpp"
#include "listening/pauses.hpp"
#include "whisper/window_decoder.hpp"

namespace ferrule::speech {
namespace {

constexpr int64_t kSecond = Recording::kRate;
/// A timestamp counts the encoder's positions.
constexpr int64_t kTimestampSamples = 2 * LogMel::kHop;

/// Some text, with its place in a window, in samples.
struct Span {
  int64_t start = 0;
  int64_t end = 0;
  std::vector<Token> tokens;
};

/// Text that no timestamp closes reaches the end of the window.
std::vector<Span> spans_of(const DecodedWindow& window, const WhisperVocabulary& vocabulary,
                           int64_t size, bool timestamps) {
  std::vector<Span> spans;
  Span open{.end = size};
  for (const Token token : window.tokens) {
    if (token < vocabulary.end) open.tokens.push_back(token);
    if (token < vocabulary.first_timestamp || !timestamps) continue;
    const int64_t time = std::min((token - vocabulary.first_timestamp) * kTimestampSamples, size);
    if (!open.tokens.empty()) spans.push_back({open.start, time, std::move(open.tokens)});
    open = {time, size, {}};
  }
  if (!open.tokens.empty()) spans.push_back(std::move(open));
  return spans;
}

class WhisperListener final : public Listener {
 public:
  WhisperListener(const Context& context, const std::string& folder)
      : folder_(folder),
        network_(load_whisper(context, folder)),
        model_(network_.as<Whisper>()),
        vocabulary_(folder, model_.decoder().vocabulary_size()) {}

  std::string check(const TranscribeOptions& options) const override {
    if (options.translate && !vocabulary_.multilingual) {
      refuse("{}: this model knows only English, so it cannot translate", folder_);
    }
    return options.language.empty() ? vocabulary_.default_language
                                    : language_code(options.language, vocabulary_.languages);
  }

  void transcribe(const Recording& recording, const TranscribeOptions& options,
                  TranscriptBuilder& builder) const override {
    const bool timestamps = options.timestamps || recording.size() > log_mel().chunk_samples();
    Job job{recording, builder, options.translate, timestamps};
    job.is_settled = !builder.transcript.language.empty();
    while (job.done < recording.size()) {
      builder.report_progress(job.done);
      job.done += advance(job);
    }
  }

 private:
  struct Job {
    const Recording& recording;
    TranscriptBuilder& builder;
    bool translates;
    bool timestamps;
    /// In samples.
    int64_t done = 0;
    /// Of the latest window. The first that has words and is sure of it settles the transcript's.
    std::string language;
    bool is_sure = false;
    bool is_settled = false;
  };

  const LogMel& log_mel() const { return model_.encoder().log_mel(); }

  /// Transcribes the next window, and returns how many samples that has dealt with.
  int64_t advance(Job& job) const {
    const int64_t rest = job.recording.size() - job.done;
    const int64_t most = std::min(rest, log_mel().chunk_samples());
    const Tensor whole = log_mel()({job.recording, job.done, most});
    const Pauses pauses(whole, most);
    if (pauses.sound_in(0, most) == 0)
      return most == rest ? rest : most - std::min(most / 2, kSecond);
    // The model must start its first segment within a second.
    const int64_t first_sound = pauses.trimmed(0, most).first;
    if (job.timestamps && first_sound >= 2 * kSecond) return first_sound - kSecond / 2;

    int64_t size = most == rest ? rest : pauses.quietest(most * 2 / 3, most);
    // The model would stretch a segment over a long pause, to the start of the next sentence.
    if (const auto gap = pauses.first_gap(3 * kSecond); gap && job.timestamps) {
      size = std::min(size, *gap + kSecond);
    }
    DecodedWindow window =
        decode(job, size == most ? whole : log_mel()({job.recording, job.done, size}));
    // A text that does not end has usually fallen into a loop, which less audio gets it out of.
    while (!window.ended && !window.is_invented && size > 4 * kSecond) {
      size = pauses.quietest(size / 3, size * 2 / 3);
      window = decode(job, log_mel()({job.recording, job.done, size}));
    }
    if (window.is_invented) return size;
    if (!window.ended) job.builder.note_unfinished(job.done);
    return keep(job, spans_of(window, vocabulary_, size, job.timestamps), pauses, size);
  }

  DecodedWindow decode(Job& job, const Tensor& spectrogram) const {
    WindowDecoder decoder(folder_, model_, vocabulary_, spectrogram);
    job.language = job.is_settled ? job.builder.transcript.language : decoder.language();
    job.is_sure = job.is_settled || decoder.is_sure_of_language();
    return decoder.decode(job.language, job.translates, job.timestamps);
  }

  /// Adds the spans to the transcript, up to any sound that they leave out.
  int64_t keep(Job& job, std::vector<Span> spans, const Pauses& pauses, int64_t size) const {
    // What lies between words and around them counts as sound too.
    constexpr int64_t kUnspokenSound = kSecond * 3 / 2;
    constexpr int64_t kTimestampError = kSecond * 3 / 10;
    int64_t covered = 0;
    const auto leaves_out_sound = [&](int64_t next) {
      return covered >= kSecond && pauses.sound_in(covered, next) > kUnspokenSound;
    };
    const auto resume = [&] {
      return pauses.quietest(covered - kTimestampError, covered + kTimestampError);
    };
    for (Span& span : spans) {
      if (leaves_out_sound(span.start)) return resume();
      if (pauses.sound_in(span.start - kTimestampError, span.end) == 0) continue;
      const std::string text = vocabulary_.tokenizer.decode(span.tokens, {.continues = true});
      const auto [start, end] = pauses.trimmed(span.start, span.end);
      job.builder.transcript.language = job.language;
      job.is_settled = job.is_sure;
      job.builder.add(job.done + start, job.done + end, text, std::move(span.tokens));
      covered = span.end;
    }
    return leaves_out_sound(size) ? resume() : size;
  }

  std::string folder_;
  nn::Layer network_;
  const Whisper& model_;
  WhisperVocabulary vocabulary_;
};

}  // namespace

std::unique_ptr<Listener> whisper_listener(const Context& context, const std::string& folder) {
  return std::make_unique<WhisperListener>(context, folder);
}

}  // namespace ferrule::speech
