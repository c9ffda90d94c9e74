#include "training/options.hpp"

#include <algorithm>
#include <cmath>

#include "base/refuse.hpp"
#include "base/unicode.hpp"
#include "rehearsal/fine_tuning.hpp"

namespace ferrule::tinyfoa {
namespace {

constexpr int64_t kMaxSlices = 256;
constexpr int64_t kMaxCount = 1'000'000'000;

void require_between(const char* name, int64_t value, int64_t min, int64_t max) {
  if (value < min || value > max) {
    refuse("tinyfoa: {} must be from {} to {}, not {}", name, min, max, value);
  }
}

// A model file could not hold them, which would show only once the training is done.
void require_utf8_names(const Dataset& data) {
  const Schema& schema = data.schema();
  if (!std::ranges::all_of(schema.class_names, is_utf8) ||
      !std::ranges::all_of(schema.feature_names, is_utf8) || !is_utf8(schema.label_name)) {
    refuse("{}: the name of a class or column is not UTF-8; rename it", data.name());
  }
}

}  // namespace

Blueprint blueprint_for(const Dataset& training, const TrainOptions& options,
                        bool by_first_release) {
  require_between("epochs", options.epochs, 0, kMaxCount);
  require_between("slices", options.slices, 1, kMaxSlices);
  require_between("batch", options.batch, 1, kMaxCount);
  if (!std::isfinite(options.learning_rate) || options.learning_rate < 0) {
    refuse("tinyfoa: the learning rate must be finite and above 0, not {}", options.learning_rate);
  }
  if (const double seconds = options.checkpoint_seconds.value_or(0);
      std::isnan(seconds) || seconds < 0) {
    refuse("tinyfoa: the seconds between checkpoints must be at least 0, not {}", seconds);
  }
  if (training.size() < 1) refuse("{}: it holds no data to learn from", training.name());
  require_utf8_names(training);
  const Architecture architecture =
      options.from ? options.from->architecture() : options.architecture;
  const bool is_dense = architecture == Architecture::fully_connected;
  const Readout readout = is_dense && !by_first_release ? Readout::votes : Readout::fixed;
  if (options.from) {
    return {architecture, with_new_classes(options.from->schema(), training),
            options.from->widths(), readout};
  }

  require_between("layers", is_dense ? options.layers : std::ssize(options.channels), 1,
                  kMaxLayers);
  const std::vector<int64_t> widths =
      is_dense ? std::vector(options.layers, options.width) : options.channels;
  for (const int64_t width : widths)
    require_between(is_dense ? "width" : "channels", width, 1, kMaxWidth);
  if (training.class_count() < 2) {
    refuse("{}: all its samples have one class, so there is nothing to learn", training.name());
  }
  return {architecture, training.schema(), widths, readout};
}

int64_t epochs_for(const TrainOptions& options, int64_t samples, int64_t batch, int64_t slices) {
  constexpr int64_t kSteps = 600;
  constexpr int64_t kMaxEpochs = 100;
  constexpr int64_t kFewestBlockSteps = 4;
  if (options.epochs != 0) return options.epochs;
  const int64_t steps_per_epoch = batch_count(samples, batch);
  const int64_t turns = options.schedule == Schedule::slice ? slices * slices : 1;
  return std::max(std::min(kMaxEpochs, batch_count(kSteps, steps_per_epoch)),
                  batch_count(turns * kFewestBlockSteps, steps_per_epoch));
}

double learning_rate_for(const TrainOptions& options, const Blueprint& blueprint,
                         int64_t block_steps) {
  if (options.learning_rate != 0) return options.learning_rate;
  if (blueprint.architecture == Architecture::locally_connected) return 1e-2;
  // The head's logits grow with the root of the width, so a narrow layer's weights must grow more.
  const double narrowness = std::sqrt(2000 / static_cast<double>(blueprint.widths.front()));
  const double haste = std::sqrt(150 / static_cast<double>(block_steps));
  return 1.5e-3 * narrowness * std::clamp(haste, 1.0, 4.0);
}

Recipe recipe_for(const TrainOptions& options, const Blueprint& blueprint, const TrainingPlan& plan,
                  int64_t samples, int64_t layer) {
  Recipe recipe{.schedule = options.schedule,
                .slices = plan.slices,
                .epochs = plan.epochs,
                .steps_per_epoch = batch_count(samples, plan.batch),
                .learning_rate = plan.learning_rate,
                .decay = options.decay,
                .spills = plan.spills,
                .scratch = options.scratch,
                .seed = {options.seed, kNoiseStream + (static_cast<uint64_t>(layer) << 48)}};
  if (blueprint.architecture != Architecture::fully_connected) return recipe;
  if (layer > 0 && options.learning_rate == 0) {
    // In a long run, a later dense layer overfits at the first one's rate.
    const auto block_steps = static_cast<double>(steps_per_block(options, plan, samples));
    recipe.learning_rate *= std::clamp(std::sqrt(300 / block_steps), 0.5, 1.0);
  }
  // Noise keeps a layer from learning by heart the samples that it meets again.
  if (blueprint.readout != Readout::votes || plan.epochs == 1) return recipe;
  recipe.sum_noise = 1;
  if (layer == 0) {
    // It averages out less over few steps, and among few inputs.
    const double strength = std::min(1.0, std::sqrt(static_cast<double>(recipe.steps()) / 600));
    const auto inputs = static_cast<double>(blueprint.schema.sample_shape.element_count());
    recipe.sum_noise = 0.5 * strength;
    recipe.input_noise = 0.4 * strength * std::min(1.0, std::sqrt(inputs / 100));
    // A few columns are no series, and neither are a window's features.
    constexpr double kShortestSeries = 16;
    const Schema& schema = blueprint.schema;
    if (schema.sample_shape.rank() == 1 && inputs >= kShortestSeries && !schema.window) {
      recipe.warp = 0.6;
    }
  }
  return recipe;
}

int64_t steps_per_block(const TrainOptions& options, const TrainingPlan& plan, int64_t samples) {
  const int64_t steps = plan.epochs * batch_count(samples, plan.batch);
  const int64_t turns = options.schedule == Schedule::slice ? plan.slices * plan.slices : 1;
  return std::max<int64_t>(steps / turns, 1);
}

}  // namespace ferrule::tinyfoa
