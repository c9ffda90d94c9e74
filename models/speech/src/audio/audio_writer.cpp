#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "audio/sound_file.hpp"
#include "base/atomic_file.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "ferrule/audio.hpp"

namespace ferrule::speech {
namespace {

int format_for(const std::string& path, bool floats) {
  const std::string ending = ascii_lower(std::filesystem::path(path).extension().native());
  if (ending == ".wav") return SF_FORMAT_WAV | (floats ? SF_FORMAT_FLOAT : SF_FORMAT_PCM_16);
  if (floats) refuse("{}: only a .wav file can hold floats", path);
  if (ending == ".flac") return SF_FORMAT_FLAC | SF_FORMAT_PCM_16;
  if (ending == ".ogg") return SF_FORMAT_OGG | SF_FORMAT_VORBIS;
  if (ending == ".mp3") return SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;
  refuse("{}: the name must end in .wav, .flac, .ogg or .mp3, which chooses the format", path);
}

}  // namespace

struct AudioWriter::State {
  [[noreturn]] void fail(const char* cause) const {
    throw Error(fmt::format("{}: cannot write it: {}", path, cause));
  }

  std::string path;
  bool floats;
  /// Encoders go back to finish their headers, and a run that is killed leaves nothing behind.
  ScratchFile encoded{"", "$TMPDIR"};
  Sound sound;
};

AudioWriter::AudioWriter(const std::string& path, int64_t rate, bool floats)
    : state_(std::make_unique<State>()) {
  state_->path = path;
  state_->floats = floats;
  SF_INFO info{.samplerate = static_cast<int>(std::clamp<int64_t>(rate, 0, INT32_MAX)),
               .channels = 1,
               .format = format_for(path, floats)};
  state_->sound = open_sound(state_->encoded.descriptor(), SFM_WRITE, info);
  if (!state_->sound) refuse("{}: cannot write it at {} Hz: {}", path, rate, sf_strerror(nullptr));
  // That chunk holds the time of day.
  sf_command(state_->sound.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);
}

AudioWriter::~AudioWriter() = default;

void AudioWriter::write(std::span<const float> samples) {
  if (!state_->sound) refuse("{}: it has been committed", state_->path);
  // Vorbis keeps what it is given on the stack.
  constexpr size_t kBlock = 1 << 14;
  for (size_t done = 0; done < samples.size(); done += kBlock) {
    const auto part = samples.subspan(done, std::min(kBlock, samples.size() - done));
    std::vector block(part.begin(), part.end());
    if (!state_->floats) {
      for (float& sample : block) sample = std::clamp(sample, -1.0F, 1.0F);
    }
    if (sf_write_float(state_->sound.get(), block.data(), std::ssize(block)) != std::ssize(block)) {
      state_->fail(sf_strerror(state_->sound.get()));
    }
  }
}

void AudioWriter::commit() {
  if (!state_->sound) refuse("{}: it has been committed", state_->path);
  if (const int error = sf_close(state_->sound.release())) state_->fail(sf_error_number(error));
  const int64_t size = lseek(state_->encoded.descriptor(), 0, SEEK_END);
  AtomicFile file(state_->path);
  std::vector<std::byte> block;
  for (int64_t done = 0; done < size; done += std::ssize(block)) {
    block.resize(std::min<int64_t>(size - done, 1 << 20));
    state_->encoded.read(done, block);
    file.write(block);
  }
  file.commit();
}

}  // namespace ferrule::speech
