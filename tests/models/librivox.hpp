#pragma once

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "ferrule/speech.hpp"
#include "support/tensors.hpp"

namespace ferrule::test {

/// The five clips of Debian's pocketsphinx-testdata, in the book's order.
inline std::vector<speech::Recording> librivox_clips() {
  std::vector<speech::Recording> clips;
  for (const char* number : {"0870", "0880", "0890", "0920", "0930"}) {
    clips.push_back(speech::Recording::open(fmt::format(
        "/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-{}.wav",
        number)));
  }
  return clips;
}

/// Words of each clip's published transcription, one early and one late, that no other clip has.
inline constexpr std::array<std::array<std::string_view, 2>, 5> kClipWords{
    {{"john", "do for them"},
     {"he was not", "young man"},
     {"unless", "selfish"},
     {"married", "respectable"},
     {"might even", "himself"}}};

inline speech::Transcriber whisper(const std::string& size) {
  return speech::Transcriber::load(context("highway"),
                                   FERRULE_MODEL_CACHE "/openai/whisper-" + size);
}

}  // namespace ferrule::test
