#include "training/train.hpp"

#include <utility>

#include "base/machine.hpp"
#include "base/output_lock.hpp"
#include "base/refuse.hpp"
#include "base/scratch_file.hpp"
#include "conformed.hpp"
#include "inputs/glitches.hpp"
#include "inputs/sentinels.hpp"
#include "inputs/value_range.hpp"
#include "layers/standardize.hpp"
#include "rehearsal/class_statistics.hpp"
#include "rehearsal/fine_tuning.hpp"
#include "training/checkpoint.hpp"
#include "training/epoch_loss.hpp"
#include "training/head.hpp"
#include "training/layer_inputs.hpp"
#include "training/overhead.hpp"
#include "training/plan.hpp"
#include "training/test_set.hpp"
#include "training/warp.hpp"

namespace ferrule::tinyfoa {
namespace {

class Run {
 public:
  Run(const Context& context, const Dataset& training, const Dataset* test,
      const TrainOptions& options, const Callbacks& callbacks, size_t program)
      : context_(context),
        options_(options),
        callbacks_(callbacks),
        test_(test),
        program_bytes_(program),
        by_first_release_(earlier_choices(context, options).value_or(Choices()).by_first_release),
        blueprint_(blueprint_for(training, options, by_first_release_)),
        clean_(training, glitches_in(training)),
        training_(clean_, blueprint_.schema),
        quotas_(quotas_of_run(context, clean_, options)),
        plan_(plan_with_test(context, clean_, test, options, quotas_, program_bytes_)),
        recipe_(recipe_of_layer(0)),
        checkpoint_seconds_(options.checkpoint_seconds.value_or(kLeastCheckpointSeconds)) {
    context_.limit_buffer_cache(buffer_allowance(plan_));
    // A test set that does not fit is refused now, and not after the first layer.
    if (test != nullptr) const Conformed fits(*test, blueprint_.schema);
    // So is a folder that could not take the first layer's outputs.
    if (blueprint_.widths.size() > 1) const ScratchFile usable(options.scratch);
    if (options.from && !options.resume && !options.any_scale) {
      check_known_classes(*options.from, training_, quotas_, callbacks.on_note);
    }
    if (options.from) note_classes(*options.from, training_, quotas_, callbacks.on_note);
    if (!options.checkpoint.empty()) {
      require_writable_checkpoint(context, options.checkpoint);
      settings_ = settings_of(context, training_, blueprint_, options, plan_, by_first_release_);
    }
  }

  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  Network run() {
    notify(callbacks_.on_start, plan_);
    if (options_.resume) {
      resume();
    } else {
      set_checkpoint_aside(options_.checkpoint, callbacks_);
      begin();
    }
    if (quotas_.added_samples() > 0) {
      rehearsal_.emplace(context_, original(), training_, quotas_, options_, on_read_);
    }
    LayerInputs inputs(*model_, lessons(), plan_.batch, options_.scratch, on_read_);
    if (test_ != nullptr && context_.holds_values()) {
      test_set_.emplace(*model_, *test_, options_.scratch, on_read_);
    }
    for (auto layer = std::ssize(position_.finished); layer < std::ssize(blueprint_.widths);
         ++layer) {
      if (position_.steps_done < recipe_.steps()) train_layer(layer, inputs);
      model_->binary_layer(layer).finish();
      report(layer);
    }
    for (int64_t layer = 0; layer < model_->layer_count(); ++layer) {
      model_->binary_layer(layer).drop_cache();
    }
    if (!by_first_release_) keep_statistics();
    return NetworkAccess::network(model_);
  }

 private:
  const Model& original() const { return NetworkAccess::model(options_.from.value()); }
  /// What the layers learn from.
  const Dataset& lessons() const {
    return rehearsal_ ? static_cast<const Dataset&>(*rehearsal_) : training_;
  }
  Recipe recipe_of_layer(int64_t index) const {
    return recipe_for(options_, blueprint_, plan_, clean_.size() + quotas_.added_samples(), index);
  }

  void keep_statistics() {
    const std::vector<int64_t> counts =
        options_.from ? quotas_.counts : count_classes(context_, training_, on_read_);
    // Copies would make the main directions point at single samples.
    if (rehearsal_) rehearsal_->drop_repeats();
    const LayerInputs inputs(*model_, lessons(), plan_.batch, options_.scratch, on_read_);
    model_->set_statistics(describe_classes(
        *model_, inputs, counts, options_.from ? original().statistics() : ClassStatistics()));
  }

  std::vector<int64_t> glitches_in(const Dataset& training) const {
    if (by_first_release_) return {};
    // Data or a budget that does not fit is refused before the data is read.
    const Conformed fits(training, blueprint_.schema);
    // What fine-tuning needs depends on the classes that the data has.
    if (options_.memory_budget != 0 && !options_.from) {
      plan_with_test(context_, training, test_, options_, {}, program_bytes_);
    }
    return find_glitches(context_, training, callbacks_.on_note);
  }

  void begin() {
    model_ = std::make_shared<Model>(context_, blueprint_.schema, blueprint_.architecture,
                                     blueprint_.readout);
    if (options_.from) {
      set_limits(model_->input(), limits_of(original().input()));
      copy_parameters(original().input(), model_->input());
      if (original().input_range().defined()) {
        model_->set_input_range(copy(original().input_range().value().to(context_)));
        cover_ranges(*model_, measure_ranges(context_, training_));
      }
    } else {
      set_limits(model_->input(), find_sentinel_limits(context_, training_, callbacks_.on_note));
      measure_statistics(model_->input(), training_, plan_.batch);
      cover_ranges(*model_, measure_ranges(context_, training_));
    }
    if (test_ != nullptr && !options_.any_scale) {
      // Samples that are held out of the same file cannot be in other units.
      compare_scale(*model_, *test_, callbacks_.on_note, test_->name() != training_.name());
    }
  }

  void resume() {
    const ModelFile& file = checkpoint_.emplace(context_, options_.checkpoint, kCheckpointFormat);
    model_ = file.read_model();
    position_ = read_position(file, settings_, model_->layer_count(), recipe_);
    if (context_.holds_values()) {
      loss_ = {position_.loss, position_.steps_done % recipe_.steps_per_epoch * plan_.batch};
    }
    const std::vector<int64_t> widths = model_->widths();
    const Schema& schema = model_->schema();
    if (std::ranges::mismatch(widths, blueprint_.widths).in1 != widths.end() ||
        model_->architecture() != blueprint_.architecture ||
        model_->votes() != (blueprint_.readout == Readout::votes) ||
        schema.sample_shape != blueprint_.schema.sample_shape ||
        schema.class_names != blueprint_.schema.class_names) {
      refuse("{}: its network does not match its own settings", file.path());
    }
    for (int64_t layer = 0; layer + 1 < model_->layer_count(); ++layer) {
      model_->binary_layer(layer).finish();
      notify(callbacks_.on_layer, position_.finished[layer]);
    }
  }

  void prepare_trainer(int64_t index, const LayerInputs& inputs) {
    if (checkpoint_ && position_.steps_done > 0) {
      trainer_.emplace(model_->binary_layer(index), recipe_, *checkpoint_, position_.steps_done);
      return;
    }
    // Each layer draws from a seed of its own, so that a resumed run draws the same.
    context_.set_seed(options_.seed ^ (static_cast<uint64_t>(index) * 0x9e3779b97f4a7c15));
    model_->add_layer(blueprint_.widths[index]);
    BinaryLayer& layer = model_->binary_layer(index);
    if (options_.from) inherit_layer(original(), *model_, index);
    // Another mean would move every threshold that the layer has learned.
    if (!options_.from || by_first_release_) layer.input_mean().assign(inputs.mean());
    const Seed seed = context_.next_seed();
    trainer_.emplace(layer, recipe_,
                     options_.from ? revived_weights(layer, seed)
                                   : random_weights(context_, layer.geometry(), seed));
    if (!by_first_release_) fit_head(*model_, index, inputs, plan_.batch, options_.from);
  }

  void train_layer(int64_t layer, LayerInputs& inputs) {
    inputs.advance_to(layer);
    recipe_ = recipe_of_layer(layer);
    prepare_trainer(layer, inputs);
    checkpoint_.reset();
    const Warp warp(*model_, recipe_);
    while (position_.steps_done < recipe_.steps()) train_step(layer, inputs, warp);
    trainer_.reset();
  }

  void train_step(int64_t layer, const LayerInputs& inputs, const Warp& warp) {
    const int64_t epoch = position_.steps_done / recipe_.steps_per_epoch;
    const int64_t step = position_.steps_done % recipe_.steps_per_epoch;
    const data::Batches batches(context_, inputs,
                                {.size = plan_.batch,
                                 .shuffle = options_.shuffle,
                                 .seed = options_.seed,
                                 .epoch = static_cast<uint64_t>((layer << 32) + epoch)});
    Progress progress{.layer = layer,
                      .epoch = epoch,
                      .samples_done = step * plan_.batch,
                      .samples = inputs.size()};
    if (step == 0) loss_ = {};
    {
      Batch batch = batches[step];
      progress.samples_done += batch.labels.shape(0);
      batch.samples = warp(batch.samples, position_.steps_done);
      loss_.add(trainer_->step(std::move(batch.samples), batch.labels, position_.steps_done),
                batch.labels.shape(0));
    }
    if (step + 1 == recipe_.steps_per_epoch) loss_.settle();
    progress.loss = loss_.mean();
    ++position_.steps_done;
    position_.loss = progress.loss.value_or(0);
    count_time();
    unsaved_ = position_;
    notify(callbacks_.on_step, progress);
  }

  void report(int64_t layer) {
    count_time();
    LayerResult result{.layer = layer, .train_seconds = position_.seconds};
    const bool is_final = layer + 1 == std::ssize(blueprint_.widths);
    if (test_set_) result.test_accuracy = test_set_->accuracy(is_final);
    if (is_final && options_.from && context_.holds_values()) {
      const Conformed data(test_ != nullptr ? *test_ : clean_, blueprint_.schema);
      result.fine_tuning = compare_models(original(), *model_, data, options_, on_read_);
    }
    position_.finished.push_back(result);
    position_.steps_done = 0;
    position_.seconds = 0;
    notify(callbacks_.on_layer, result);
    uncounted_ = {};
  }

  /// Callbacks run between steps, so all that was learned can be kept if one stops the run.
  template <class Callback, class... Arguments>
  void notify(const Callback& callback, const Arguments&... arguments) {
    try {
      if (callback) callback(arguments...);
    } catch (...) {
      checkpoint();
      throw;
    }
  }

  /// Returns whether there was anything to write.
  bool checkpoint() {
    if (options_.checkpoint.empty() || !unsaved_) return false;
    loss_.settle();
    unsaved_->loss = loss_.mean().value_or(0);
    const bool is_learning = unsaved_->steps_done < recipe_.steps();
    write_checkpoint(options_.checkpoint, settings_,
                     model_->first_layers(std::ssize(unsaved_->finished) + 1),
                     is_learning ? &*trainer_ : nullptr, *unsaved_);
    unsaved_.reset();
    return true;
  }

  void checkpoint_if_due() {
    if (since_checkpoint_.seconds() < checkpoint_seconds_ || !checkpoint()) return;
    if (!options_.checkpoint_seconds) checkpoint_seconds_ = seconds_until_next(options_.checkpoint);
    since_checkpoint_ = {};
    notify(callbacks_.on_checkpoint);
  }

  void count_time() { position_.seconds += std::exchange(uncounted_, {}).seconds(); }

  Stopwatch uncounted_;
  const Context& context_;
  const TrainOptions& options_;
  const Callbacks& callbacks_;
  const Dataset* test_;
  size_t program_bytes_;
  bool by_first_release_;
  Blueprint blueprint_;
  Without clean_;
  Conformed training_;
  Quotas quotas_;
  TrainingPlan plan_;
  /// That of the latest layer. All have the same number of steps.
  Recipe recipe_;
  Metadata settings_;
  std::optional<ModelFile> checkpoint_;
  std::shared_ptr<Model> model_;
  std::optional<Rehearsal> rehearsal_;
  std::optional<TestSet> test_set_;
  std::optional<LayerTrainer> trainer_;
  Position position_;
  EpochLoss loss_;
  /// As of the last step, unless a checkpoint has that.
  std::optional<Position> unsaved_;
  double checkpoint_seconds_;
  Stopwatch since_checkpoint_;
  std::function<void()> on_read_ = [this] {
    notify(callbacks_.on_batch);
    checkpoint_if_due();
  };
};

}  // namespace

Network train(const Context& context, const Dataset& training, const Dataset* test,
              const TrainOptions& options, const Callbacks& callbacks) {
  return train_in_program(context, training, test, options, callbacks, program_bytes());
}

Network train_in_program(const Context& context, const Dataset& training, const Dataset* test,
                         const TrainOptions& options, const Callbacks& callbacks, size_t program) {
  std::optional<OutputLock> lock;
  if (!options.checkpoint.empty()) lock.emplace(options.checkpoint);
  return Run(context, training, test, options, callbacks, program).run();
}

}  // namespace ferrule::tinyfoa
