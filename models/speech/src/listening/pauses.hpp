#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ferrule/ops.hpp"

namespace ferrule::speech {

/// Where a chunk is silent. The level of speech changes with every syllable, so silence is any
/// second whose level does not. That holds for hiss and hum at any volume, and for no faint voice.
/// Places are in samples, and are resolved to a tenth of a second.
class Pauses {
 public:
  /// From what LogMel gives, of which only the first `samples` are not padding.
  Pauses(const Tensor& log_mel, int64_t samples);

  /// How many of the samples from `begin` to `end` are not silent.
  int64_t sound_in(int64_t begin, int64_t end) const;
  /// That stretch without the silence at its start and its end.
  std::pair<int64_t, int64_t> trimmed(int64_t begin, int64_t end) const;
  /// Where the first silence of that length starts that has sound on both sides.
  std::optional<int64_t> first_gap(int64_t length) const;
  /// The middle of the quietest fifth of a second from `begin` to `end`; `end` if there is none.
  int64_t quietest(int64_t begin, int64_t end) const;

 private:
  /// For each tenth of a second.
  std::vector<float> levels_;
  std::vector<bool> is_sound_;
};

}  // namespace ferrule::speech
