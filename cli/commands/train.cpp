#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <memory>

#include "command.hpp"
#include "ferrule/tinyfoa.hpp"
#include "json.hpp"
#include "progress_bar.hpp"

namespace ferrule::cli {
namespace {

class Train : public Command {
 public:
  std::string summary() const override { return "Train a binary network with TinyFoA"; }

  void declare(Options& options) override {
    options.path("--data", data_, "A folder of IDX files, or one IDX file of images").required =
        true;
    options.path("--test", test_, "The test set, likewise (default: t10k-* in the data folder)");
    options.integer("--layers", settings_.layers, "Layers, trained one after another");
    options.integer("--width", settings_.width, "Units in each layer");
    options.integer("--epochs", settings_.epochs, "Passes over the data for each layer");
    options.choice("--schedule", settings_.schedule, {{"freeze", tinyfoa::Schedule::freeze}},
                   "Which weights learn when");
    options.integer("--slices", settings_.slices, "Cut each layer's weights into N x N blocks");
    options.positive_number("--lr", settings_.learning_rate, "Adam's learning rate");
    options.integer("--batch", settings_.batch, "Samples in each step");
    options.integer("--limit", limit_, "Learn from the first N samples alone");
    options.seed("--seed", settings_.seed, "Decides the first weights and the sample order");
  }

  ExitStatus run(Invocation& invocation) override {
    const Context& context = invocation.context();
    auto training = tinyfoa::read_idx(data_, tinyfoa::Split::train);
    if (limit_ > 0) training = tinyfoa::first_samples(std::move(training), limit_);
    const auto test = tinyfoa::read_idx(test_path(), tinyfoa::Split::test);
    fmt::print(stderr, "data: {} training and {} test samples of shape {}, in {} classes\n",
               training->size(), test->size(), to_string(training->sample_shape()),
               training->class_count());

    ProgressBar bar;
    tinyfoa::train(context, *training, test.get(), settings_,
                   {.on_step = [&](const tinyfoa::Progress& progress) { show(bar, progress); },
                    .on_layer =
                        [&](const tinyfoa::LayerResult& result) {
                          bar.clear();
                          print(result, invocation.json());
                        }});
    return ExitStatus::success;
  }

 private:
  std::string test_path() const {
    if (!test_.empty()) return test_;
    if (std::filesystem::is_directory(data_)) return data_;
    throw InputError(data_ + " is one file, with no test set; name one with --test");
  }

  void show(ProgressBar& bar, const tinyfoa::Progress& progress) const {
    bar.update(fmt::format("layer {}/{}, epoch {}/{}", progress.layer + 1, settings_.layers,
                           progress.epoch + 1, settings_.epochs),
               progress.samples_done, progress.samples,
               progress.loss ? fmt::format("loss {:.4f}", *progress.loss) : "");
  }

  void print(const tinyfoa::LayerResult& result, bool json) const {
    if (json) {
      Json::object({{"layer", result.layer},
                    {"test_accuracy", result.test_accuracy},
                    {"train_seconds", result.train_seconds}})
          .print();
      return;
    }
    const std::string accuracy = result.test_accuracy
                                     ? fmt::format("{:.2f}%", 100 * *result.test_accuracy)
                                     : "unknown (this backend holds no values)";
    fmt::print("layer {}/{}: test accuracy {}, trained in {:.2f} s\n", result.layer + 1,
               settings_.layers, accuracy, result.train_seconds);
    std::fflush(stdout);
  }

  std::string data_;
  std::string test_;
  int64_t limit_ = 0;
  tinyfoa::TrainOptions settings_;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace ferrule::cli
