#include <cmath>

#include "command.hpp"
#include "ferrule/finetune.hpp"
#include "json_output.hpp"
#include "language/flags.hpp"
#include "language/placement.hpp"
#include "progress_bar.hpp"
#include "standard_streams.hpp"

namespace ferrule::cli {
namespace {

class Perplexity : public Command {
 public:
  std::string summary() const override {
    return "Measure how well a language model predicts a file";
  }

  void declare(Options& options) override {
    declare_language_model(options, model_);
    options.path("FILE", file_, "A text, or JSONL with \"messages\" or \"text\" on each line")
        .required = true;
    declare_adapter(options, settings_.adapter);
    options
        .integer("--context", settings_.context_length, "The most tokens of an example", {.min = 2})
        .default_text = "the model's maximum for a chat, and 512 for a text";
  }

  ExitStatus run(Invocation& invocation) override {
    const auto model = language::Model::load(invocation.context(), model_, settings_);
    note_split(model);
    language::ExampleOptions reading = example_options(model, settings_.context_length);
    reading.on_note = tell_note;
    const std::vector<language::Example> examples =
        read_examples(Tokenizer::open(model_, settings_.adapter), file_, reading);
    ProgressBar bar;
    const language::Evaluation result = evaluate(model, examples, [&](int64_t done) {
      bar.update("measuring", done, std::ssize(examples), "");
    });
    bar.clear();
    if (!std::isfinite(result.loss)) {
      throw Error("the loss is not finite; the model or the adapter is damaged");
    }
    if (invocation.json()) {
      print_json(
          {{"perplexity", result.perplexity}, {"loss", result.loss}, {"tokens", result.tokens}});
    } else {
      fmt::print("perplexity {:.4f}, from a loss of {:.4f} over {}\n", result.perplexity,
                 result.loss, counted(result.tokens, "token"));
    }
    return ExitStatus::success;
  }

 private:
  std::string model_;
  std::string file_;
  language::ModelOptions settings_;
};

}  // namespace

std::unique_ptr<Command> perplexity_command() { return std::make_unique<Perplexity>(); }

}  // namespace ferrule::cli
