#include "training/plan.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "conformed.hpp"
#include "ferrule/plan.hpp"
#include "inputs/value_range.hpp"
#include "layers/standardize.hpp"
#include "rehearsal/class_statistics.hpp"
#include "training/checkpoint.hpp"
#include "training/head.hpp"
#include "training/layer_inputs.hpp"
#include "training/overhead.hpp"
#include "training/warp.hpp"

namespace ferrule::tinyfoa {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
// The tensor handles of each tile, and its entries in a checkpoint's header.
constexpr size_t kTileBytes = 4096;
constexpr int64_t kSmallestBatch = 10;

size_t allowance_for(size_t program) { return std::max(kUsualProgramBytes, program); }

/// A stand-in for data. One that takes memory from the start costs a call, which real data does
/// not.
Tensor stand_in(const Context& context, const Shape& shape, DType dtype, bool takes_memory) {
  return takes_memory && dtype != DType::bits ? context.ones(shape, dtype)
                                              : context.zeros(shape, dtype);
}

/// One batch of zeros in the training data's form.
class Blank : public Dataset {
 public:
  Blank(const Schema& schema, DType dtype, int64_t count, bool takes_memory)
      : schema_(schema), dtype_(dtype), count_(count), takes_memory_(takes_memory) {}

  std::string name() const override { return "the plan's data"; }
  const Schema& schema() const override { return schema_; }
  int64_t size() const override { return count_; }
  Batch read(const Context& context, std::span<const int64_t> indices) const override {
    const int64_t count = std::ssize(indices);
    const Shape shape = schema_.batch_shape(count);
    return {stand_in(context, shape, dtype_, takes_memory_),
            stand_in(context, {count}, DType::i32, takes_memory_)};
  }

 private:
  const Schema& schema_;
  DType dtype_;
  int64_t count_;
  bool takes_memory_;
};

class Planner {
 public:
  Planner(const Context& context, const Dataset& training, const Dataset* test,
          const TrainOptions& options, const Quotas& quotas, size_t program, Context shapes)
      : options_(options),
        earlier_(earlier_choices(context, options)),
        blueprint_(blueprint_for(training, options, earlier_ && earlier_->by_first_release)),
        samples_(training.size() + quotas.added_samples()),
        lacks_classes_(!quotas.absent.empty()),
        threads_(context.threads()),
        program_bytes_(program),
        fixed_bytes_(allowance_for(program) + name_bytes(blueprint_.schema)),
        shapes_(std::move(shapes)),
        dtype_(quotas.added_samples() > 0 ? DType::f32 : dtype_in(training)),
        test_dtype_(test != nullptr && test->size() > 0 ? dtype_in(*test) : dtype_) {}

  TrainingPlan choose() const {
    if (options_.memory_budget == 0) return rehearse(options_.slices, options_.batch, false);
    size_t smallest = SIZE_MAX;
    for (const auto& [batch, slices] : candidates()) {
      for (const bool spills : {false, true}) {
        if (spills && options_.schedule != Schedule::slice) continue;
        const TrainingPlan plan = rehearse(slices, batch, spills);
        if (plan.peak_bytes <= options_.memory_budget) return plan;
        smallest = std::min(smallest, plan.peak_bytes);
      }
    }
    // A size that is measured varies a little, and the next run must accept this figure.
    smallest += allowance_for(program_bytes_ + kMiB) - allowance_for(program_bytes_);
    refuse("tinyfoa: a memory budget of {:.4g}M cannot be met; the smallest that can is {}M{}",
           static_cast<double>(options_.memory_budget) / kMiB, (smallest + kMiB - 1) / kMiB,
           options_.schedule == Schedule::freeze ? ", or less with --schedule slice" : "");
  }

  /// Makes the calls of a plan, for their own sake.
  void repeat(const TrainingPlan& plan) {
    measures_ = false;
    rehearse(plan.slices, plan.batch, plan.spills);
  }

 private:
  DType dtype_in(const Dataset& data) const {
    return data.read(shapes_, std::vector<int64_t>{0}).samples.dtype();
  }

  /// Batches and slices, from the least harm to the most: slices change the result less than a
  /// small batch does. A scratch file does not change it at all.
  std::vector<std::pair<int64_t, int64_t>> candidates() const {
    std::vector<std::pair<int64_t, int64_t>> all;
    for (int64_t batch = std::min(options_.batch, samples_);; batch /= 2) {
      all.emplace_back(batch, options_.slices);
      for (const int64_t more : {2, 3, 4, 6, 8, 12}) {
        if (more > options_.slices && options_.schedule == Schedule::slice) {
          all.emplace_back(batch, more);
        }
      }
      if (batch / 2 < kSmallestBatch) break;
    }
    // The process that resumes a run may be of another size than the one that began it.
    if (earlier_ && std::ranges::count(all, std::pair(earlier_->batch, earlier_->slices)) > 0) {
      return {{earlier_->batch, earlier_->slices}};
    }
    return all;
  }

  TrainingPlan rehearse(int64_t slices, int64_t batch, bool spills) const {
    batch = std::min(batch, samples_);
    const bool repeats = earlier_ && earlier_->by_first_release && options_.epochs == 0;
    TrainingPlan plan{
        .epochs = repeats ? earlier_->epochs : epochs_for(options_, samples_, batch, slices),
        .slices = slices,
        .batch = batch,
        .spills = spills};
    plan.learning_rate =
        learning_rate_for(options_, blueprint_, steps_per_block(options_, plan, samples_));
    // Draws hold an absent class less firmly than samples would. Given time, local windows learn to
    // tell them from real images by their texture.
    if (lacks_classes_ && options_.learning_rate == 0) {
      plan.learning_rate *= blueprint_.architecture == Architecture::fully_connected ? 0.3 : 0.03;
    }
    shapes_.reset_peak_bytes();
    const Blank data(blueprint_.schema, dtype_, batch, measures_);
    Model model(shapes_, blueprint_.schema, blueprint_.architecture, blueprint_.readout);
    measure_statistics(model.input(), data, batch);
    model.set_input_range(stand_in(shapes_, model.input_range_shape(), DType::f32, measures_));
    size_t tiles = 0;
    for (const int64_t width : blueprint_.widths) {
      model.add_layer(width);
      tiles = std::max(tiles, rehearse_last_layer(model, data, plan));
      const BinaryLayer& layer = model.binary_layer(model.layer_count() - 1);
      plan.parameters += layer.geometry().weight_count() + layer.output_features();
      if (layer.votes())
        plan.parameters += layer.head().value().element_count() + blueprint_.schema.class_count();
      model.logits(stand_in(shapes_, blueprint_.schema.batch_shape(1), test_dtype_, measures_));
    }
    model.set_statistics(
        describe_classes(model, LayerInputs(model, data, batch, {}, [] {}), {}, {}));
    if (options_.from) model.logits(draw_from_class(model, 0, {}));
    for (const auto& [name, parameter] : model.named_parameters()) {
      plan.weight_bytes += parameter.value().byte_size();
    }
    plan.tensor_bytes = shapes_.memory_statistics().peak_bytes;
    // A data set gathers each batch in a buffer of its own. The heap may keep each size of those,
    // and what the survey of the data freed.
    const Schema& schema = blueprint_.schema;
    const size_t heap = byte_size(schema.batch_shape(batch), dtype_) +
                        byte_size(schema.batch_shape(Model::kInferenceRows), test_dtype_) +
                        survey_bytes(schema) + tiles * kTileBytes;
    plan.peak_bytes =
        fixed_bytes_ + buffer_allowance(plan) + heap + workspace_bytes(blueprint_, plan, threads_);
    return plan;
  }

  /// Returns the number of tiles.
  size_t rehearse_last_layer(const Model& model, const Blank& data,
                             const TrainingPlan& plan) const {
    const int64_t index = model.layer_count() - 1;
    BinaryLayer& layer = model.binary_layer(index);
    // With one step for each block, a step's number is its block's.
    Recipe recipe = recipe_for(options_, blueprint_, plan, samples_, index);
    recipe.epochs = Timetable(layer.geometry(), recipe).block_count();
    recipe.steps_per_epoch = 1;
    // Inputs are read while the trainer exists, and the first layer's are standardized then.
    const Schema bits{.sample_shape = {layer.geometry().inputs * layer.geometry().positions}};
    const Blank outputs(bits, DType::bits, plan.batch, measures_);
    const LayerInputs samples(model, data, plan.batch, {}, [] {});
    const Dataset& inputs = index == 0 ? static_cast<const Dataset&>(samples) : outputs;

    LayerTrainer trainer(
        layer, recipe,
        options_.from ? revived_weights(layer, {}) : random_weights(shapes_, layer.geometry(), {}));
    fit_head(model, index, inputs, plan.batch, options_.from);
    const Warp warp(model, recipe);
    // The second step meets all of Adam's state. Under freeze, the third meets the frozen block's.
    const int64_t largest = largest_block(trainer.timetable());
    for (const int64_t step : {largest, largest + 1, largest}) {
      Batch batch = inputs.read(shapes_, std::vector<int64_t>(plan.batch));
      batch.samples = warp(batch.samples, step);
      trainer.step(std::move(batch.samples), batch.labels,
                   options_.schedule == Schedule::freeze ? step : largest);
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
  std::optional<Choices> earlier_;
  Blueprint blueprint_;
  int64_t samples_;
  bool lacks_classes_;
  int64_t threads_;
  size_t program_bytes_;
  size_t fixed_bytes_;
  Context shapes_;
  bool measures_ = true;
  DType dtype_;
  DType test_dtype_;
};

}  // namespace

// The eighth is for the cache, without which each step would fault its buffers in anew, and for the
// copies that a real backend makes of layouts that it declines.
size_t buffer_allowance(const TrainingPlan& plan) {
  return plan.tensor_bytes + plan.tensor_bytes / 8;
}

Quotas quotas_of_run(const Context& context, const Dataset& training, const TrainOptions& options) {
  if (!options.from || earlier_choices(context, options).value_or(Choices()).by_first_release) {
    return {};
  }
  const Conformed data(training, blueprint_for(training, options, false).schema);
  return quotas_for(context, *options.from, data);
}

TrainingPlan plan(const Context& context, const Dataset& training, const TrainOptions& options) {
  return plan_with_test(context, training, nullptr, options,
                        quotas_of_run(context, training, options), program_bytes());
}

TrainingPlan plan_with_test(const Context& context, const Dataset& training, const Dataset* test,
                            const TrainOptions& options, const Quotas& quotas, size_t program) {
  return Planner(context, training, test, options, quotas, program, ferrule::Planner().context())
      .choose();
}

std::vector<DeclinedCall> declined_calls(const Context& context, const Dataset& training,
                                         const TrainOptions& options, const TrainingPlan& plan) {
  const Quotas quotas = quotas_of_run(context, training, options);
  return ferrule::declined_calls(context, [&](const Context& shapes) {
    Planner(context, training, nullptr, options, quotas, program_bytes(), shapes).repeat(plan);
  });
}

}  // namespace ferrule::tinyfoa
