#include "ferrule/finetune.hpp"

#include "jobs/language.hpp"
#include "jobs/notes.hpp"

namespace ferrule::python {
namespace {

using Finetuning = InContext<language::FinetuneOptions, language::FinetuneCallbacks>;

language::FinetuneResult train_adapter(const Path& model, const Path& data, const Path& folder,
                                       Finetuning options) {
  StoppableUntilStarted stoppable;
  options.on_start = [&, given = options.on_start](const language::FinetunePlan& plan) {
    stoppable.started = true;
    if (given) given(plan);
  };
  options.on_pass = check_signals;
  options.on_note = log_note;
  options.adapter = adapter_path(options.adapter);
  const std::string examples = existing(data);
  return finetune(chosen(options.context), model_path(model), examples, folder, options, options);
}

template <class Guard, class Function, class... Arguments, class... Keys>
void define_finetuning(nb::module_& module, const char* name, Function function, const char* doc,
                       const std::tuple<Arguments...>& arguments, const Keys&... more) {
  using O = language::FinetuneOptions;
  define_with<Guard>(module, name, function, doc, arguments, key("steps", &O::steps),
                     key("batch", &O::batch), key("context_length", &O::context_length),
                     key("rank", &O::rank), key("alpha", &O::alpha), key("seed", &O::seed),
                     key("learning_rate", &O::learning_rate), key("holdout", &O::holdout),
                     path_key("adapter", &O::adapter), key("memory_budget", &O::memory_budget),
                     key("context", &Finetuning::context), more...);
}

void bind_progress(nb::module_& module) {
  using P = language::FinetunePlan;
  record<P>(module, "FinetunePlan", "How a run would go. The peak is the whole process's.",
            key("steps", &P::steps), key("batch", &P::batch),
            key("learning_rate", &P::learning_rate),
            key("training_examples", &P::training_examples),
            key("held_out_examples", &P::held_out_examples), key("parameters", &P::parameters),
            key("peak_bytes", &P::peak_bytes));
  using S = language::FinetuneStep;
  record<S>(module, "FinetuneStep", "The state after a step.", key("step", &S::step),
            key("loss", &S::loss), key("learning_rate", &S::learning_rate),
            key("tokens", &S::tokens), key("seconds", &S::seconds),
            key("seconds_left", &S::seconds_left));
  using R = language::FinetuneResult;
  record<R>(module, "FinetuneResult", "The losses of the held-out examples, if there are any.",
            key("loss_before", &R::loss_before), key("loss_after", &R::loss_after));
  using E = language::Evaluation;
  record<E>(module, "Evaluation", "The mean cross-entropy of the counted tokens, in nats.",
            key("perplexity", &E::perplexity), key("loss", &E::loss), key("tokens", &E::tokens));
}

}  // namespace

void bind_finetune(nb::module_ module) {
  bind_progress(module);
  using O = language::FinetuneOptions;
  using C = language::FinetuneCallbacks;
  define_finetuning<Released>(
      module, "finetune", train_adapter,
      "Trains a LoRA adapter on JSONL chats or a text, and saves it as a PEFT folder. Zeros choose "
      "what suits the model. Ctrl-C leaves a checkpoint there, for `resume`.",
      std::tuple("model"_a, "data"_a, "folder"_a), key("resume", &O::resume),
      key("checkpoint_seconds", &O::checkpoint_seconds), key("on_start", &C::on_start),
      key("on_step", &C::on_step));
  define_finetuning<Stoppable>(
      module, "plan_finetune",
      +[](const Path& model, const Path& data, Finetuning options) {
        options.adapter = adapter_path(options.adapter);
        return plan_finetune(chosen(options.context), model_path(model), existing(data), options);
      },
      "What `finetune` would choose and need. It reads no weight.",
      std::tuple("model"_a, "data"_a));
  define(
      module, "perplexity",
      [](const LanguageModel& judged, const Path& data, int64_t context_length) {
        language::ExampleOptions reading = example_options(judged.model, context_length);
        reading.on_note = log_note;
        return evaluate(judged.model, read_examples(judged.tokenizer, existing(data), reading));
      },
      "Judges a model by JSONL chats or a text.", "model"_a, "data"_a, nb::kw_only(),
      "context_length"_a = 0);
}

}  // namespace ferrule::python
