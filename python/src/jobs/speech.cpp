#include "ferrule/speech.hpp"

#include <nanobind/ndarray.h>

#include "binding/parts.hpp"

FERRULE_CHOICE(ferrule::speech::SubtitleFormat, "srt", "vtt");

namespace ferrule::python {
namespace {

using speech::Recording;
using Audio = std::variant<Recording*, Path>;
using Samples = nb::ndarray<const float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

Recording recording_of(const Audio& audio) {
  const auto* path = std::get_if<Path>(&audio);
  return path != nullptr ? Recording::open(existing(*path)) : *std::get<0>(audio);
}

void bind_recordings(nb::module_& module) {
  nb::class_<Recording> type(module, "Recording", "The mean of a sound's channels, at 16 kHz.");
  define(
      type, "__init__",
      [](Recording* self, const Path& path) { new (self) Recording(recording_of(path)); },
      "Decodes a WAV, FLAC, Ogg or MP3 file.", "path"_a);
  type.def(
          "__init__",
          [](Recording* self, const ArrayLike& given, int64_t rate) {
            const nb::object array = nb::module_::import_("numpy").attr("asarray")(given);
            Samples samples;
            // Integers have a full scale of their own, which a conversion would lose.
            if (!array.attr("dtype").attr("kind").equal(nb::str("f")) ||
                !nb::try_cast(array, samples)) {
              throw InputError("the samples must be floats of one channel, with full scale at 1");
            }
            const Stoppable stoppable;
            new (self) Recording({samples.data(), samples.size()}, rate);
          },
          "samples"_a, "rate"_a, "From floats of one channel, with full scale at 1.")
      .def_prop_ro("seconds", &Recording::seconds);
  show_fields(type, {"seconds"});
}

void bind_listening(nb::module_& module) {
  using speech::Segment;
  using speech::Transcript;
  record<Segment>(module, "Segment", "A part of a transcript, with its times in seconds.",
                  key("start", &Segment::start), key("end", &Segment::end),
                  key("text", &Segment::text), key("tokens", &Segment::tokens));
  record<Transcript>(
      module, "Transcript", "Text may be missing or repeated at the times of `unfinished_at`.",
      key("text", &Transcript::text), key("language", &Transcript::language),
      key("segments", &Transcript::segments), key("unfinished_at", &Transcript::unfinished_at))
      .def("__str__", [](const Transcript& self) { return self.text; })
      .def(
          "subtitles",
          [](const Transcript& self, speech::SubtitleFormat format) {
            std::string text = subtitle_header(format);
            for (int64_t number = 0; const Segment& segment : self.segments) {
              text += subtitle_cue(format, ++number, segment);
            }
            return text;
          },
          "format"_a = speech::SubtitleFormat::srt,
          "The text of a file. Transcribe with `timestamps` for this.");

  using speech::Transcriber;
  struct Listening : speech::TranscribeOptions {
    std::function<void(const Segment&)> on_each;
  };
  nb::class_<Transcriber> transcriber(module, "Transcriber",
                                      "Speech to text, with Whisper or Voxtral.");
  define(
      transcriber, "__init__",
      [](Transcriber* self, const Path& path, const std::optional<Context>& context) {
        new (self) Transcriber(Transcriber::load(chosen(context), model_path(path)));
      },
      "From a Hugging Face folder or name.", "path"_a, "context"_a = nb::none());
  define_with(
      transcriber, "transcribe",
      +[](const Transcriber& self, const Audio& audio, Listening options) {
        if (options.on_each) {
          options.on_segment = [&](const Segment& segment, std::string_view) {
            options.on_each(segment);
          };
        }
        self.check(options);
        return self.transcribe(recording_of(audio), options);
      },
      "Without a `language`, the model detects it. `on_progress` gets the seconds that are done.",
      std::tuple("audio"_a), key("language", &Listening::language),
      key("translate", &Listening::translate), key("timestamps", &Listening::timestamps),
      key("on_segment", &Listening::on_each), key("on_progress", &Listening::on_progress));

  using speech::AudioEncoder;
  nb::class_<AudioEncoder> encoder(module, "AudioEncoder",
                                   "Voxtral's encoder, for a chat about a recording.");
  define(
      encoder, "__init__",
      [](AudioEncoder* self, const Path& path, const std::optional<Context>& context) {
        new (self) AudioEncoder(AudioEncoder::load(chosen(context), model_path(path)));
      },
      "From a Hugging Face folder or name.", "path"_a, "context"_a = nb::none());
  define(
      encoder, "embed",
      [](const AudioEncoder& self, const Audio& audio) { return self.embed(recording_of(audio)); },
      "What a chat's `reply` takes as `audio`.", "audio"_a);
}

void bind_speaking(nb::module_& module) {
  struct Spoken : speech::Speech {
    int64_t rate = 0;
  };
  nb::class_<Spoken> spoken(module, "Speech",
                            "A text as sound. It is not `finished` if max_frames cut it short.");
  spoken.def_ro("voice", &Spoken::voice)
      .def_ro("rate", &Spoken::rate)
      .def_ro("seconds", &Spoken::seconds)
      .def_ro("finished", &Spoken::finished)
      .def_prop_ro("samples", [](const Spoken& self) {
        return nb::ndarray<nb::numpy, const float, nb::ndim<1>>(self.samples.data(),
                                                                {self.samples.size()});
      });
  show_fields(spoken, {"voice", "seconds", "rate", "finished"});
  define(
      spoken, "save",
      [](const Spoken& self, const Path& path) {
        speech::AudioWriter writer(path, self.rate);
        writer.write(self.samples);
        writer.commit();
      },
      "Writes a .wav, .flac, .ogg or .mp3 file, atomically.", "path"_a);

  using speech::Speaker;
  using O = speech::SpeakOptions;
  nb::class_<Speaker> type(module, "Speaker", "Text to speech, with Voxtral TTS.");
  define(
      type, "__init__",
      [](Speaker* self, const Path& path, const std::optional<Context>& context) {
        new (self) Speaker(Speaker::load(chosen(context), model_path(path)));
      },
      "From a Hugging Face folder or name.", "path"_a, "context"_a = nb::none());
  define_with(
      type, "speak",
      +[](const Speaker& self, std::string_view text, const O& options) {
        return Spoken{self.speak(text, options), self.sample_rate()};
      },
      "A long text is spoken in passages of whole sentences.", std::tuple("text"_a),
      key("voice", &O::voice), key("seed", &O::seed), key("max_frames", &O::max_frames));
  type.def_prop_ro("voices", &Speaker::voices);
}

}  // namespace

void bind_speech(nb::module_ module) {
  bind_recordings(module);
  bind_listening(module);
  bind_speaking(module);
}

}  // namespace ferrule::python
