#include "listening/pauses.hpp"

#include <algorithm>
#include <limits>

#include "listening/log_mel.hpp"

namespace ferrule::speech {
namespace {

constexpr int64_t kBlockFrames = 10;
constexpr int64_t kBlock = kBlockFrames * LogMel::kHop;
constexpr int64_t kSteadyBlocks = 10;
/// In each of these, noise changes by about 2 dB in a second, and speech by 20 or more.
constexpr int64_t kBands = 4;
constexpr double kSteadyDecibels = 6;
/// log10 of the power of the last bit of 16-bit samples.
constexpr double kInaudible = -8.5;

}  // namespace

Pauses::Pauses(const Tensor& log_mel, int64_t samples) {
  const int64_t blocks = std::min(samples / kBlock, log_mel.shape(0) / kBlockFrames);
  if (blocks == 0) return;
  const int64_t bands = std::min(kBands, log_mel.shape(1));
  const int64_t width = log_mel.shape(1) / bands;
  const Tensor heard = slice_block(log_mel, {0, 0}, {blocks * kBlockFrames, bands * width});
  const Tensor decibels =
      10.0 * mean(maximum(heard, kInaudible).reshape({blocks, kBlockFrames, bands, width}), {1, 3});
  levels_ = mean(decibels, {1}).to_vector();

  const int64_t length = std::min(kSteadyBlocks, blocks);
  const Tensor seconds = unfold(decibels, 0, length, 1);
  const std::vector<float> changes =
      amax(amax(seconds, {2}) + amax(-seconds, {2}), {1}).to_vector();
  std::vector<bool> changing(blocks, true);
  for (size_t first = 0; first < changes.size(); ++first) {
    if (changes[first] < kSteadyDecibels) std::fill_n(changing.begin() + first, length, false);
  }
  // One block alone is a click, or the step from one steady level to another.
  for (int64_t block = 0; block < blocks; ++block) {
    is_sound_.push_back(changing[block] && ((block > 0 && changing[block - 1]) ||
                                            (block + 1 < blocks && changing[block + 1])));
  }
}

int64_t Pauses::sound_in(int64_t begin, int64_t end) const {
  const auto at = [&](int64_t block) {
    return is_sound_.begin() + std::clamp<int64_t>(block, 0, std::ssize(is_sound_));
  };
  if (begin >= end) return 0;
  return kBlock * std::count(at(begin / kBlock), at((end + kBlock - 1) / kBlock), true);
}

std::pair<int64_t, int64_t> Pauses::trimmed(int64_t begin, int64_t end) const {
  int64_t first = begin / kBlock;
  int64_t last = std::min((end + kBlock - 1) / kBlock, std::ssize(is_sound_));
  while (first < last && !is_sound_[first]) ++first;
  while (first < last && !is_sound_[last - 1]) --last;
  if (first >= last) return {begin, end};
  // A word may fade in and out for a block.
  return {std::max(begin, (first - 1) * kBlock), std::min(end, (last + 1) * kBlock)};
}

std::optional<int64_t> Pauses::first_gap(int64_t length) const {
  int64_t after_sound = 0;
  for (int64_t block = 0; block < std::ssize(is_sound_); ++block) {
    if (!is_sound_[block]) continue;
    if (after_sound > 0 && (block - after_sound) * kBlock >= length) return after_sound * kBlock;
    after_sound = block + 1;
  }
  return std::nullopt;
}

int64_t Pauses::quietest(int64_t begin, int64_t end) const {
  int64_t best = end;
  float lowest = std::numeric_limits<float>::infinity();
  for (int64_t block = std::max<int64_t>((begin + kBlock - 1) / kBlock, 1);
       block * kBlock <= end && block < std::ssize(levels_); ++block) {
    const float level = levels_[block - 1] + levels_[block];
    if (level > lowest) continue;
    lowest = level;
    best = block * kBlock;
  }
  return best;
}

}  // namespace ferrule::speech
