#include "training/checkpoint.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/atomic_file.hpp"
#include "base/fingerprint.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace ferrule::tinyfoa {
namespace {

std::string fingerprint_of(const Context& context, const Dataset& data, int64_t batch) {
  Fingerprint fingerprint;
  fingerprint.add(to_string(data.sample_shape()));
  for (const std::string& name : data.schema().class_names) fingerprint.add(name + '\n');
  for (const std::string& name : data.schema().feature_names) fingerprint.add(name + '\n');
  for (const Batch& part : data::Batches(context, data, {.size = batch, .shuffle = false})) {
    fingerprint.add(part.samples);
    fingerprint.add(part.labels);
  }
  return fmt::format("{} samples with checksum {:016x}", data.size(), fingerprint.value());
}

std::string fingerprint_of(const std::optional<Network>& network) {
  if (!network) return "none";
  Fingerprint fingerprint;
  for (const NamedParameter& named : network->named_parameters())
    fingerprint.add(named.parameter.value());
  return fmt::format("a model with checksum {:016x}", fingerprint.value());
}

}  // namespace

std::optional<Choices> earlier_choices(const Context& context, const TrainOptions& options) {
  if (!options.resume) return std::nullopt;
  if (options.checkpoint.empty()) refuse("tinyfoa: there is no checkpoint to resume from");
  const ModelFile file(context, options.checkpoint, kCheckpointFormat);
  return Choices{.epochs = file.integer("setting.epochs", 1, INT32_MAX),
                 .slices = file.integer("setting.slices", 1, INT32_MAX),
                 .batch = file.integer("setting.batch", 1, INT32_MAX),
                 .by_first_release = !file.has("setting.method")};
}

std::optional<Schema> schema_to_resume(const Context& context, const std::string& checkpoint) {
  const ModelFile file(context, checkpoint, kCheckpointFormat);
  if (file.has("setting.method")) return std::nullopt;
  return file.read_model()->schema();
}

Metadata settings_of(const Context& context, const Dataset& training, const Blueprint& blueprint,
                     const TrainOptions& options, const TrainingPlan& plan, bool by_first_release) {
  Metadata settings{{"arch", architecture_name(blueprint.architecture)},
                    {"widths", join(blueprint.widths, ",")},
                    {"epochs", std::to_string(plan.epochs)},
                    {"schedule", options.schedule == Schedule::slice ? "slice" : "freeze"},
                    {"slices", std::to_string(plan.slices)},
                    {"lr", fmt::format("{}{}", plan.learning_rate,
                                       options.learning_rate == 0 ? " by default" : "")},
                    {"decay", options.decay ? "on" : "off"},
                    {"batch", std::to_string(plan.batch)},
                    {"seed", std::to_string(options.seed)},
                    {"shuffle", options.shuffle ? "on" : "off"},
                    {"from", fingerprint_of(options.from)},
                    {"data", fingerprint_of(context, training, plan.batch)}};
  if (!by_first_release) settings["method"] = "1.1";
  return settings;
}

void set_checkpoint_aside(const std::string& path, const Callbacks& callbacks) {
  if (!has_bytes(path)) return;
  const std::string aside = set_aside(path);
  if (!callbacks.on_note) return;
  callbacks.on_note(fmt::format(
      "moved an earlier run's checkpoint to {}; to go on with that run, move it back and resume",
      aside));
}

void require_writable_checkpoint(const Context& context, const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  if (access(folder.c_str(), W_OK) != 0) {
    refuse("{}: cannot write a checkpoint there: {}", path, last_error());
  }
  if (has_bytes(path)) const ModelFile own_kind(context, path, kCheckpointFormat);
}

void write_checkpoint(const std::string& path, const Metadata& settings, const Model& model,
                      const LayerTrainer* trainer, const Position& position) {
  FileContents contents = contents_of(model, kCheckpointFormat);
  for (const auto& [key, value] : settings) contents.metadata["setting." + key] = value;
  contents.metadata["steps_done"] = std::to_string(position.steps_done);
  contents.metadata["loss"] = fmt::format("{}", position.loss);
  contents.metadata["seconds"] = fmt::format("{}", position.seconds);
  for (const LayerResult& result : position.finished) {
    const std::string prefix = fmt::format("result.{}.", result.layer);
    contents.metadata[prefix + "seconds"] = fmt::format("{}", result.train_seconds);
    contents.metadata[prefix + "accuracy"] =
        result.test_accuracy ? fmt::format("{}", *result.test_accuracy) : "";
  }
  if (trainer != nullptr) trainer->save(contents);
  contents.write(path);
}

double seconds_until_next(const std::string& checkpoint) {
  constexpr double kBytesPerSecond = 256 << 10;
  constexpr double kMostSeconds = 600;
  return std::clamp(static_cast<double>(std::filesystem::file_size(checkpoint)) / kBytesPerSecond,
                    kLeastCheckpointSeconds, kMostSeconds);
}

Position read_position(const ModelFile& checkpoint, const Metadata& settings, int64_t layers,
                       const Recipe& recipe) {
  for (const auto& [key, value] : settings) {
    const std::string& saved = checkpoint.text("setting." + key);
    if (saved == value) continue;
    refuse(
        "{}: its run had {} = {}, but this one has {}; repeat the settings, or start without "
        "--resume",
        checkpoint.path(), key, saved, value);
  }
  Position position{.seconds = checkpoint.real("seconds")};
  if (checkpoint.has("epochs_done")) {
    position.steps_done =
        checkpoint.integer("epochs_done", 1, recipe.epochs) * recipe.steps_per_epoch;
  } else {
    position.steps_done = checkpoint.integer("steps_done", 1, recipe.steps());
    position.loss = checkpoint.real("loss");
  }
  for (int64_t layer = 0; layer + 1 < layers; ++layer) {
    const std::string prefix = fmt::format("result.{}.", layer);
    LayerResult result{.layer = layer, .train_seconds = checkpoint.real(prefix + "seconds")};
    if (!checkpoint.text(prefix + "accuracy").empty()) {
      result.test_accuracy = checkpoint.real(prefix + "accuracy");
    }
    position.finished.push_back(result);
  }
  return position;
}

}  // namespace ferrule::tinyfoa
