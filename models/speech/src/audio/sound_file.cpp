#include "audio/sound_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <numeric>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "ferrule/audio.hpp"

namespace ferrule::speech {
namespace {

[[noreturn]] void refuse_unopened() {
  if (sf_error(nullptr) != SF_ERR_UNRECOGNISED_FORMAT) {
    refuse("it is cut off or damaged, or its encoding is not supported: {}", sf_strerror(nullptr));
  }
  refuse(
      "it is not audio in a format that can be read: WAV, FLAC, Ogg or MP3; convert any other, as "
      "with `ffmpeg -i FILE out.flac`");
}

/// A program that writes to a pipe cannot know the size, and puts one near 2 GiB or 4 GiB.
bool stands_for_unknown(int64_t bytes) {
  constexpr int64_t kTwoGibibytes = int64_t{1} << 31;
  constexpr int64_t kSlack = 1 << 25;
  return std::abs(bytes - kTwoGibibytes) < kSlack || std::abs(bytes - 2 * kTwoGibibytes) < kSlack ||
         bytes > kTwoGibibytes << 20;
}

int64_t little_endian(std::string_view bytes) {
  int64_t value = 0;
  for (size_t index = bytes.size(); index-- > 0;)
    value = value << 8 | static_cast<uint8_t>(bytes[index]);
  return value;
}

}  // namespace

Sound open_sound(int descriptor, int mode, SF_INFO& info) {
  lseek(descriptor, 0, SEEK_SET);
  // After a failure, some versions close the descriptor whatever they are told.
  return Sound(sf_open_fd(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), mode, &info, SF_TRUE));
}

bool is_audio_file(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  SF_INFO info{};
  return file.is_open() && open_sound(file.descriptor(), SFM_READ, info);
}

SoundFile::SoundFile(const std::string& path)
    : file_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (!file_.is_open() || fstat(file_.descriptor(), &status) != 0) {
    refuse("cannot be read: {}", last_error());
  }
  if (S_ISDIR(status.st_mode)) refuse("it is a folder; name the recordings in it");
  if (isatty(file_.descriptor()) != 0) refuse("it is a terminal; name a file, or pipe one in");
  bytes_ = status.st_size;
  if (!S_ISREG(status.st_mode)) spool_pipe();
  if (bytes_ == 0) refuse("it is empty");
  start();
  energies_.resize(info_.channels);
}

void SoundFile::start() {
  info_ = {};
  frames_read_ = 0;
  sound_ = open_sound(descriptor(), SFM_READ, info_);
  if (sound_ && is_unmeasured_mp3()) open_unmeasured_mp3();
  if (!sound_) refuse_unopened();
  check_header();
}

void SoundFile::spool_pipe() {
  // More than any tags before the sound. An endless stream of something else stops here.
  constexpr int64_t kBytesToRecognize = 32 << 20;
  spooled_.emplace("", "$TMPDIR");
  std::vector<std::byte> block(1 << 16);
  for (bytes_ = 0;;) {
    const ssize_t count = ::read(file_.descriptor(), block.data(), block.size());
    if (count == 0) return;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse("cannot be read: {}", last_error());
    spooled_->write(bytes_, std::span(block).first(count));
    bytes_ += count;
    if (bytes_ < kBytesToRecognize || bytes_ - count >= kBytesToRecognize) continue;
    SF_INFO info{};
    if (!open_sound(descriptor(), SFM_READ, info) &&
        sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT) {
      refuse_unopened();
    }
  }
}

std::string SoundFile::log() const {
  std::string text(1 << 14, '\0');
  text.resize(sf_command(sound_.get(), SFC_GET_LOG_INFO, text.data(), std::ssize(text)));
  return text;
}

// Only the log tells that the sound of a WAV, RF64, W64, AIFF or AU file is shorter than stated.
void SoundFile::check_header() const {
  for (const std::string& line : split_text(log(), '\n')) {
    for (const std::string chunk : {"data", "Riff size", "riff", "SSND", "Data Size"}) {
      int64_t stated = 0;
      int64_t found = 0;
      const std::string format = " " + chunk + " : %18" SCNd64 " (should be %18" SCNd64;
      if (std::sscanf(line.c_str(), format.c_str(), &stated, &found) == 2 && stated > found &&
          !stands_for_unknown(stated)) {
        refuse("it is cut off: its header states {} bytes, and {} are there", stated, found);
      }
    }
  }
}

/// An MP3 file states its length in a Xing or Info frame, if at all.
bool SoundFile::is_unmeasured_mp3() const {
  if ((info_.format & SF_FORMAT_TYPEMASK) != SF_FORMAT_MPEG) return false;
  std::array<uint8_t, 64> start{};
  if (pread(descriptor(), start.data(), start.size(), 0) < 0) return false;
  if (start[0] == 'I') {  // An ID3 tag, whose size has seven bits in each byte.
    const int64_t frame = 10 + (start[6] << 21 | start[7] << 14 | start[8] << 7 | start[9]);
    if (pread(descriptor(), start.data(), start.size(), frame) < 0) return false;
  }
  const std::string text(start.begin(), start.end());
  return text.find("Xing") == text.npos && text.find("Info") == text.npos;
}

// libsndfile would stop at a length that it estimates from the file's size and its first frame,
// which is too early if later frames are smaller. So the file's end is made to seem far away.
void SoundFile::open_unmeasured_mp3() {
  constexpr int64_t kRangeOfBitRates = 64;
  static constexpr auto kSelf = [](void* self) { return static_cast<const SoundFile*>(self); };
  SF_VIRTUAL_IO io{.get_filelen = [](void* self) { return kSelf(self)->bytes_; },
                   .seek = [](sf_count_t offset, int whence, void* self) -> sf_count_t {
                     const int64_t further =
                         whence == SEEK_END ? kRangeOfBitRates * kSelf(self)->bytes_ : 0;
                     return lseek(kSelf(self)->descriptor(), offset + further, whence);
                   },
                   .read = [](void* to, sf_count_t count, void* self) -> sf_count_t {
                     const int from = kSelf(self)->descriptor();
                     if (lseek(from, 0, SEEK_CUR) <= kSelf(self)->bytes_)
                       return ::read(from, to, count);
                     std::memset(to, 0, count);  // Where it looks for a tag.
                     return count;
                   },
                   .tell = [](void* self) -> sf_count_t {
                     return lseek(kSelf(self)->descriptor(), 0, SEEK_CUR);
                   }};
  lseek(descriptor(), 0, SEEK_SET);
  info_ = {};
  sound_.reset(sf_open_virtual(&io, SFM_READ, &info_, this));
  info_.frames = SF_COUNT_MAX;
}

std::string SoundFile::bytes_at(int64_t offset, size_t count) const {
  std::string bytes(count, '\0');
  bytes.resize(std::max<ssize_t>(pread(descriptor(), bytes.data(), count, offset), 0));
  return bytes;
}

/// What the decoder has left, but for tags, padding and a WAV file's other chunks.
int64_t SoundFile::unread_sound_bytes() const {
  constexpr int64_t kBlock = 4096;
  int64_t from = lseek(descriptor(), 0, SEEK_CUR);
  if (bytes_at(0, 4) == "RIFF") from = std::max(from, 8 + little_endian(bytes_at(4, 4)));
  int64_t end = bytes_ - (bytes_at(bytes_ - 128, 3) == "TAG" ? 128 : 0);
  if (bytes_at(end - 32, 8) == "APETAGEX") end -= little_endian(bytes_at(end - 20, 4));
  // Before an MP3 or FLAC stream, this tag is the start of another file.
  if (bytes_at(0, 4) == "RIFF" && bytes_at(from, 3) == "ID3") return 0;
  const std::string padding(kBlock, '\0');
  while (end > from && bytes_at(end - kBlock, kBlock) == padding) end -= kBlock;
  return end - from - kBlock;
}

void SoundFile::check_end() const {
  const int format = info_.format & SF_FORMAT_TYPEMASK;
  const auto seconds = [&](int64_t frames) {
    return static_cast<double>(frames) / info_.samplerate;
  };
  if (info_.frames == SF_COUNT_MAX) {
    if (format == SF_FORMAT_OGG && log().find("ended unexpectedly") != std::string::npos) {
      refuse("it is cut off after {:.2f} s", seconds(frames_read_));
    }
  } else if (frames_read_ < info_.frames) {
    refuse("it is cut off or damaged: it has {:.2f} s of the {:.2f} s that it states",
           seconds(frames_read_), seconds(info_.frames));
  }
  // These stop at the end of the first stream, or where its header says.
  constexpr std::array<int, 5> kStopping{SF_FORMAT_MPEG, SF_FORMAT_OGG, SF_FORMAT_FLAC,
                                         SF_FORMAT_WAV, SF_FORMAT_WAVEX};
  if ((std::ranges::count(kStopping, format) != 0 || frames_read_ == 0) &&
      unread_sound_bytes() > 0) {
    refuse(
        "its sound ends after {:.2f} s, but more follows, as in files that were joined or whose "
        "header was not finished; convert it, as with `ffmpeg -i FILE out.flac`, for an unfinished "
        "WAV file with `-ignore_length 1` first",
        seconds(frames_read_));
  }
}

bool SoundFile::rewind_if_cancelled() {
  // The sum of unrelated channels has all of their energy.
  constexpr double kCancelled = 0.2;
  if (mixed_energy_ >= kCancelled * std::reduce(energies_.begin(), energies_.end())) return false;
  only_channel_ = std::ranges::max_element(energies_) - energies_.begin();
  start();
  return true;
}

std::vector<float> SoundFile::read() {
  const int64_t channels = info_.channels;
  const int64_t most = std::max<int64_t>((1 << 15) / channels, 1);
  std::vector<float> samples(most * channels);
  const int64_t count = sf_readf_float(sound_.get(), samples.data(), most);
  frames_read_ += count;
  // A tag after the last frame makes FLAC's decoder stumble too.
  if (sf_error(sound_.get()) != SF_ERR_NO_ERROR && frames_read_ < info_.frames) {
    refuse("it is cut off or damaged after {:.2f} s: {}",
           static_cast<double>(frames_read_) / info_.samplerate, sf_strerror(sound_.get()));
  }
  if (count == 0) check_end();
  for (int64_t frame = 0; frame < count; ++frame) {
    const float* first = &samples[frame * channels];
    const float sum = std::accumulate(first, first + channels, 0.0F);
    mixed_energy_ += static_cast<double>(sum) * sum;
    for (int64_t channel = 0; channel < channels; ++channel) {
      energies_[channel] += static_cast<double>(first[channel]) * first[channel];
    }
    samples[frame] = only_channel_ ? first[*only_channel_] : sum / static_cast<float>(channels);
  }
  samples.resize(count);
  return samples;
}

}  // namespace ferrule::speech
