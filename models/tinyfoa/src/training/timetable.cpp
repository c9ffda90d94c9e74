#include "training/timetable.hpp"

#include <cmath>
#include <numbers>

namespace ferrule::tinyfoa {
namespace {

// Each turn starts Adam afresh, which wants some steps. Long turns would leave the last block only
// the tail of the decay.
constexpr int64_t kStepsPerTurn = 50;

/// Near-equal parts, with each inner cut at the nearest multiple of `step`.
std::vector<Range> cut(int64_t extent, int64_t parts, int64_t step) {
  parts = std::min(parts, extent);
  std::vector<Range> ranges;
  for (int64_t part = 1; part <= parts; ++part) {
    const int64_t stop = (extent * part / parts + step / 2) / step * step;
    ranges.push_back({ranges.empty() ? 0 : ranges.back().stop, part == parts ? extent : stop});
  }
  return ranges;
}

}  // namespace

Timetable::Timetable(const Geometry& geometry, const Recipe& recipe)
    : recipe_(recipe),
      rows_(cut(geometry.outputs, recipe.slices, 1)),
      // Blocks of whole words are repacked without their neighbours.
      columns_(cut(geometry.inputs, recipe.slices,
                   geometry.inputs / recipe.slices >= 2 * kWordBits ? kWordBits : 1)),
      steps_(recipe.steps()),
      turns_(std::max<int64_t>(1, steps_ / (block_count() * kStepsPerTurn)) * block_count()) {}

int64_t Timetable::turn(int64_t step) const {
  if (recipe_.schedule == Schedule::freeze) return step / recipe_.steps_per_epoch;
  if (block_count() == 1) return 0;
  return static_cast<int64_t>(static_cast<double>(step) * static_cast<double>(turns_) /
                              static_cast<double>(steps_));
}

bool Timetable::learns(int64_t block, int64_t turn) const {
  if (recipe_.schedule == Schedule::slice) return block == turn % block_count();
  const int64_t diagonal = (turn + 1) % recipe_.slices;
  const int64_t width = std::ssize(columns_);
  return block_count() == 1 || block != diagonal % std::ssize(rows_) * width + diagonal % width;
}

double Timetable::learning_rate(int64_t step) const {
  if (!recipe_.decay) return recipe_.learning_rate;
  const double done = static_cast<double>(step) / static_cast<double>(steps_);
  return recipe_.learning_rate * (1 + std::cos(std::numbers::pi * done)) / 2;
}

}  // namespace ferrule::tinyfoa
