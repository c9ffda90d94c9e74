#include "training/checkpoint.hpp"

#include "adapter/adapter.hpp"
#include "base/fingerprint.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "ferrule/tape.hpp"
#include "loading/load.hpp"

namespace ferrule::language {
namespace {

constexpr std::string_view kCheckpointFormat = "ferrule.finetune";
constexpr std::string_view kCheckpointVersion = "1";

std::string_view value_in(const TensorFile& file, std::string_view key) {
  const auto found = file.metadata().find(key);
  return found != file.metadata().end() ? std::string_view(found->second) : "";
}

template <class Number>
Number number_in(const TensorFile& file, std::string_view key) {
  const std::optional<Number> number = parse_number<Number>(value_in(file, key));
  if (!number || *number < 0) refuse("{}: its {} is damaged", file.path(), in_quotes(key));
  return *number;
}

}  // namespace

Metadata settings_of(const Job& job, const Model& model, const Adapter& adapter,
                     const FinetuneOptions& options) {
  Fingerprint data;
  for (const Example& example : job.curriculum.all())
    data.add(std::to_string(fingerprint_of(example)));
  // A row of each matrix tells models and quantizations apart, wherever their files now lie.
  Fingerprint weights;
  Fingerprint start;
  for (const AdapterSite& site : adapter_sites(model.network(), loaded(model).description)) {
    const auto& projection = model.network().child(site.path).as<Projection>();
    weights.add(slice(projection.weight(), 0, 0, 1));
    start.add(
        fmt::format("{} {}", projection.lora().options.rank, projection.lora().options.scale));
  }
  // A new adapter follows from the seed.
  if (!loaded(model).adapter.empty()) {
    for (const Parameter& parameter : adapter.parameters()) start.add(parameter.value());
  }
  return {{"model", fmt::format("checksum {:x}", weights.value())},
          {"data or context", fmt::format("checksum {:x}", data.value())},
          {"rank, alpha or starting adapter", fmt::format("checksum {:x}", start.value())},
          {"number of steps", std::to_string(job.plan.steps)},
          {"batch", std::to_string(job.plan.batch)},
          {"holdout", std::to_string(job.plan.held_out_examples)},
          {"learning rate", fmt::format("{}", job.plan.learning_rate)},
          {"seed", std::to_string(options.seed)}};
}

TensorFile CheckpointFile::open(const Context& context) const {
  TensorFile file = read_safetensors(context, path_);
  if (value_in(file, "format") != kCheckpointFormat) {
    refuse("{}: this is no checkpoint of finetune", path_);
  }
  if (value_in(file, "version") != kCheckpointVersion) {
    refuse("{}: its version is {}, but this Ferrule reads version {}", path_,
           in_quotes(value_in(file, "version")), kCheckpointVersion);
  }
  return file;
}

Progress CheckpointFile::progress(const Context& context) const {
  const TensorFile file = open(context);
  Progress progress{
      number_in<int64_t>(file, "steps_done"),
      {number_in<int>(file, "year"), number_in<int>(file, "month"), number_in<int>(file, "day")}};
  if (!value_in(file, "loss_before").empty())
    progress.loss_before = number_in<double>(file, "loss_before");
  return progress;
}

void CheckpointFile::restore(const Trainer& trainer, const Metadata& settings) const {
  const std::vector<NamedParameter> state = trainer.state();
  const TensorFile file = open(state.front().parameter.value().context());
  for (const auto& [name, value] : settings) {
    if (value_in(file, name) == value) continue;
    refuse(
        "{}: it is of a run with another {} ({}, not {}); repeat that run's settings, or do not "
        "resume",
        path_, name, shortened(value_in(file, name)), value);
  }
  load_weights(state, {file});
  // Otherwise the file's pages would stay beside the copies that the first update makes.
  const Tape::Pause pause;
  for (const auto& [name, parameter] : state) parameter.assign(copy(parameter));
}

void CheckpointFile::save(const Trainer& trainer, Metadata settings,
                          const Progress& progress) const {
  settings.insert({{"format", std::string(kCheckpointFormat)},
                   {"version", std::string(kCheckpointVersion)},
                   {"steps_done", std::to_string(progress.steps_done)},
                   {"year", std::to_string(progress.today.year)},
                   {"month", std::to_string(progress.today.month)},
                   {"day", std::to_string(progress.today.day)}});
  if (progress.loss_before)
    settings.emplace("loss_before", fmt::format("{}", *progress.loss_before));
  save_weights(trainer.state(), path_, settings);
}

}  // namespace ferrule::language
