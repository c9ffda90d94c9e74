#include <cmath>

#include "base/refuse.hpp"
#include "ferrule/speech.hpp"

namespace ferrule::speech {
namespace {

/// On one line, since a blank one ends a cue.
std::string as_cue_text(SubtitleFormat format, std::string_view text) {
  // SRT has no escapes. An invisible word joiner keeps players from seeing a tag or a time.
  constexpr std::string_view kJoiner = "\u2060";
  std::string cue;
  for (const char letter : text) {
    if (static_cast<uint8_t>(letter) < ' ') {
      cue += ' ';
    } else if (format == SubtitleFormat::vtt) {
      cue += letter == '&'   ? "&amp;"
             : letter == '<' ? "&lt;"
             : letter == '>' ? "&gt;"
                             : std::string{letter};
    } else {
      if (letter == '>' && cue.ends_with("--")) cue += kJoiner;
      cue += letter;
      if (letter == '<' || letter == '{' || letter == '\\') cue += kJoiner;
    }
  }
  return cue;
}

}  // namespace

std::string timestamp(double seconds) {
  const int64_t time = std::llround(seconds * 1000);
  return fmt::format("{:02}:{:02}:{:02}.{:03}", time / 3'600'000, time / 60'000 % 60,
                     time / 1000 % 60, time % 1000);
}

std::string subtitle_header(SubtitleFormat format) {
  return format == SubtitleFormat::vtt ? "WEBVTT\n\n" : "";
}

std::string subtitle_cue(SubtitleFormat format, int64_t number, const Segment& segment) {
  std::string times = timestamp(segment.start) + " --> " + timestamp(segment.end);
  if (format == SubtitleFormat::srt) {
    std::ranges::replace(times, '.', ',');
    times.insert(0, fmt::format("{}\n", number));
  }
  return fmt::format("{}\n{}\n\n", times, as_cue_text(format, segment.text));
}

}  // namespace ferrule::speech
