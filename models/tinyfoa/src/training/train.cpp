
#include <cmath>
#include <utility>

#include "base/machine.hpp"
#include "base/refuse.hpp"
#include "base/scratch_file.hpp"
#include "conformed.hpp"
#include "layers/standardize.hpp"
#include "training/checkpoint.hpp"
#include "training/layer_inputs.hpp"
#include "training/plan.hpp"
#include "training/test_set.hpp"

namespace ferrule::tinyfoa {
namespace {

void advance(Progress& progress, int64_t samples, const Tensor& loss) {
  progress.samples_done += samples;
  if (!loss.context().holds_values()) return;
  const double value = loss.item();
  if (!std::isfinite(value)) {
    throw Error(fmt::format("tinyfoa: the loss became {}; try a lower learning rate", value));
  }
  const double before = progress.loss.value_or(0);
  progress.loss = before + (value - before) * static_cast<double>(samples) /
                               static_cast<double>(progress.samples_done);
}

class Run {
 public:
  Run(const Context& context, const Dataset& training, const Dataset* test,
      const TrainOptions& options, const Callbacks& callbacks)
      : context_(context),
        options_(options),
        callbacks_(callbacks),
        blueprint_(blueprint_for(training, options)),
        training_(training, blueprint_.schema),
        test_(test),
        plan_(plan(context, training, options)),
        recipe_(recipe_for(options, plan_, training.size())) {
    // A test set that does not fit is refused now, and not after the first layer.
    if (test != nullptr) const Conformed fits(*test, blueprint_.schema);
    // So is a folder that could not take the first layer's outputs.
    if (blueprint_.widths.size() > 1) const ScratchFile usable(options.scratch);
    if (options.resume && options.checkpoint.empty()) {
      refuse("tinyfoa: there is no checkpoint to resume from");
    }
    if (!options.checkpoint.empty()) {
      require_writable_checkpoint(options.checkpoint);
      settings_ = settings_of(context, training_, blueprint_, options, plan_);
    }
  }

  Network run() {
    if (callbacks_.on_start) callbacks_.on_start(plan_);
    context_.limit_buffer_cache(buffer_allowance(plan_));
    if (options_.resume) {
      resume();
    } else {
      begin();
    }
    LayerInputs inputs(*model_, training_, plan_.batch, options_.scratch);
    if (test_ != nullptr && context_.holds_values()) {
      test_set_.emplace(*model_, *test_, options_.scratch);
    }
    for (auto layer = std::ssize(position_.finished); layer < std::ssize(blueprint_.widths);
         ++layer) {
      inputs.advance_to(layer);
      train_layer(layer, inputs);
      report(layer);
    }
    for (int64_t layer = 0; layer < model_->layer_count(); ++layer) {
      model_->binary_layer(layer).drop_cache();
    }
    return NetworkAccess::network(model_);
  }

 private:
  void begin() {
    model_ = std::make_shared<Model>(context_, blueprint_.schema, blueprint_.architecture);
    if (options_.from) {
      copy_parameters(NetworkAccess::model(*options_.from).input(), model_->input());
    } else {
      measure_statistics(model_->input(), training_, plan_.batch);
    }
  }

  void resume() {
    const ModelFile& file = checkpoint_.emplace(context_, options_.checkpoint, kCheckpointFormat);
    model_ = file.read_model();
    position_ = read_position(file, settings_, model_->layer_count(), plan_.epochs);
    const std::vector<int64_t> widths = model_->widths();
    const Schema& schema = model_->schema();
    if (std::ranges::mismatch(widths, blueprint_.widths).in1 != widths.end() ||
        model_->architecture() != blueprint_.architecture ||
        schema.sample_shape != blueprint_.schema.sample_shape ||
        schema.class_names != blueprint_.schema.class_names) {
      refuse("{}: its network does not match its own settings", file.path());
    }
    if (callbacks_.on_layer) std::ranges::for_each(position_.finished, callbacks_.on_layer);
  }

  LayerTrainer trainer_for(int64_t index, const LayerInputs& inputs) {
    Recipe recipe = recipe_;
    if (index > 0) {
      recipe.learning_rate *=
          later_rate_share(options_, blueprint_, steps_per_block(options_, plan_, inputs.size()));
    }
    if (checkpoint_ && position_.epochs_done > 0) {
      return {model_->binary_layer(index), recipe, *checkpoint_,
              position_.epochs_done * recipe_.steps_per_epoch};
    }
    // Each layer draws from a seed of its own, so that a resumed run draws the same.
    context_.set_seed(options_.seed ^ (static_cast<uint64_t>(index) * 0x9e3779b97f4a7c15));
    model_->add_layer(blueprint_.widths[index]);
    BinaryLayer& layer = model_->binary_layer(index);
    if (options_.from)
      copy_parameters(NetworkAccess::model(*options_.from).layer(index), model_->layer(index));
    layer.input_mean().assign(inputs.mean());
    const Seed seed = context_.next_seed();
    return {layer, recipe,
            options_.from ? revived_weights(layer, seed)
                          : random_weights(context_, layer.geometry(), seed)};
  }

  void train_layer(int64_t layer, const LayerInputs& inputs) {
    LayerTrainer trainer = trainer_for(layer, inputs);
    while (position_.epochs_done < plan_.epochs) {
      const int64_t epoch = position_.epochs_done;
      const data::BatchOptions order{.size = plan_.batch,
                                     .shuffle = options_.shuffle,
                                     .seed = options_.seed,
                                     .epoch = static_cast<uint64_t>((layer << 32) + epoch)};
      Progress progress{.layer = layer, .epoch = epoch, .samples = inputs.size()};
      int64_t step = epoch * recipe_.steps_per_epoch;
      for (const Batch& batch : data::Batches(context_, inputs, order)) {
        advance(progress, batch.labels.shape(0), trainer.step(batch.samples, batch.labels, step++));
        if (callbacks_.on_step) callbacks_.on_step(progress);
      }
      ++position_.epochs_done;
      if (options_.checkpoint.empty()) continue;
      count_time();
      write_checkpoint(options_.checkpoint, settings_, *model_, trainer, position_);
      if (callbacks_.on_checkpoint) callbacks_.on_checkpoint();
    }
    model_->binary_layer(layer).finish();
  }

  void report(int64_t layer) {
    count_time();
    LayerResult result{.layer = layer, .train_seconds = position_.seconds};
    if (test_set_) {
      result.test_accuracy = test_set_->accuracy(layer + 1 == std::ssize(blueprint_.widths));
    }
    position_.finished.push_back(result);
    position_.epochs_done = 0;
    position_.seconds = 0;
    if (callbacks_.on_layer) callbacks_.on_layer(result);
    uncounted_ = {};
  }

  void count_time() { position_.seconds += std::exchange(uncounted_, {}).seconds(); }

  Stopwatch uncounted_;
  const Context& context_;
  const TrainOptions& options_;
  const Callbacks& callbacks_;
  Blueprint blueprint_;
  Conformed training_;
  const Dataset* test_;
  TrainingPlan plan_;
  Recipe recipe_;
  Metadata settings_;
  std::optional<ModelFile> checkpoint_;
  std::shared_ptr<Model> model_;
  std::optional<TestSet> test_set_;
  Position position_;
};

}  // namespace

Network train(const Context& context, const Dataset& training, const Dataset* test,
              const TrainOptions& options, const Callbacks& callbacks) {
  return Run(context, training, test, options, callbacks).run();
}

}  // namespace ferrule::tinyfoa
