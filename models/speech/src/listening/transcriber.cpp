#include "ferrule/tape.hpp"
#include "folder.hpp"
#include "listening/listener.hpp"

namespace ferrule::speech {
namespace {

double seconds_at(int64_t sample) { return static_cast<double>(sample) / Recording::kRate; }

}  // namespace

void TranscriptBuilder::add(int64_t start, int64_t end, std::string_view text,
                            std::vector<Token> tokens) {
  constexpr std::string_view kBlank = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlank);
  if (first == text.npos) return;
  const std::string trimmed(text.substr(first, text.find_last_not_of(kBlank) + 1 - first));
  const std::string added = first > 0 && !transcript.text.empty() ? " " + trimmed : trimmed;
  transcript.text += added;
  // A window may start a little before the last segment's end.
  const double from =
      std::max(seconds_at(start), transcript.segments.empty() ? 0 : transcript.segments.back().end);
  transcript.segments.push_back(
      {from, std::max(from, seconds_at(end)), trimmed, std::move(tokens)});
  if (options_.on_segment) options_.on_segment(transcript.segments.back(), added);
}

void TranscriptBuilder::note_unfinished(int64_t start) {
  transcript.unfinished_at.push_back(seconds_at(start));
}

void TranscriptBuilder::report_progress(int64_t done) const {
  if (options_.on_progress) options_.on_progress(seconds_at(done));
}

Transcriber Transcriber::load(const Context& context, const std::string& folder) {
  const ModelKind kind = require_kind(folder, {ModelKind::whisper, ModelKind::voxtral},
                                      "a Hugging Face folder of Whisper or Voxtral");
  require_values(context);
  Transcriber transcriber;
  transcriber.listener_ = kind == ModelKind::whisper ? whisper_listener(context, folder)
                                                     : voxtral_listener(context, folder);
  return transcriber;
}

void Transcriber::check(const TranscribeOptions& options) const { listener_->check(options); }

Transcript Transcriber::transcribe(const Recording& recording,
                                   const TranscribeOptions& options) const {
  const Tape::Pause pause;
  TranscriptBuilder builder(options);
  builder.transcript.language = listener_->check(options);
  listener_->transcribe(recording, options, builder);
  builder.report_progress(recording.size());
  return std::move(builder.transcript);
}

}  // namespace ferrule::speech
