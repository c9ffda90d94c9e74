#include <cmath>
#include <cstdio>

#include "backends/declined_calls.hpp"
#include "base/text_file.hpp"
#include "command.hpp"
#include "json_output.hpp"
#include "memory.hpp"
#include "progress_bar.hpp"
#include "standard_streams.hpp"
#include "text.hpp"
#include "tinyfoa/architecture_flags.hpp"
#include "tinyfoa/fine_tuning.hpp"
#include "tinyfoa/model_output.hpp"
#include "tinyfoa/scale_flag.hpp"
#include "tinyfoa/training_data.hpp"
#include "training_signals.hpp"

namespace ferrule::cli {
namespace {

using tinyfoa::Schedule;
using tinyfoa::TrainingPlan;

class Train : public Command {
 public:
  std::string summary() const override { return "Train a binary network with TinyFoA"; }

  void declare(Options& options) override {
    data_.declare(options);
    architecture_.declare(options);
    options.path("--from", from_, "A saved model to fine-tune");
    options.integer("--epochs", settings_.epochs, "Passes over the data for each layer")
        .default_text = "more for less data";
    options.choice("--schedule", settings_.schedule,
                   {{"slice", Schedule::slice}, {"freeze", Schedule::freeze}},
                   "Learn one block of weights at a time, or all but one");
    options.integer("--slices", settings_.slices, "Cut each layer's weights into N x N blocks");
    options.positive_number("--lr", settings_.learning_rate, "Adam's learning rate").default_text =
        "one that suits the architecture";
    options.flag("--no-decay", no_decay_, "Keep the learning rate constant");
    options.integer("--batch", settings_.batch, "Samples in each step");
    options.seed("--seed", settings_.seed, "Decides the first weights, the order and the holdout");
    options.size("--memory-budget", settings_.memory_budget,
                 "The most memory for the whole process, such as 24M");
    options.flag("--plan", plan_only_, "Predict the memory that the run needs, and stop");
    options.path("--out", out_, "Save the model here, with PATH.checkpoint until it is done");
    options.flag("--resume", resume_, "Go on from the checkpoint of --out");
    options
        .number("--checkpoint-every", checkpoint_seconds_, "Seconds between checkpoints", 0,
                HUGE_VAL)
        .default_text = "30, or more for a large one";
    declare_any_scale(options, settings_.any_scale);
  }

  ExitStatus run(Invocation& invocation) override {
    data_.check();
    if (resume_ && out_.empty()) {
      refuse("--resume needs --out, since the checkpoint lies beside the model");
    }
    json_ = invocation.json();
    const Context& context = invocation.context();
    settings_.decay = !no_decay_;
    if (checkpoint_seconds_ >= 0) settings_.checkpoint_seconds = checkpoint_seconds_;
    settings_.scratch = data_.scratch();
    if (!from_.empty()) settings_.from = tinyfoa::Network::load(context, from_);
    architecture_.apply(settings_);
    if (!out_.empty()) prepare_output(context);

    if (plan_only_) {
      const data::HeldOut sets = data_.open(context, settings_);
      const TrainingPlan plan = tinyfoa::plan(context, *sets.training, settings_);
      print_plan(plan, tinyfoa::declined_calls(context, *sets.training, settings_, plan));
      return ExitStatus::success;
    }
    return interruption::run([&] { train(context); });
  }

 private:
  void prepare_output(const Context& context) {
    if (!plan_only_ && !context.holds_values()) {
      refuse("--out: this backend holds no values, so there would be no model to save");
    }
    ModelOutput& output = output_.emplace(out_);
    if (!plan_only_) output.lock();
    settings_.checkpoint = output.checkpoint();
    settings_.resume = resume_ && has_bytes(output.checkpoint());
  }

  void train(const Context& context) {
    // Planning so large a network would take minutes.
    if (context.holds_values()) {
      check_fits_memory("the network alone", fewest_weight_bytes(settings_), "give a smaller one");
    }
    interruption::watch(settings_.checkpoint);
    const data::HeldOut sets = data_.open(context, settings_);
    ProgressBar bar;
    tinyfoa::Callbacks callbacks{.on_note = tell_note, .on_batch = interruption::check};
    callbacks.on_start = [&](const TrainingPlan& plan) {
      if (context.holds_values() && settings_.memory_budget == 0) {
        check_fits_memory("this run", plan.peak_bytes,
                          "give a --memory-budget, or a smaller network");
      }
      start(plan, sets.training->size());
    };
    callbacks.on_step = [&](const tinyfoa::Progress& progress) {
      if (output_) interruption::postpone();
      show(bar, progress);
    };
    callbacks.on_layer = [&](const tinyfoa::LayerResult& result) {
      bar.clear();
      print_layer(result);
    };
    const tinyfoa::Network network =
        tinyfoa::train(context, *sets.training, sets.test.get(), settings_, callbacks);
    if (!output_) return;
    // A signal this late has nothing left to stop.
    interruption::postpone();
    output_->finish(network);
  }

  void start(const TrainingPlan& plan, int64_t samples) {
    epochs_ = plan.epochs;
    layers_ = widths_of(settings_).size();
    tell("network: {}; {} for each layer\n", describe_network(settings_),
         counted(plan.epochs, "epoch"));
    if (settings_.memory_budget > 0) {
      const bool changed = plan.spills || plan.slices != settings_.slices ||
                           plan.batch != std::min(settings_.batch, samples);
      tell("budget: a peak of {} is predicted{}\n", mebibytes(plan.peak_bytes),
           changed ? ", with " + choices(plan) : "");
    }
    if (settings_.resume) {
      tell("note: resuming from {}\n", printable(settings_.checkpoint));
    } else if (resume_) {
      tell("note: there is no checkpoint {} yet, so starting from the beginning\n",
           printable(settings_.checkpoint));
    }
  }

  static std::string choices(const TrainingPlan& plan) {
    return fmt::format("{0} x {0} slices, batches of {1} and idle weights in {2}", plan.slices,
                       plan.batch, plan.spills ? "a scratch file" : "memory");
  }

  void print_plan(const TrainingPlan& plan, const DeclinedCalls& declined) const {
    if (json_) {
      print_json(with_declined({{"parameters", plan.parameters},
                                {"weight_bytes", plan.weight_bytes},
                                {"peak_bytes", plan.peak_bytes},
                                {"tensor_bytes", plan.tensor_bytes},
                                {"epochs", plan.epochs},
                                {"learning_rate", plan.learning_rate},
                                {"slices", plan.slices},
                                {"batch", plan.batch},
                                {"spills", plan.spills}},
                               declined));
      return;
    }
    fmt::print("network:     {}\n", describe_network(settings_));
    fmt::print("parameters:  {}, in {}\n", plan.parameters, counted(plan.weight_bytes, "byte"));
    fmt::print("peak memory: {}, of which tensors take {}\n", mebibytes(plan.peak_bytes),
               mebibytes(plan.tensor_bytes));
    fmt::print("training:    {} for each layer, at a rate of {}\n", counted(plan.epochs, "epoch"),
               plan.learning_rate);
    fmt::print("choices:     {}\n", choices(plan));
    print_declined(declined);
  }

  void show(ProgressBar& bar, const tinyfoa::Progress& progress) const {
    bar.update(fmt::format("layer {}/{}, epoch {}/{}", progress.layer + 1, layers_,
                           progress.epoch + 1, epochs_),
               progress.samples_done, progress.samples,
               progress.loss ? fmt::format("loss {:.4f}", *progress.loss) : "");
  }

  void print_layer(const tinyfoa::LayerResult& result) const {
    if (json_) {
      Json line{{"layer", result.layer},
                {"test_accuracy", result.test_accuracy},
                {"train_seconds", result.train_seconds}};
      if (result.fine_tuning) add_fine_tuning(line, *result.fine_tuning);
      print_json(line);
      return;
    }
    const std::string accuracy =
        result.test_accuracy ? fmt::format("test accuracy {:.2f}%", 100 * *result.test_accuracy)
                             : "not tested";
    fmt::print("layer {}/{}: {}, trained in {:.2f} s\n", result.layer + 1, layers_, accuracy,
               result.train_seconds);
    if (result.fine_tuning)
      print_fine_tuning(*result.fine_tuning, result.test_accuracy.has_value());
    std::fflush(stdout);
  }

  TrainingData data_;
  ArchitectureFlags architecture_;
  std::string from_;
  std::string out_;
  bool no_decay_ = false;
  bool plan_only_ = false;
  bool resume_ = false;
  double checkpoint_seconds_ = -1;
  tinyfoa::TrainOptions settings_;

  bool json_ = false;
  std::optional<ModelOutput> output_;
  size_t layers_ = 0;
  int64_t epochs_ = 0;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace ferrule::cli
