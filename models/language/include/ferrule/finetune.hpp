#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ferrule/chat.hpp"

#pragma GCC visibility push(default)
// Training LoRA adapters over mapped weights, and judging a model.
namespace ferrule::language {

/// One sequence to learn from, or to judge a model by.
struct Example {
  std::vector<Token> tokens;
  /// For each token, whether the loss counts its prediction. The first is never counted.
  std::vector<bool> counted;
  /// Of its file, from 1.
  int64_t line = 0;
};

/// The loss counts each turn of the assistant's, through the token that ends it. That is one
/// example, unless the template rewrites earlier turns: then each is learned as it is generated.
std::vector<Example> chat_examples(const Tokenizer& tokenizer, const ChatFormat& format,
                                   const Chat& chat);

struct ExampleOptions {
  /// A longer chat is an InputError.
  int64_t longest_chat = 4096;
  /// A longer text is cut into pieces, in which each of its tokens is counted once.
  int64_t longest_text = 512;
  /// For templates that tell the date.
  Date today = Date::today();
  std::function<void(const std::string&)> on_note;
};

/// The limits for a context of this many tokens. 0: the model's maximum for a chat, and the default
/// for a text.
ExampleOptions example_options(const Model& model, int64_t context_length = 0);

/// A file that is named .jsonl or .json, or starts as JSON does, has an object with "messages" or
/// "text" on each line. Any other is one text.
std::vector<Example> read_examples(const Tokenizer& tokenizer, const std::string& path,
                                   const ExampleOptions& options = {});

/// The mean cross-entropy of the counted tokens, in one pass that tapes record. A tape keeps one
/// input for each block, and the logits are never all held.
Tensor loss(const Model& model, const std::vector<Example>& examples);

struct Evaluation {
  /// The mean cross-entropy, in nats.
  double loss = 0;
  double perplexity = 0;
  /// How many were counted.
  int64_t tokens = 0;
};

/// `on_progress` is told how many examples are done.
Evaluation evaluate(const Model& model, const std::vector<Example>& examples,
                    const std::function<void(int64_t)>& on_progress = {});

struct AdapterOptions {
  /// 0: 8.
  int64_t rank = 0;
  /// The update is scaled by alpha / rank. 0: twice the rank.
  double alpha = 0;
  uint64_t seed = 0;
};

/// A model's LoRA adapter, ready to be trained. The model runs with it from then on.
class Adapter {
 public:
  /// The one that the model was loaded with, whose rank and alpha must then be left at 0, or else a
  /// new one on each projection of each block, which changes nothing until it is trained.
  explicit Adapter(const Model& model, const AdapterOptions& options = {});

  std::vector<Parameter> parameters() const;
  /// By PEFT's names.
  const std::vector<NamedParameter>& named_parameters() const { return parameters_; }
  /// As a PEFT folder, which is made if need be. Each file is replaced atomically.
  void save(const std::string& folder) const;

 private:
  std::vector<NamedParameter> parameters_;
  /// The names and contents of the other files.
  std::vector<std::pair<std::string, std::string>> files_;
};

struct FinetuneOptions {
  /// By default three passes over the data, and at least 100.
  std::optional<int64_t> steps;
  /// Examples in each step.
  int64_t batch = 4;
  /// The most tokens of an example. 0: the model's maximum for a chat, and 512 for a text.
  int64_t context_length = 0;
  /// As in AdapterOptions. The seed also decides the holdout and the order.
  int64_t rank = 0;
  double alpha = 0;
  uint64_t seed = 0;
  /// Adam's first rate, which falls evenly toward 0. 0: 0.5 / the hidden size.
  double learning_rate = 0;
  /// The share of the examples that only measure the loss. By default a tenth, and at most 100.
  std::optional<double> holdout;
  /// The folder of an adapter to train further.
  std::string adapter;
  /// The most memory for the whole process. 0: whatever it needs, but activations are recomputed
  /// rather than let all but the weights pass 400 MB.
  size_t memory_budget = 0;
  /// Goes on from the checkpoint in the output folder, if there is one.
  bool resume = false;
  double checkpoint_seconds = 60;
};

struct FinetunePlan {
  int64_t steps = 0;
  int64_t batch = 0;
  double learning_rate = 0;
  int64_t training_examples = 0;
  int64_t held_out_examples = 0;
  /// Of the adapter.
  int64_t parameters = 0;
  /// A step's examples go through the model in passes of up to this many tokens.
  int64_t pass_tokens = 0;
  int64_t blocks = 0;
  /// Those whose activations are computed again in backward.
  int64_t recomputed_blocks = 0;
  /// As stored in the files.
  size_t weight_bytes = 0;
  /// Activations, the adapter, its gradients, Adam's moments, and buffers that await reuse.
  size_t tensor_bytes = 0;
  /// Of the whole process, with every part of the model in host memory.
  size_t peak_bytes = 0;
};

struct FinetuneStep {
  /// From 1.
  int64_t step = 0;
  /// Before the step's update.
  double loss = 0;
  double learning_rate = 0;
  /// Those that went through the model.
  int64_t tokens = 0;
  double seconds = 0;
  double seconds_left = 0;
  /// Of the step's examples.
  std::vector<int64_t> lines;
};

/// An exception from `on_pass` or `on_step` stops the run, with a checkpoint of its last step.
struct FinetuneCallbacks {
  std::function<void(const std::string&)> on_note;
  std::function<void(const FinetunePlan&)> on_start;
  /// With the held-out loss, if there is one, before the first step.
  std::function<void(double)> on_loss_before;
  /// Before each pass through the model.
  std::function<void()> on_pass;
  std::function<void(const FinetuneStep&)> on_step;
};

/// Both are of the held-out examples, if there are any.
struct FinetuneResult {
  std::optional<double> loss_before;
  std::optional<double> loss_after;
};

/// Reads the data, and no weight. A budget that no choice meets is an InputError.
FinetunePlan plan_finetune(const Context& context, const std::string& model,
                           const std::string& data, const FinetuneOptions& options = {});

/// Trains an adapter for a GGUF file or a folder, and saves it in `folder`, where a checkpoint lies
/// until then. A loss or a gradient that is not finite is an Error, which says where the last good
/// adapter was saved. It limits the context's buffer cache while it runs.
FinetuneResult finetune(const Context& context, const std::string& model, const std::string& data,
                        const std::string& folder, const FinetuneOptions& options = {},
                        const FinetuneCallbacks& callbacks = {});

}  // namespace ferrule::language
#pragma GCC visibility pop
