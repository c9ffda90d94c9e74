#include "training/checkpoint.hpp"

#include <unistd.h>

#include "base/refuse.hpp"
#include "base/text.hpp"

namespace ferrule::tinyfoa {
namespace {

/// FNV-1a
class Fingerprint {
 public:
  void add(const Tensor& tensor) {
    std::string bytes(tensor.byte_size(), 0);
    tensor.read_bytes(std::as_writable_bytes(std::span(bytes)));
    add(bytes);
  }
  void add(std::string_view bytes) {
    for (const char byte : bytes) hash_ = (hash_ ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  }
  std::string text() const { return fmt::format("{:016x}", hash_); }

 private:
  uint64_t hash_ = 0xcbf29ce484222325;
};

std::string fingerprint_of(const Context& context, const Dataset& data, int64_t batch) {
  Fingerprint fingerprint;
  fingerprint.add(to_string(data.sample_shape()));
  for (const std::string& name : data.schema().class_names) fingerprint.add(name + '\n');
  for (const std::string& name : data.schema().feature_names) fingerprint.add(name + '\n');
  for (const Batch& part : data::Batches(context, data, {.size = batch, .shuffle = false})) {
    fingerprint.add(part.samples);
    fingerprint.add(part.labels);
  }
  return fmt::format("{} samples with checksum {}", data.size(), fingerprint.text());
}

std::string fingerprint_of(const std::optional<Network>& network) {
  if (!network) return "none";
  Fingerprint fingerprint;
  for (const NamedParameter& named : network->named_parameters()) fingerprint.add(named.parameter);
  return "a model with checksum " + fingerprint.text();
}

}  // namespace

Metadata settings_of(const Context& context, const Dataset& training, const Blueprint& blueprint,
                     const TrainOptions& options, const TrainingPlan& plan) {
  return {{"arch", architecture_name(blueprint.architecture)},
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
}

void require_writable_checkpoint(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  if (access(folder.c_str(), W_OK) != 0) {
    refuse("{}: cannot write a checkpoint there: {}", path, last_error());
  }
}

void write_checkpoint(const std::string& path, const Metadata& settings, const Model& model,
                      const LayerTrainer& trainer, const Position& position) {
  FileContents contents = contents_of(model, kCheckpointFormat);
  for (const auto& [key, value] : settings) contents.metadata["setting." + key] = value;
  contents.metadata["epochs_done"] = std::to_string(position.epochs_done);
  contents.metadata["seconds"] = fmt::format("{}", position.seconds);
  for (const LayerResult& result : position.finished) {
    const std::string prefix = fmt::format("result.{}.", result.layer);
    contents.metadata[prefix + "seconds"] = fmt::format("{}", result.train_seconds);
    contents.metadata[prefix + "accuracy"] =
        result.test_accuracy ? fmt::format("{}", *result.test_accuracy) : "";
  }
  trainer.save(contents);
  contents.write(path);
}

Position read_position(const ModelFile& checkpoint, const Metadata& settings, int64_t layers,
                       int64_t epochs) {
  for (const auto& [key, value] : settings) {
    const std::string& saved = checkpoint.text("setting." + key);
    if (saved == value) continue;
    refuse(
        "{}: its run had {} = {}, but this one has {}; repeat the settings, or start without "
        "--resume",
        checkpoint.path(), key, saved, value);
  }
  Position position{.epochs_done = checkpoint.integer("epochs_done", 1, epochs),
                    .seconds = checkpoint.real("seconds")};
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
