#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {

/// One sample's raw values, in groups of equal length that share their statistics.
struct Sample {
  int64_t index = 0;
  int32_t label = 0;
  std::span<const float> values;
  int64_t groups = 1;

  std::span<const float> group(int64_t number) const {
    const size_t length = values.size() / groups;
    return values.subspan(number * length, length);
  }
};

using SampleVisitor = std::function<void(const Sample&)>;

/// Visits every sample in order, and holds only a few at a time.
void for_each_sample(const Context& context, const Dataset& data, const SampleVisitor& visit);
/// Visits at most `count` samples, which are the same in every run.
void for_some_samples(const Context& context, const Dataset& data, int64_t count,
                      const SampleVisitor& visit);

bool holds_bytes(const Context& context, const Dataset& data);
/// Whether the samples are images of 8 bits, in which every value is an ordinary one.
inline bool holds_pixels(const Context& context, const Dataset& data) {
  return data.sample_shape().rank() > 1 && holds_bytes(context, data);
}
/// For messages: `column "ax"`, `input 3`, `channel 1` or `the input`.
std::string group_name(const Schema& schema, int64_t group);

/// Gives a note for each of the first few samples, and then one for all the others.
class SampleNotes {
 public:
  SampleNotes(const Dataset& data, const NoteTaker& on_note) : data_(data), on_note_(on_note) {}

  void add(int64_t sample, const std::string& text);
  /// `state` ends "N samples in all are ...".
  void send(std::string_view state) const;

 private:
  const Dataset& data_;
  const NoteTaker& on_note_;
  std::vector<std::string> notes_;
  int64_t count_ = 0;
};

}  // namespace ferrule::tinyfoa
