// The metadata of TinyFoA's files. An input's first byte chooses the tensors of a model or of a
// checkpoint, of either architecture, and each line after it is KEY=VALUE.
#include <array>
#include <filesystem>

#include "ferrule/io.hpp"
#include "ferrule/tinyfoa.hpp"
#include "fuzz/datasets.hpp"

namespace ferrule::fuzz {
namespace {

constexpr uint8_t kCheckpoint = 1;
constexpr uint8_t kLocallyConnected = 2;
constexpr uint8_t kKinds = 4;

const tinyfoa::Dataset& samples() {
  static const auto data =
      tinyfoa::dataset_in_memory("samples", {1, 2}, DType::u8,
                                 {std::byte{1}, std::byte{2}, std::byte{4}, std::byte{3}}, {0, 1});
  return *data;
}

tinyfoa::TrainOptions options_for(uint8_t kind) {
  tinyfoa::TrainOptions options{.width = 3, .channels = {2, 1}, .epochs = 2, .slices = 1};
  if ((kind & kLocallyConnected) != 0) {
    options.architecture = tinyfoa::Architecture::locally_connected;
  }
  return options;
}

struct Stopped : std::exception {};

TensorFile train_original(uint8_t kind) {
  const std::string path = scratch_folder() / ("original-" + std::to_string(kind));
  tinyfoa::TrainOptions options = options_for(kind);
  if ((kind & kCheckpoint) != 0) options.checkpoint = path;
  // A checkpoint from within the last layer has all that one can have.
  const auto stop = [&](const tinyfoa::Progress& progress) {
    if (progress.layer == 1 && !options.checkpoint.empty()) throw Stopped();
  };
  try {
    tinyfoa::train(reference(), samples(), &samples(), options, {.on_step = stop}).save(path);
  } catch (const Stopped&) {
    require(std::filesystem::exists(path), "a stopped run leaves a checkpoint");
  }
  return read_safetensors(reference(), path);
}

const TensorFile& original(uint8_t kind) {
  static const std::array files{train_original(0), train_original(1), train_original(2),
                                train_original(3)};
  return files.at(kind);
}

Metadata metadata_in(std::string_view lines) {
  Metadata metadata;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    metadata.emplace(line.substr(0, line.find('=')), line.substr(line.find('=') + 1));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
  return metadata;
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> inputs;
  for (uint8_t kind = 0; kind < kKinds; ++kind) {
    std::string& input = inputs.emplace_back(1, static_cast<char>(kind));
    for (const auto& [key, value] : original(kind).metadata()) {
      input.append(key).append("=").append(value).append("\n");
    }
  }
  return inputs;
}

void test_input(std::string_view bytes) {
  const uint8_t kind = take_byte(bytes) % kKinds;
  const std::string path = scratch_folder() / "input";
  write_safetensors(path, TensorFile(path, original(kind).entries(), metadata_in(bytes)));
  tinyfoa::TrainOptions options = options_for(kind);
  options.checkpoint = path;
  options.resume = true;
  const tinyfoa::Network network = (kind & kCheckpoint) != 0
                                       ? tinyfoa::train(reference(), samples(), &samples(), options)
                                       : tinyfoa::Network::load(reference(), path);
  Shape batch{1};
  for (const int64_t extent : network.schema().sample_shape) batch.push_back(extent);
  require(network.logits(reference().ones(batch)).element_count() == network.schema().class_count(),
          "each class has a logit");
}

}  // namespace ferrule::fuzz
