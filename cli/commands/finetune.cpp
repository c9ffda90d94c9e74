#include "ferrule/finetune.hpp"

#include <cmath>
#include <filesystem>

#include "command.hpp"
#include "json_output.hpp"
#include "language/flags.hpp"
#include "memory.hpp"
#include "progress_bar.hpp"
#include "standard_streams.hpp"
#include "training_signals.hpp"

namespace ferrule::cli {
namespace {

using language::FinetunePlan;

std::string as_duration(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole >= 3600) return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
  return whole >= 60 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                     : fmt::format("{} s", whole);
}

std::string describe_plan(const FinetunePlan& plan) {
  return fmt::format(
      "data:        {} to learn, and {} held out\n"
      "adapter:     {} parameters\n"
      "training:    {} of {}, from a rate of {:.3g}\n"
      "choices:     passes of up to {}, with {} of {} recomputed\n"
      "peak memory: {}, of which tensors take {}, beside a model of {}\n",
      counted(plan.training_examples, "example"), plan.held_out_examples, plan.parameters,
      counted(plan.steps, "step"), counted(plan.batch, "example"), plan.learning_rate,
      counted(plan.pass_tokens, "token"), plan.recomputed_blocks, counted(plan.blocks, "block"),
      mebibytes(plan.peak_bytes), mebibytes(plan.tensor_bytes), mebibytes(plan.weight_bytes));
}

Json plan_json(const FinetunePlan& plan) {
  return {{"parameters", plan.parameters},
          {"weight_bytes", plan.weight_bytes},
          {"peak_bytes", plan.peak_bytes},
          {"tensor_bytes", plan.tensor_bytes},
          {"steps", plan.steps},
          {"batch", plan.batch},
          {"learning_rate", plan.learning_rate},
          {"training_examples", plan.training_examples},
          {"held_out_examples", plan.held_out_examples},
          {"pass_tokens", plan.pass_tokens},
          {"recomputed_blocks", plan.recomputed_blocks}};
}

class Finetune : public Command {
 public:
  std::string summary() const override { return "Train a LoRA adapter for a language model"; }

  void declare(Options& options) override {
    declare_language_model(options, model_);
    options.path("--data", data_, "JSONL with \"messages\" or \"text\" on each line, or a text")
        .required = true;
    options.path("--out", out_, "Save the adapter here, with a checkpoint until it is done")
        .value_name = "FOLDER";
    options.integer("--steps", steps_, "Updates of the adapter", {.min = 0}).default_text =
        "3 passes over the data, and at least 100";
    options.integer("--batch", settings_.batch, "Examples in each step");
    options
        .integer("--context", settings_.context_length, "The most tokens of an example", {.min = 2})
        .default_text = "the model's maximum for a chat, and 512 for a text";
    options.integer("--rank", settings_.rank, "The adapter's rank").default_text = "8";
    options.positive_number("--alpha", settings_.alpha, "Scales the update by alpha / rank")
        .default_text = "twice the rank";
    options.positive_number("--lr", settings_.learning_rate, "Adam's first learning rate")
        .default_text = "0.5 / the hidden size";
    options.share("--holdout", settings_.holdout, "Measure the loss on this share of the examples")
        .default_text = "a tenth, and at most 100";
    options.seed("--seed", settings_.seed, "Decides the first adapter, the order and the holdout");
    options.model("--adapter", settings_.adapter, "A PEFT LoRA adapter to train further")
        .value_name = "FOLDER";
    options.size("--memory-budget", settings_.memory_budget,
                 "The most memory for the whole process, such as 5G");
    options.flag("--plan", plan_only_, "Predict the memory that the run needs, and stop");
    options.flag("--resume", settings_.resume, "Go on from the checkpoint in --out");
    options.number("--checkpoint-every", settings_.checkpoint_seconds,
                   "Seconds between checkpoints", 0, HUGE_VAL);
  }

  ExitStatus run(Invocation& invocation) override {
    if (out_.empty() && !plan_only_) refuse("--out is required, as the folder for the adapter");
    if (steps_ >= 0) settings_.steps = steps_;
    json_ = invocation.json();
    const Context& context = invocation.context();
    if (plan_only_) {
      const FinetunePlan plan = plan_finetune(context, model_, data_, settings_);
      json_ ? print_json(plan_json(plan)) : fmt::print("{}", describe_plan(plan));
      return ExitStatus::success;
    }
    return interruption::run([&] { train(context); });
  }

 private:
  void train(const Context& context) {
    interruption::watch(std::filesystem::path(out_) / "checkpoint.safetensors");
    ProgressBar bar;
    language::FinetuneCallbacks callbacks{.on_note = tell_note, .on_pass = interruption::check};
    callbacks.on_start = [&](const FinetunePlan& plan) {
      // The weights are only mapped, so the system can drop their pages.
      check_fits_memory("this run", plan.tensor_bytes, "use shorter examples or a lower rank");
      steps_ = plan.steps;
      tell("{}", describe_plan(plan));
    };
    callbacks.on_loss_before = [&](double loss) { print_loss("before", loss); };
    callbacks.on_step = [&](const language::FinetuneStep& step) {
      interruption::postpone();
      show(bar, step);
    };
    const language::FinetuneResult result =
        finetune(context, model_, data_, out_, settings_, callbacks);
    bar.clear();
    if (json_) {
      return print_json({{"adapter", out_},
                         {"held_out_loss_before", result.loss_before},
                         {"held_out_loss_after", result.loss_after}});
    }
    if (result.loss_after) print_loss("after", *result.loss_after);
    fmt::print("saved the adapter in {}\n", printable(out_));
  }

  void print_loss(std::string_view when, double loss) const {
    if (json_) return;
    fmt::print("held-out loss {}: {:.4f}\n", when, loss);
    std::fflush(stdout);
  }

  void show(ProgressBar& bar, const language::FinetuneStep& step) const {
    if (json_) {
      bar.clear();
      print_json({{"step", step.step},
                  {"loss", step.loss},
                  {"learning_rate", step.learning_rate},
                  {"tokens", step.tokens},
                  {"seconds", step.seconds},
                  {"lines", step.lines}});
    }
    bar.update(fmt::format("step {}/{}", step.step, steps_), step.step, steps_,
               fmt::format("loss {:.4f}, {} left", step.loss, as_duration(step.seconds_left)));
  }

  std::string model_;
  std::string data_;
  std::string out_;
  int64_t steps_ = -1;
  bool plan_only_ = false;
  bool json_ = false;
  language::FinetuneOptions settings_;
};

}  // namespace

std::unique_ptr<Command> finetune_command() { return std::make_unique<Finetune>(); }

}  // namespace ferrule::cli
