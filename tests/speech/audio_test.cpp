#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::test;
using speech::Recording;

namespace audio_test {

constexpr int kWav = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
constexpr int kMp3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;
constexpr int kVorbis = SF_FORMAT_OGG | SF_FORMAT_VORBIS;
constexpr std::array kFormats{kWav,
                              SF_FORMAT_WAV | SF_FORMAT_FLOAT,
                              SF_FORMAT_RF64 | SF_FORMAT_PCM_24,
                              SF_FORMAT_AIFF | SF_FORMAT_PCM_16,
                              SF_FORMAT_FLAC | SF_FORMAT_PCM_16,
                              kVorbis,
                              SF_FORMAT_OGG | SF_FORMAT_OPUS,
                              kMp3};

const std::string kId3Tag = std::string("ID3\3\0\0\0\0\1\0", 10) + std::string(128, '\0');

/// Away from the ends, where a filter rings.
float distance_from_tone(const Recording& recording, double seconds) {
  const Samples wanted = tone(440, seconds);
  const Samples got = samples_of(recording);
  BOOST_REQUIRE_EQUAL(got.size(), wanted.size());
  float largest = 0;
  for (size_t index = 2'000; index + 2'000 < got.size(); ++index) {
    largest = std::max(largest, std::abs(got[index] - wanted[index]));
  }
  return largest;
}

struct Files : TempDir {
  std::string encoded(const Samples& samples, int format, int rate = 16'000,
                      int channels = 1) const {
    return read_file(write_sound(path() / "encoded", samples, rate, format, channels));
  }
  Recording open(const std::string& bytes) const { return Recording::open(write("sound", bytes)); }
  Recording open_pipe(const std::string& bytes) const {
    const std::string pipe = path() / "pipe";
    mkfifo(pipe.c_str(), 0600);
    const std::jthread writer([&] { std::ofstream(pipe) << bytes; });
    return Recording::open(pipe);
  }
};

}  // namespace audio_test

BOOST_FIXTURE_TEST_SUITE(audio_test, Files)

BOOST_AUTO_TEST_CASE(each_format_from_a_file_or_a_pipe) {
  for (const int format : kFormats) {
    BOOST_TEST_INFO_SCOPE("format " << format);
    const std::string bytes = encoded(tone(440, 0.5, 48'000), format, 48'000, 2);
    const bool is_lossy = (format & SF_FORMAT_TYPEMASK) == SF_FORMAT_OGG || format == kMp3;
    BOOST_TEST(distance_from_tone(open(bytes), 0.5) < (is_lossy ? 0.05 : 1e-3));
    BOOST_CHECK(samples_of(open_pipe(bytes)) == samples_of(open(bytes)));
  }
}

BOOST_AUTO_TEST_CASE(any_rate_and_channels) {
  for (const int rate : {8'000, 11'025, 44'100, 192'000}) {
    BOOST_TEST(distance_from_tone(open(encoded(tone(440, 1, rate), kWav, rate, 6)), 1) < 1e-3);
  }
  // What 16 kHz cannot hold is filtered out, and not folded down.
  const Samples high = Recording(tone(12'000, 1, 44'100), 44'100).read(2'000, 12'000);
  BOOST_TEST(std::ranges::max(high) < 1e-4);
  CHECK_ERROR(InputError, open(encoded(tone(1, 1, 50), kWav, 50)), "its rate is 50 Hz");
}

BOOST_AUTO_TEST_CASE(a_long_recording_reads_back_exactly) {
  const Samples samples = hiss(70, 1);
  const Recording recording(samples, 16'000);
  BOOST_CHECK(samples_of(recording) == samples);
  BOOST_CHECK(recording.read(1'100'000, 99'999) ==
              Samples(samples.begin() + 1'100'000, samples.end()));
  BOOST_TEST(recording.read(recording.size() + 1, 5).empty());
}

BOOST_AUTO_TEST_CASE(a_cut_off_file_is_refused) {
  for (const int format : kFormats) {
    BOOST_TEST_INFO_SCOPE("format " << format);
    const std::string bytes = encoded(hiss(3, 0.3F), format);
    CHECK_ERROR(InputError, open(bytes.substr(0, bytes.size() * 3 / 4)), "sound: it is cut off");
    CHECK_ERROR(InputError, open_pipe(bytes.substr(0, bytes.size() * 3 / 4)),
                "pipe: it is cut off");
  }
  CHECK_ERROR(InputError, open(encoded(hiss(1, 0.3F), kWav).substr(0, 30)), "it is cut off");
}

BOOST_AUTO_TEST_CASE(what_programs_write_to_a_pipe_is_whole) {
  std::string wav = encoded(tone(440, 1), kWav);
  for (const size_t place : {4, 40}) wav.replace(place, 4, "\xFF\xFF\xFF\xFF");
  BOOST_TEST(distance_from_tone(open_pipe(wav), 1) < 1e-3);
  std::string flac = encoded(tone(440, 1), SF_FORMAT_FLAC | SF_FORMAT_PCM_16);
  flac.replace(22, 4, 4, '\0');  // The count of samples.
  BOOST_TEST(distance_from_tone(open_pipe(flac), 1) < 1e-3);
  // Its first frame is now an ordinary one, and larger than most.
  std::string mp3 = encoded(tone(440, 2), kMp3);
  mp3.replace(mp3.find("Xing"), 4, 4, '\0');
  for (const std::string& tag : {std::string(), kId3Tag}) {
    BOOST_TEST(std::abs(open_pipe(tag + mp3).seconds() - 2.1) < 0.1);
  }
}

BOOST_AUTO_TEST_CASE(tags_are_no_damage) {
  const std::string after = "TAG" + std::string(125, ' ');
  for (const int format : {kMp3, SF_FORMAT_FLAC | SF_FORMAT_PCM_16}) {
    const std::string bytes = kId3Tag + encoded(hiss(2, 0.3F), format);
    BOOST_TEST(open(bytes + after).size() == 32'000);
    BOOST_TEST(open(bytes + std::string(50'000, '\0')).size() == 32'000);
    CHECK_ERROR(InputError, open(bytes.substr(0, bytes.size() / 2)), "it is cut off");
  }
}

BOOST_AUTO_TEST_CASE(joined_files_do_not_lose_their_second_half) {
  for (const int format : {kMp3, kVorbis, SF_FORMAT_FLAC | SF_FORMAT_PCM_16}) {
    CHECK_ERROR(InputError, open(encoded(hiss(4, 0.3F), format) + encoded(hiss(5, 0.3F), format)),
                "as in files that were joined");
  }
}

BOOST_AUTO_TEST_CASE(an_unfinished_header_loses_no_sound) {
  const std::string header = encoded(hiss(1, 0.3F), kWav).substr(0, 44);
  CHECK_ERROR(InputError, open(header + encoded(hiss(3, 0.3F), kWav).substr(44)),
              "header was not finished");
}

BOOST_AUTO_TEST_CASE(channels_of_opposite_phase_do_not_cancel) {
  Samples frames;
  for (const float sample : tone(440, 1)) frames.insert(frames.end(), {sample * -0.98F, sample});
  const std::string file = path() / "opposite.wav";
  SF_INFO info{.samplerate = 16'000, .channels = 2, .format = kWav};
  SNDFILE* sound = sf_open(file.c_str(), SFM_WRITE, &info);
  sf_write_float(sound, frames.data(), std::ssize(frames));
  sf_close(sound);
  BOOST_TEST(distance_from_tone(Recording::open(file), 1) < 1e-3);
}

BOOST_AUTO_TEST_CASE(other_faults_are_named) {
  CHECK_ERROR(InputError, open(""), "sound: it is empty");
  CHECK_ERROR(InputError, open(encoded({}, kWav)), "it holds no samples");
  CHECK_ERROR(InputError, open("These are only words, and no sound.\n"), "it is not audio");
  CHECK_ERROR(InputError, open(encoded({0, NAN}, SF_FORMAT_WAV | SF_FORMAT_FLOAT)),
              "samples is nan");
  CHECK_ERROR(InputError, Recording::open(path()), "it is a folder");
  CHECK_ERROR(InputError, Recording::open(path() / "missing.wav"), "missing.wav: cannot be read");
  CHECK_ERROR(InputError, Recording::open("/dev/zero"), "it is not audio");
}

BOOST_AUTO_TEST_CASE(a_written_file_is_whole_or_absent) {
  for (const char* name : {"a.WAV", "a.flac", "a.ogg", "a.mp3"}) {
    const std::string file = write(name, "earlier");
    speech::AudioWriter writer(file, 24'000);
    writer.write(tone(440, 1, 24'000));
    BOOST_TEST(read_file(file) == "earlier");
    writer.commit();
    BOOST_TEST(distance_from_tone(Recording::open(file), 1) < 0.05);
  }
  for (const bool floats : {false, true}) {
    speech::AudioWriter writer(path() / "loud.wav", 16'000, floats);
    writer.write(Samples{3});
    writer.commit();
    BOOST_TEST(std::abs(samples_of(Recording::open(path() / "loud.wav")).at(0) - (floats ? 3 : 1)) <
               1e-4);
  }
  CHECK_ERROR(InputError, speech::AudioWriter(path() / "a.m4a", 16'000), "must end in .wav");
}

BOOST_AUTO_TEST_SUITE_END()
