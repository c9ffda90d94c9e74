#include "base/text_file.hpp"
#include "command.hpp"
#include "ferrule/io.hpp"
#include "ferrule/speech.hpp"
#include "files.hpp"
#include "json_output.hpp"
#include "progress_bar.hpp"
#include "standard_streams.hpp"

namespace ferrule::cli {
namespace {

class Speak : public Command {
 public:
  std::string summary() const override { return "Turn text into speech, with Voxtral TTS"; }

  void declare(Options& options) override {
    options.model("MODEL", model_, "A folder of Voxtral TTS").required = true;
    options.text("TEXT", text_, "What to say; after --, it may start with -");
    options.path("--text-file", text_file_, "Read the text from this file");
    options.path("--out", out_, "The .wav, .flac, .ogg or .mp3 file to write").required = true;
    options.text("--voice", settings_.voice, "One of the folder's voices (default: casual_male)")
        .value_name = "NAME";
    options.seed("--seed", settings_.seed, "For the noise that each frame starts from");
    options.path("--noise", noise_, "That noise itself, as a .npy of f32 [frames, 36]");
    options.integer("--max-frames", settings_.max_frames,
                    "The most frames of 80 ms for each passage of the text");
    options.flag("--float", floats_, "Write a .wav of 32-bit floats, and not of 16-bit integers");
  }

  ExitStatus run(Invocation& invocation) override {
    if (text_.has_value() == !text_file_.empty()) refuse("give either a TEXT or --text-file");
    if (!text_) text_ = blame("--text-file", [&] { return read_text(text_file_, kMaxTextBytes); });
    check_replaceable("--out", out_, {"audio", speech::is_audio_file});
    const auto speaker = speech::Speaker::load(invocation.context(), model_);
    if (!noise_.empty()) settings_.noise = read_npy(invocation.context(), noise_);

    speech::AudioWriter writer(out_, speaker.sample_rate(), floats_);
    ProgressBar bar;
    settings_.on_samples = [&](std::span<const float> samples) { writer.write(samples); };
    settings_.on_progress = [&](int64_t done, int64_t passages, double seconds) {
      bar.update("speaking", done, passages, fmt::format("{:.1f} s of speech", seconds));
    };
    const speech::Speech speech = speaker.speak(*text_, settings_);
    writer.commit();
    bar.clear();

    if (!speech.finished) {
      tell("note: the speech was cut short before the model ended it; see --max-frames\n");
    }
    if (invocation.json()) {
      print_json({{"file", out_},
                  {"voice", speech.voice},
                  {"duration", speech.seconds},
                  {"sample_rate", speaker.sample_rate()},
                  {"frames", speech.frames},
                  {"finished", speech.finished}});
    } else {
      fmt::print("{}: {:.2f} s, in the voice {}\n", printable(out_), speech.seconds,
                 printable(speech.voice));
    }
    return ExitStatus::success;
  }

 private:
  std::string model_;
  std::optional<std::string> text_;
  std::string text_file_;
  std::string out_;
  std::string noise_;
  bool floats_ = false;
  speech::SpeakOptions settings_;
};

}  // namespace

std::unique_ptr<Command> speak_command() { return std::make_unique<Speak>(); }

}  // namespace ferrule::cli
