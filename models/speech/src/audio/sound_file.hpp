#pragma once

#include <sndfile.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/scratch_file.hpp"

namespace ferrule::speech {

struct CloseSound {
  void operator()(SNDFILE* sound) const { sf_close(sound); }
};
using Sound = std::unique_ptr<SNDFILE, CloseSound>;

/// Starts at the beginning of the file. Null after a failure, which sf_error(nullptr) then names.
Sound open_sound(int descriptor, int mode, SF_INFO& info);

/// Decodes a file or a pipe. libsndfile takes most files that are cut off for shorter ones, and
/// this does not. Its errors do not name the file.
class SoundFile {
 public:
  /// "-" is standard input.
  explicit SoundFile(const std::string& path);

  int64_t rate() const { return info_.samplerate; }
  /// The next samples, each the mean of the channels, or none at the end.
  std::vector<float> read();
  /// If the channels have cancelled, as those of a miswired cable do, returns true, and from then
  /// on read() gives the loudest one, from its start.
  bool rewind_if_cancelled();

 private:
  void spool_pipe();
  void start();
  std::string bytes_at(int64_t offset, size_t count) const;
  int64_t unread_sound_bytes() const;
  std::string log() const;
  void check_header() const;
  void check_end() const;
  bool is_unmeasured_mp3() const;
  void open_unmeasured_mp3();
  int descriptor() const { return spooled_ ? spooled_->descriptor() : file_.descriptor(); }

  File file_;
  /// A pipe's bytes, since several decoders must seek.
  std::optional<ScratchFile> spooled_;
  int64_t bytes_ = 0;
  SF_INFO info_{};
  Sound sound_;
  int64_t frames_read_ = 0;
  /// The energy of each channel, and of their sum.
  std::vector<double> energies_;
  double mixed_energy_ = 0;
  std::optional<int64_t> only_channel_;
};

}  // namespace ferrule::speech
