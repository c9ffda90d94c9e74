#include <soxr.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "audio/sound_file.hpp"
#include "base/refuse.hpp"
#include "ferrule/audio.hpp"
#include "ferrule/interruptible.hpp"

namespace ferrule::speech {
namespace {

constexpr int64_t kSamplesInMemory = 1 << 20;

using Resampler = std::unique_ptr<soxr, decltype(&soxr_delete)>;

Resampler resampler_from(int64_t rate) {
  constexpr int64_t kLowestRate = 1'000;
  constexpr int64_t kHighestRate = 1'536'000;
  if (rate < kLowestRate || rate > kHighestRate) {
    refuse("its rate is {} Hz, but must be from {} to {}", rate, kLowestRate, kHighestRate);
  }
  soxr_error_t error = nullptr;
  Resampler resampler(soxr_create(static_cast<double>(rate), Recording::kRate, 1, &error, nullptr,
                                  nullptr, nullptr),
                      soxr_delete);
  if (error != nullptr) throw Error(fmt::format("cannot resample: {}", error));
  return resampler;
}

void check_samples(std::span<const float> samples) {
  // Far above full scale, and low enough that no power overflows.
  constexpr float kLoudest = 1e10;
  for (const float sample : samples) {
    if (std::abs(sample) <= kLoudest) continue;
    refuse("it is damaged: one of its samples is {}", sample);
  }
}

}  // namespace

struct Recording::State {
  /// `next` gives the samples a block at a time, and then none.
  void take(int64_t rate, const std::function<std::vector<float>()>& next) {
    const Resampler resampler = resampler_from(rate);
    std::vector<float> resampled(1 << 16);
    for (bool ended = false; !ended;) {
      Interruptible::poll();
      const std::vector<float> block = next();
      check_samples(block);
      ended = block.empty();
      // No input at all makes it give what it has held back.
      for (size_t used = 0, taken = 0, made = 1; ended ? made != 0 : used < block.size();
           used += taken) {
        if (soxr_error_t error =
                soxr_process(resampler.get(), ended ? nullptr : &block[used], block.size() - used,
                             &taken, resampled.data(), resampled.size(), &made)) {
          throw Error(fmt::format("cannot resample: {}", error));
        }
        append(std::span(resampled).first(made));
      }
    }
    if (size == 0) refuse("it is empty: it holds no samples");
  }

  void append(std::span<const float> samples) {
    const int64_t held = std::min(std::ssize(samples), kSamplesInMemory - std::ssize(first));
    first.insert(first.end(), samples.begin(), samples.begin() + held);
    if (held < std::ssize(samples)) {
      if (!rest) rest.emplace("", "$TMPDIR");
      rest->write(offset_of(size + held), std::as_bytes(samples.subspan(held)));
    }
    size += std::ssize(samples);
  }

  static uint64_t offset_of(int64_t sample) { return (sample - kSamplesInMemory) * sizeof(float); }

  std::string name = "the recording";
  int64_t size = 0;
  std::vector<float> first;
  std::optional<ScratchFile> rest;
};

Recording Recording::open(const std::string& path) {
  auto state = std::make_shared<State>();
  state->name = path == "-" ? "standard input" : path;
  try {
    SoundFile file(path);
    state->take(file.rate(), [&] { return file.read(); });
    if (file.rewind_if_cancelled()) {
      state->size = 0;
      state->first.clear();
      state->take(file.rate(), [&] { return file.read(); });
    }
  } catch (const InputError& error) {
    refuse("{}: {}", state->name, error.what());
  }
  return Recording(std::move(state));
}

Recording::Recording(std::span<const float> samples, int64_t rate) {
  auto state = std::make_shared<State>();
  blame(state->name, [&] {
    // Integers that were only converted would be heard as noise, and give no text.
    constexpr float kFarOverFullScale = 100;
    for (const float sample : samples) {
      if (!std::isfinite(sample) || std::abs(sample) <= kFarOverFullScale) continue;
      refuse("a sample is {}, but full scale is 1; divide 16-bit samples by 32768", sample);
    }
    state->take(rate, [&] {
      const auto block = samples.first(std::min<size_t>(samples.size(), 1 << 15));
      samples = samples.subspan(block.size());
      return std::vector(block.begin(), block.end());
    });
  });
  state_ = std::move(state);
}

const std::string& Recording::name() const { return state_->name; }

int64_t Recording::size() const { return state_->size; }

std::vector<float> Recording::read(int64_t start, int64_t count) const {
  if (start < 0 || count < 0) refuse("{}: cannot read {} samples from {}", name(), count, start);
  std::vector<float> samples(std::clamp<int64_t>(size() - start, 0, count));
  const int64_t held = std::clamp<int64_t>(kSamplesInMemory - start, 0, std::ssize(samples));
  if (held > 0) std::copy_n(state_->first.begin() + start, held, samples.begin());
  if (held < std::ssize(samples)) {
    state_->rest->read(State::offset_of(start + held),
                       std::as_writable_bytes(std::span(samples).subspan(held)));
  }
  return samples;
}

}  // namespace ferrule::speech
