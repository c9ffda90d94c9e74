#include <cmath>

#include "adapter/adapter.hpp"
#include "base/atomic_file.hpp"
#include "base/file.hpp"
#include "base/machine.hpp"
#include "base/output_lock.hpp"
#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "ferrule/placement.hpp"
#include "training/checkpoint.hpp"

namespace ferrule::language {
namespace {

namespace fs = std::filesystem;

/// A model would take an adapter in its folder for its own, and so would an adapter a tokenizer.
void check_folder(const fs::path& folder, const fs::path& start) {
  std::error_code error;
  if (is_present(folder) && !fs::is_directory(folder, error)) {
    refuse("{}: this is {}, but an adapter is a folder", folder.native(),
           fs::exists(folder, error) ? "a file" : "a link to nothing");
  }
  if (is_present(folder / "config.json")) {
    refuse("{}: this folder holds a model; give the adapter one of its own", folder.native());
  }
  if (is_present(folder / "tokenizer.json") &&
      (start.empty() || !is_present(start / "tokenizer.json"))) {
    refuse("{}: this folder holds a tokenizer, which would apply with the adapter; use another",
           folder.native());
  }
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse("{}: cannot make this folder: {}", folder.native(), error.message());
  if (!File::unnamed(folder).is_open()) {
    refuse("{}: cannot write in this folder: {}", folder.native(), last_error());
  }
}

/// Keeps freed buffers from adding to the planned peak.
class CacheLimit {
 public:
  CacheLimit(Context context, size_t bytes) : context_(std::move(context)) {
    context_.limit_buffer_cache(context_.memory_statistics().live_bytes + bytes);
  }
  ~CacheLimit() { context_.limit_buffer_cache(SIZE_MAX); }
  CacheLimit(const CacheLimit&) = delete;
  CacheLimit& operator=(const CacheLimit&) = delete;

 private:
  Context context_;
};

class Run {
 public:
  Run(const Model& model, Job& job, const fs::path& folder, const FinetuneOptions& options,
      const FinetuneCallbacks& callbacks, const Progress& progress)
      : model_(model),
        job_(job),
        folder_(folder),
        options_(options),
        callbacks_(callbacks),
        progress_(progress),
        checkpoint_(folder),
        trainer_(model, options),
        settings_(settings_of(job, model, trainer_.adapter(), options)) {}

  FinetuneResult finish() {
    if (progress_.steps_done > 0) {
      checkpoint_.restore(trainer_, settings_);
      call_back(callbacks_.on_note, fmt::format("resuming after step {}", progress_.steps_done));
    } else {
      progress_.loss_before = held_out_loss();
    }
    if (progress_.loss_before && callbacks_.on_loss_before)
      callbacks_.on_loss_before(*progress_.loss_before);
    since_saved_ = since_first_step_ = {};
    while (progress_.steps_done < job_.plan.steps) step();

    const FinetuneResult result{progress_.loss_before,
                                job_.plan.steps == 0 ? progress_.loss_before : held_out_loss()};
    // No later step will try the last update.
    if (!result.loss_after && job_.plan.steps != 0)
      checked_loss({job_.curriculum.training().front()});
    trainer_.adapter().save(folder_);
    std::error_code ignored;
    fs::remove(checkpoint_.path(), ignored);
    return result;
  }

 private:
  void save_checkpoint() {
    if (progress_.steps_done == saved_step_) return;
    checkpoint_.save(trainer_, settings_, progress_);
    saved_step_ = progress_.steps_done;
    since_saved_ = {};
  }

  template <class Callback, class... Arguments>
  void call_back(const Callback& callback, const Arguments&... arguments) {
    try {
      if (callback) callback(arguments...);
    } catch (...) {
      save_checkpoint();
      throw;
    }
  }

  [[noreturn]] void diverge(std::string_view what) {
    const std::string cause =
        fmt::format("the {} is not finite after step {}", what, progress_.steps_done);
    if (!trainer_.undo()) {
      throw Error(cause + (progress_.steps_done == 0
                               ? "; the model or the starting adapter is damaged"
                               : "; start again with a lower learning rate"));
    }
    // An earlier run's adapter may well be the better one.
    const fs::path kept = holds_adapter(folder_) ? folder_ / "last-good" : folder_;
    trainer_.adapter().save(kept);
    throw Error(fmt::format("{}; the adapter of step {} is in {}; try a lower learning rate", cause,
                            progress_.steps_done - 1, kept.native()));
  }

  double checked_loss(const Pass& examples) {
    const auto on_pass = [&](int64_t /*done*/) { call_back(callbacks_.on_pass); };
    const double mean = evaluate(model_, examples, job_.plan.pass_tokens, on_pass).loss;
    if (!std::isfinite(mean)) diverge("loss");
    return mean;
  }

  std::optional<double> held_out_loss() {
    const Pass& examples = job_.curriculum.held_out();
    return examples.empty() ? std::nullopt : std::optional(checked_loss(examples));
  }

  void step() {
    const Stopwatch stopwatch;
    const FinetunePlan& plan = job_.plan;
    const Pass batch = job_.curriculum.batch_of(progress_.steps_done);
    const auto steps_left = static_cast<double>(plan.steps - progress_.steps_done);
    FinetuneStep report{
        .step = progress_.steps_done + 1,
        .learning_rate = plan.learning_rate * steps_left / static_cast<double>(plan.steps),
        .lines = map_to_vector(batch, &Example::line)};
    for (const Example* example : batch) report.tokens += fed_tokens(*example);
    {
      const Trainer::Slope slope =
          trainer_.measure(in_passes(batch, plan.pass_tokens), plan.recomputed_blocks,
                           [&] { call_back(callbacks_.on_pass); });
      report.loss = slope.loss.item();
      check_mapped_files();
      if (!std::isfinite(report.loss)) diverge("loss");
      if (!std::isfinite(slope.norm.item())) diverge("gradient");
      trainer_.update(slope, report.learning_rate);
    }
    ++progress_.steps_done;
    report.seconds = stopwatch.seconds();
    report.seconds_left = since_first_step_.seconds() /
                          static_cast<double>(progress_.steps_done - first_step_) *
                          (steps_left - 1);
    if (since_saved_.seconds() >= options_.checkpoint_seconds) save_checkpoint();
    call_back(callbacks_.on_step, report);
  }

  const Model& model_;
  Job& job_;
  fs::path folder_;
  const FinetuneOptions& options_;
  const FinetuneCallbacks& callbacks_;
  Progress progress_;
  CheckpointFile checkpoint_;
  Trainer trainer_;
  Metadata settings_;
  int64_t first_step_ = progress_.steps_done;
  int64_t saved_step_ = first_step_;
  Stopwatch since_first_step_;
  Stopwatch since_saved_;
};

}  // namespace

FinetuneResult finetune(const Context& context, const std::string& model, const std::string& data,
                        const std::string& folder, const FinetuneOptions& options,
                        const FinetuneCallbacks& callbacks) {
  if (!context.holds_values()) refuse("this backend holds no values, so it cannot train");
  const auto note = [&](const std::string& text) {
    if (callbacks.on_note) callbacks.on_note(text);
  };
  check_folder(folder, options.adapter);
  const CheckpointFile checkpoint(folder);
  std::optional<OutputLock> lock;
  if (is_present(folder)) lock.emplace(checkpoint.path());
  const bool has_checkpoint = is_present(checkpoint.path());
  if (options.resume && !has_checkpoint && holds_adapter(folder)) {
    refuse(
        "{}: it holds an adapter and no checkpoint, so there is no run to resume; to replace the "
        "adapter, do not resume",
        folder);
  }
  const Progress progress =
      has_checkpoint && options.resume ? checkpoint.progress(context) : Progress{};
  Job job(context, model, data, options, {.today = progress.today, .on_note = note});
  if (callbacks.on_start) callbacks.on_start(job.plan);
  const Model base = Model::load(
      context, model, {.adapter = options.adapter, .reserved_device_bytes = job.plan.tensor_bytes});
  if (const std::optional<Placement>& placement = placement_of(base);
      placement && placement->is_split()) {
    note("the run does not fit its device, so it has " + to_string(*placement));
  }

  make_folder(folder);
  if (!lock) lock.emplace(checkpoint.path());
  if (options.resume && !has_checkpoint)
    note("there is no checkpoint yet, so starting from the beginning");
  if (!(options.resume && has_checkpoint) && is_present(checkpoint.path())) {
    note("starting anew; an earlier run's checkpoint is now " + set_aside(checkpoint.path()));
  }
  if (holds_adapter(folder)) note("at its end, this run replaces the adapter in " + folder);
  if (job.plan.held_out_examples == 0 && options.holdout != 0.0) {
    note("no example is held out: there are too few, or each has a copy");
  }
  const CacheLimit limit(context, job.plan.tensor_bytes);
  return Run(base, job, folder, options, callbacks, progress).finish();
}

}  // namespace ferrule::language
