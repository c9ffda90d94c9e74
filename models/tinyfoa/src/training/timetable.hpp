#pragma once

#include "ferrule/tinyfoa.hpp"
#include "layers/binary_layer.hpp"

namespace ferrule::tinyfoa {

/// Everything that settles how one layer's steps go.
struct Recipe {
  Schedule schedule = Schedule::slice;
  int64_t slices = 1;
  int64_t epochs = 1;
  int64_t steps_per_epoch = 1;
  double learning_rate = 0;
  bool decay = true;
  bool spills = false;
  std::string scratch;
  /// The deviations of the noise that is added to the inputs, and to the sums in units of their
  /// mean magnitude.
  double input_noise = 0;
  double sum_noise = 0;
  /// How much a Warp changes the inputs, in their deviations.
  double warp = 0;
  /// Each step takes three streams from this one on.
  Seed seed;

  int64_t steps() const { return epochs * steps_per_epoch; }
};

/// Cuts a layer's weights into blocks, and says which of them learn at each step, and how fast.
class Timetable {
 public:
  Timetable(const Geometry& geometry, const Recipe& recipe);

  int64_t block_count() const { return std::ssize(rows_) * std::ssize(columns_); }
  Range rows(int64_t block) const { return rows_[block / columns_.size()]; }
  Range columns(int64_t block) const { return columns_[block % columns_.size()]; }

  /// A turn is a run of steps in which the same blocks learn.
  int64_t turn(int64_t step) const;
  bool learns(int64_t block, int64_t turn) const;
  double learning_rate(int64_t step) const;

 private:
  Recipe recipe_;
  std::vector<Range> rows_;
  std::vector<Range> columns_;
  int64_t steps_;
  int64_t turns_;
};

}  // namespace ferrule::tinyfoa
