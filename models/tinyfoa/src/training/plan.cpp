#include "training/plan.hpp"

#include <unistd.h>

#include <fstream>

#include "base/refuse.hpp"
#include "ferrule/plan.hpp"
#include "layers/standardize.hpp"
#include "training/layer_trainer.hpp"
#include "training/options.hpp"

namespace ferrule::tinyfoa {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
// Code, libraries and heap, as measured for the command line with room to spare. Using a constant
// where it suffices gives every run of a command the same plan.
constexpr size_t kProgramBytes = 11 * kMiB;
// What training adds to a program that is larger than that.
constexpr size_t kTrainingCodeBytes = kMiB;
// Each thread's workspace and stack.
constexpr size_t kThreadBytes = kMiB;
// The tensor handles of each tile, and its entries in a checkpoint's header.
constexpr size_t kTileBytes = 4096;
constexpr int64_t kSmallestBatch = 10;

size_t program_bytes() {
  size_t total_pages = 0;
  size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  const size_t needed = resident_pages * sysconf(_SC_PAGESIZE) + kTrainingCodeBytes;
  return std::max(kProgramBytes, (needed + kMiB - 1) / kMiB * kMiB);
}

/// One batch of zeros in the training data's form.
class Blank : public Dataset {
 public:
  Blank(const Schema& schema, DType dtype, int64_t count)
      : schema_(schema), dtype_(dtype), count_(count) {}

  std::string name() const override { return "the plan's data"; }
  const Schema& schema() const override { return schema_; }
  int64_t size() const override { return count_; }
  Batch read(const Context& context, std::span<const int64_t> indices) const override {
    const int64_t count = std::ssize(indices);
    return {context.ones(schema_.batch_shape(count), dtype_), context.ones({count}, DType::i32)};
  }

 private:
  const Schema& schema_;
  DType dtype_;
  int64_t count_;
};

class Planner {
 public:
  Planner(const Context& context, const Dataset& training, const TrainOptions& options)
      : options_(options),
        blueprint_(blueprint_for(training, options)),
        samples_(training.size()),
        fixed_bytes_(program_bytes() + context.threads() * kThreadBytes),
        dtype_(training.read(shapes_, std::vector<int64_t>{0}).samples.dtype()) {}

  TrainingPlan choose() const {
    if (options_.memory_budget == 0) return rehearse(options_.slices, options_.batch, false);
    // From the least harm to the most: a scratch file changes no result, and slices change it less
    // than a small batch does.
    size_t smallest = SIZE_MAX;
    for (int64_t batch = std::min(options_.batch, samples_);; batch /= 2) {
      for (const int64_t slices : slice_counts()) {
        for (const bool spills : {false, true}) {
          if (spills && options_.schedule != Schedule::slice) continue;
          const TrainingPlan plan = rehearse(slices, batch, spills);
          if (plan.peak_bytes <= options_.memory_budget) return plan;
          smallest = std::min(smallest, plan.peak_bytes);
        }
      }
      if (batch / 2 < kSmallestBatch) break;
    }
    refuse("tinyfoa: a memory budget of {:.4g}M cannot be met; the smallest that can is {}M{}",
           static_cast<double>(options_.memory_budget) / kMiB, (smallest + kMiB - 1) / kMiB,
           options_.schedule == Schedule::freeze ? ", or less with --schedule slice" : "");
  }

 private:
  std::vector<int64_t> slice_counts() const {
    std::vector<int64_t> counts{options_.slices};
    for (const int64_t more : {2, 3, 4, 6, 8, 12}) {
      if (more > options_.slices && options_.schedule == Schedule::slice) counts.push_back(more);
    }
    return counts;
  }

  TrainingPlan rehearse(int64_t slices, int64_t batch, bool spills) const {
    batch = std::min(batch, samples_);
    TrainingPlan plan{.epochs = epochs_for(options_, samples_, batch),
                      .slices = slices,
                      .batch = batch,
                      .spills = spills};
    plan.learning_rate =
        learning_rate_for(options_, blueprint_, steps_per_block(options_, plan, samples_));
    shapes_.reset_peak_bytes();
    const Blank data(blueprint_.schema, dtype_, batch);
    Model model(shapes_, blueprint_.schema, blueprint_.architecture);
    measure_statistics(model.input(), data, batch);
    size_t tiles = 0;
    for (const int64_t width : blueprint_.widths) {
      model.add_layer(width);
      tiles = std::max(tiles, rehearse_last_layer(model, data, plan));
      const BinaryLayer& layer = model.binary_layer(model.layer_count() - 1);
      plan.parameters += layer.geometry().weight_count() + layer.output_features();
      model.logits(data.read(shapes_, std::vector<int64_t>(1)).samples);
    }
    for (const auto& [name, parameter] : model.named_parameters()) {
      plan.weight_bytes += parameter.value().byte_size();
    }
    plan.tensor_bytes = shapes_.memory_statistics().peak_bytes;
    // A data set gathers each batch in a buffer of its own.
    const size_t gathered = byte_size(blueprint_.schema.batch_shape(batch), dtype_);
    plan.peak_bytes = fixed_bytes_ + buffer_allowance(plan) + gathered + tiles * kTileBytes;
    return plan;
  }

  /// Returns the number of tiles.
  size_t rehearse_last_layer(const Model& model, const Blank& data,
                             const TrainingPlan& plan) const {
    const int64_t index = model.layer_count() - 1;
    BinaryLayer& layer = model.binary_layer(index);
    // With one step for each block, a step's number is its block's.
    Recipe recipe = recipe_for(options_, plan, samples_);
    recipe.epochs = Timetable(layer.geometry(), recipe).block_count();
    recipe.steps_per_epoch = 1;
    const Batch batch = data.read(shapes_, std::vector<int64_t>(plan.batch));
    Tensor x = model.input()(batch.samples);
    if (index > 0) {
      x = shapes_.zeros({plan.batch, model.binary_layer(index - 1).output_features()}, DType::bits);
    }

    LayerTrainer trainer(
        layer, recipe,
        options_.from ? revived_weights(layer, {}) : random_weights(shapes_, layer.geometry(), {}));
    // The second step meets all of Adam's state. Under freeze, the third meets the frozen block's.
    const int64_t largest = largest_block(trainer.timetable());
    for (const int64_t step : {largest, largest + 1, largest}) {
      trainer.step(x, batch.labels, options_.schedule == Schedule::freeze ? step : largest);
    }
    layer.finish();
    return trainer.weights().tiles().size();
  }

  static int64_t largest_block(const Timetable& timetable) {
    const auto area = [&](int64_t block) {
      return timetable.rows(block).size() * timetable.columns(block).size();
    };
    int64_t largest = 0;
    for (int64_t block = 1; block < timetable.block_count(); ++block) {
      if (area(block) > area(largest)) largest = block;
    }
    return largest;
  }

  const TrainOptions& options_;
  Blueprint blueprint_;
  int64_t samples_;
  size_t fixed_bytes_;
  Context shapes_ = ferrule::Planner().context();
  DType dtype_;
};

}  // namespace

// The eighth is for the cache, without which each step would fault its buffers in anew, and for the
// copies that a real backend makes of layouts that it declines.
size_t buffer_allowance(const TrainingPlan& plan) {
  return plan.tensor_bytes + plan.tensor_bytes / 8;
}

TrainingPlan plan(const Context& context, const Dataset& training, const TrainOptions& options) {
  return Planner(context, training, options).choose();
}

}  // namespace ferrule::tinyfoa
