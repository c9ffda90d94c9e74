#include "training/job.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "base/machine.hpp"
#include "base/refuse.hpp"
#include "decoder/decoder.hpp"
#include "ferrule/plan.hpp"
#include "loading/load.hpp"
#include "training/trainer.hpp"

namespace ferrule::language {
namespace {

constexpr size_t kUsualSpareBytes = 400'000'000;
constexpr int64_t kFewestSteps = 100;
constexpr int64_t kMostSteps = int64_t{1} << 31;
constexpr int64_t kUsualEpochs = 3;

std::vector<Example> examples_for(const std::string& path, const std::string& data,
                                  const FinetuneOptions& options, const ExampleOptions& given) {
  const Model shapes =
      Model::load(Planner().context(), path,
                  {.context_length = options.context_length, .adapter = options.adapter});
  ExampleOptions reading = example_options(shapes, options.context_length);
  reading.today = given.today;
  reading.on_note = given.on_note;
  std::vector<Example> examples =
      read_examples(Tokenizer::open(path, options.adapter), data, reading);
  for (const Example& example : examples) {
    if (const Token last = std::ranges::max(example.tokens); last >= shapes.vocabulary_size()) {
      refuse("{}: line {}: token {} is outside the model's vocabulary of {}", data, example.line,
             last, shapes.vocabulary_size());
    }
  }
  return examples;
}

/// Of an embedding that is no output matrix too, only the pages of the data's tokens are read.
size_t unread_bytes(const Model& model, const std::vector<Example>& examples) {
  // Linux maps this much of a file around each page that is touched.
  constexpr size_t kFaultBytes = size_t{64} << 10;
  const Parameter table = model.network().parameter("token_embd.weight");
  if (table == model.network().as<Decoder>().output().weight()) return 0;
  const size_t bytes = table.value().byte_size();
  const size_t row_bytes = bytes / model.vocabulary_size();
  std::set<size_t> windows;
  for (const Example& example : examples) {
    for (const Token token : example.tokens) windows.insert(token * row_bytes / kFaultBytes);
  }
  return bytes - std::min(bytes, windows.size() * (kFaultBytes + row_bytes));
}

/// Runs the costliest step on the void backend.
class Rehearsal {
 public:
  Rehearsal(const Context& shapes, const std::string& path, const FinetuneOptions& options,
            const Curriculum& curriculum)
      : model_(Model::load(shapes, path, {.adapter = options.adapter})),
        trainer_(model_, options),
        curriculum_(curriculum) {
    for (const Example& example : curriculum.all())
      longest_ = std::max(longest_, fed_tokens(example));
  }

  const Model& model() const { return model_; }
  const Adapter& adapter() const { return trainer_.adapter(); }
  int64_t longest() const { return longest_; }

  size_t tensor_bytes(int64_t pass_tokens, int64_t recomputed_blocks) {
    std::vector<Example> examples;
    for (int64_t room = pass_tokens; room > 0; room -= longest_) {
      const size_t size = std::min(room, longest_) + 1;
      examples.push_back({std::vector<Token>(size), std::vector(size, true)});
    }
    Pass pass;
    for (const Example& example : examples) pass.push_back(&example);
    // A step of several passes holds the gradients' sum beside each pass's own.
    const std::vector passes(curriculum_.batch() * longest_ > pass_tokens ? 2 : 1, pass);
    if (!std::exchange(has_moments_, true)) trainer_.update(trainer_.measure({pass}, 0, {}), 1);
    model_.context().reset_peak_bytes();
    trainer_.update(trainer_.measure(passes, recomputed_blocks, {}), 1);
    // Without room for freed buffers of other sizes, backward would keep faulting in new pages.
    constexpr size_t kMostIdleBytes = size_t{32} << 20;
    const size_t peak = model_.context().memory_statistics().peak_bytes;
    return peak + std::min(peak / 8, kMostIdleBytes);
  }

 private:
  Model model_;
  Trainer trainer_;
  const Curriculum& curriculum_;
  int64_t longest_ = 0;
  bool has_moments_ = false;
};

FinetunePlan schedule_of(const Rehearsal& rehearsal, const Curriculum& curriculum,
                         const FinetuneOptions& options) {
  const LoadedModel& model = loaded(rehearsal.model());
  FinetunePlan plan{.batch = curriculum.batch(),
                    .learning_rate = options.learning_rate,
                    .training_examples = std::ssize(curriculum.training()),
                    .held_out_examples = std::ssize(curriculum.held_out()),
                    .blocks = std::ssize(model.description.layers),
                    .weight_bytes = model.stored_bytes};
  plan.steps = options.steps.value_or(std::max(
      kFewestSteps, (kUsualEpochs * plan.training_examples + plan.batch - 1) / plan.batch));
  if (plan.steps < 0 || plan.steps > kMostSteps) {
    refuse("the steps must be from 0 to {}, not {}", kMostSteps, plan.steps);
  }
  if (!std::isfinite(plan.learning_rate) || plan.learning_rate < 0) {
    refuse("the learning rate must be a positive number, not {}", plan.learning_rate);
  }
  if (plan.learning_rate == 0)
    plan.learning_rate = 0.5 / static_cast<double>(model.description.hidden_size);
  for (const Parameter& parameter : rehearsal.adapter().parameters()) {
    plan.parameters += parameter.value().element_count();
  }
  plan.pass_tokens =
      std::clamp(kUsualPassTokens, rehearsal.longest(), plan.batch * rehearsal.longest());
  return plan;
}

/// Recomputes the fewest blocks that keep the tensors within `room`, or else all of them.
void choose_blocks(FinetunePlan& plan, Rehearsal& rehearsal, size_t room) {
  int64_t too_few = -1;
  plan.recomputed_blocks = plan.blocks;
  plan.tensor_bytes = rehearsal.tensor_bytes(plan.pass_tokens, plan.blocks);
  while (plan.tensor_bytes <= room && plan.recomputed_blocks - too_few > 1) {
    const int64_t blocks = too_few < 0 ? 0 : (too_few + plan.recomputed_blocks) / 2;
    if (const size_t bytes = rehearsal.tensor_bytes(plan.pass_tokens, blocks); bytes > room) {
      too_few = blocks;
    } else {
      plan.recomputed_blocks = blocks;
      plan.tensor_bytes = bytes;
    }
  }
}

}  // namespace

ExampleOptions example_options(const Model& model, int64_t context_length) {
  if (context_length != 0) return {context_length, context_length};
  const int64_t most = loaded(model).description.max_context_length;
  return {most, std::min(ExampleOptions().longest_text, most)};
}

Job::Job(const Context& context, const std::string& model, const std::string& data,
         const FinetuneOptions& options, const ExampleOptions& reading)
    : curriculum(examples_for(model, data, options, reading), options) {
  // Kernels' code and scratch, and what the allocator wastes.
  const size_t overhead = (size_t{4} + static_cast<size_t>(context.threads())) << 20;
  Rehearsal rehearsal(Planner().context(), model, options, curriculum);
  plan = schedule_of(rehearsal, curriculum, options);
  // The tape's own memory is now part of the process.
  rehearsal.tensor_bytes(plan.pass_tokens, plan.blocks);
  const size_t program = resident_bytes() + overhead;
  const size_t fixed =
      program + plan.weight_bytes - unread_bytes(rehearsal.model(), curriculum.all());
  const size_t budget =
      options.memory_budget != 0 ? options.memory_budget : fixed - program + kUsualSpareBytes;
  const size_t room = budget - std::min(budget, fixed);
  choose_blocks(plan, rehearsal, room);
  if (options.memory_budget != 0 && plan.tensor_bytes > room &&
      plan.pass_tokens > rehearsal.longest()) {
    plan.pass_tokens = rehearsal.longest();
    choose_blocks(plan, rehearsal, room);
  }
  plan.peak_bytes = fixed + plan.tensor_bytes;
  if (options.memory_budget == 0 || plan.peak_bytes <= budget) return;
  refuse(
      "the memory budget is {} MiB, but this run needs {} MiB, of which the weights take {}; raise "
      "it, or use shorter examples, a lower rank or a smaller quantization",
      budget >> 20, (plan.peak_bytes >> 20) + 2, (fixed - program) >> 20);
}

FinetunePlan plan_finetune(const Context& context, const std::string& model,
                           const std::string& data, const FinetuneOptions& options) {
  return Job(context, model, data, options, {}).plan;
}

}  // namespace ferrule::language
