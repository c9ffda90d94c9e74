#include <unistd.h>

#include <cmath>

#include "command.hpp"
#include "ferrule/speech.hpp"
#include "json_output.hpp"
#include "language/model_text.hpp"
#include "progress_bar.hpp"
#include "standard_streams.hpp"

namespace ferrule::cli {
namespace {

Json transcript_json(const std::string& path, double seconds,
                     const speech::Transcript& transcript) {
  Json segments = Json::array();
  for (const speech::Segment& segment : transcript.segments) {
    segments.push_back({{"start", segment.start},
                        {"end", segment.end},
                        {"text", segment.text},
                        {"tokens", segment.tokens}});
  }
  return {{"file", path},
          {"duration", seconds},
          {"language", text_or_null(transcript.language)},
          {"text", transcript.text},
          {"segments", segments}};
}

std::string without_line_breaks(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  return line;
}

class Transcribe : public Command {
 public:
  std::string summary() const override { return "Turn speech into text, with Whisper or Voxtral"; }

  void declare(Options& options) override {
    options.model("MODEL", model_, "A Hugging Face folder of Whisper or Voxtral").required = true;
    options.add({.name = "AUDIO",
                 .value_name = "FILE",
                 .help = "WAV, FLAC, Ogg or MP3 files; - is standard input",
                 .required = true,
                 .takes_many = true,
                 .store = [this](const std::string& path) {
                   if (path.empty()) refuse("AUDIO must be a path, and not empty");
                   paths_.push_back(path);
                 }});
    options
        .text("--language", settings_.language,
              "The spoken language, such as en (default: detect it)")
        .value_name = "CODE";
    options.flag("--translate", settings_.translate, "Write English, whatever is spoken");
    options.flag("--timestamps", settings_.timestamps, "Give the time of each phrase");
    options.choice<std::optional<speech::SubtitleFormat>>(
        "--format", subtitles_,
        {{"text", std::nullopt},
         {"srt", speech::SubtitleFormat::srt},
         {"vtt", speech::SubtitleFormat::vtt}},
        "A line of text for each file, or subtitles");
  }

  ExitStatus run(Invocation& invocation) override {
    json_ = invocation.json();
    if (subtitles_ && !json_ && paths_.size() > 1) {
      refuse("subtitles are for one recording, and {} are named; run it once for each",
             paths_.size());
    }
    if (subtitles_) settings_.timestamps = true;
    const auto transcriber = speech::Transcriber::load(invocation.context(), model_);
    transcriber.check(settings_);
    ExitStatus status = ExitStatus::success;
    for (const std::string& path : paths_) {
      const bool is_batch = !json_ && paths_.size() > 1;
      if (is_batch && settings_.timestamps) print_model_text(without_line_breaks(path) + ":\n");
      std::optional<speech::Recording> recording;
      try {
        recording = speech::Recording::open(path);
      } catch (const InputError& error) {
        // One bad file does not cost a night's batch.
        tell("ferrule: {}\n", printable(error.what()));
        if (is_batch && !settings_.timestamps) print_model_text("\n");
        status = ExitStatus::bad_input;
        continue;
      }
      transcribe(transcriber, path, *recording);
    }
    return status;
  }

 private:
  /// What a segment adds to the output.
  std::string text_of(const speech::Segment& segment, std::string_view added,
                      int64_t number) const {
    if (subtitles_) return speech::subtitle_cue(*subtitles_, number, segment);
    if (!settings_.timestamps) return without_line_breaks(added);
    return fmt::format("[{} --> {}] {}\n", speech::timestamp(segment.start),
                       speech::timestamp(segment.end), without_line_breaks(segment.text));
  }

  void transcribe(const speech::Transcriber& transcriber, const std::string& path,
                  const speech::Recording& recording) const {
    ProgressBar bar;
    int64_t segments = 0;
    speech::TranscribeOptions options = settings_;
    options.on_progress = [&](double seconds) {
      // The bar would erase a line of text that is not finished.
      if (segments > 0 && !settings_.timestamps && isatty(STDOUT_FILENO) != 0) return;
      bar.update(recording.name(), std::llround(seconds * speech::Recording::kRate),
                 recording.size(), fmt::format("{:.0f} of {:.0f} s", seconds, recording.seconds()));
    };
    if (!json_) {
      if (subtitles_) print_model_text(speech::subtitle_header(*subtitles_));
      options.on_segment = [&](const speech::Segment& segment, std::string_view added) {
        bar.clear();
        print_model_text(text_of(segment, added, ++segments));
      };
    }
    const speech::Transcript transcript = transcriber.transcribe(recording, options);
    bar.clear();
    if (json_) {
      print_json(transcript_json(path, recording.seconds(), transcript));
    } else if (!settings_.timestamps) {
      print_model_text("\n");
    }
    const std::string name = printable(recording.name());
    if (transcript.segments.empty()) tell("note: {} has no speech\n", name);
    for (const double seconds : transcript.unfinished_at) {
      tell("note: {}: the model's text from {} did not end, so it may be wrong\n", name,
           speech::timestamp(seconds));
    }
  }

  std::string model_;
  std::vector<std::string> paths_;
  speech::TranscribeOptions settings_;
  std::optional<speech::SubtitleFormat> subtitles_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> transcribe_command() { return std::make_unique<Transcribe>(); }

}  // namespace ferrule::cli
