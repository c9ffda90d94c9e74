#include "ferrule/placement.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "decoder/decoder.hpp"
#include "ferrule/plan.hpp"
#include "ferrule/tape.hpp"
#include "loading/load.hpp"

namespace ferrule::language {
namespace {

/// What an allocator may round each buffer up to.
constexpr uint64_t kBufferGranularity = 256;

/// What some part of a model keeps on a device.
struct Needs {
  uint64_t bytes = 0;
  uint64_t largest_buffer = 0;

  void add(uint64_t size, int buffers = 1) {
    bytes += buffers * (size + kBufferGranularity);
    largest_buffer = std::max(largest_buffer, size);
  }
  Needs operator+(const Needs& other) const {
    return {bytes + other.bytes, std::max(largest_buffer, other.largest_buffer)};
  }
};

struct ModelNeeds {
  Needs embedding;
  std::vector<Needs> layers;
  /// Without a table that it shares with the embedding.
  Needs output;
  bool shares_table = false;
  /// For whatever layers run there.
  Needs working;
};

/// No batch needs more than a whole one at the end of the context.
void run_longest_batch(const LoadedModel& model, const Context& context, KvCache& cache) {
  const auto& decoder = model.network.as<Decoder>();
  const int64_t end = model.context_length;
  for (const int64_t count : {std::min(kBatchTokens, end), int64_t{1}}) {
    decoder.run(decoder.embed(context.zeros({count}, DType::i32)), cache, end - count, 1);
  }
}

void add_weights(const LoadedModel& model, ModelNeeds& needs) {
  needs.shares_table = model.description.tied_output;
  const Parameter table = model.network.parameter("token_embd.weight");
  for (const auto& [name, parameter] : model.network.named_parameters()) {
    if (name == "output.weight" && parameter == table) continue;
    Needs& part = name.starts_with("blk.")
                      ? needs.layers.at(std::stoul(name.substr(name.find('.') + 1)))
                  : name.starts_with("output") ? needs.output
                                               : needs.embedding;
    part.add(parameter.value().byte_size());
  }
}

ModelNeeds measure(const Context& target, const std::string& path, const ModelOptions& options) {
  ModelNeeds needs;
  const uint64_t workspace = largest_workspace(target, [&](const Context& shapes) {
    const LoadedModel model = load_placed(shapes, path, options, std::nullopt);
    needs.layers.resize(model.description.layers.size());
    add_weights(model, needs);
    KvCache cache = model.network.as<Decoder>().empty_cache();
    for (size_t index = 0; index < needs.layers.size(); ++index) {
      // Keys and values, and in a chat the spares of a layer that slides.
      const LayerCache& layer = cache.layer(index);
      needs.layers[index].add(layer.bytes_for(model.context_length) / 2,
                              layer.slides_within(model.context_length) ? 4 : 2);
    }
    run_longest_batch(model, shapes, cache);
    const size_t resting = shapes.memory_statistics().live_bytes;
    shapes.reset_peak_bytes();
    run_longest_batch(model, shapes, cache);
    // The pool keeps buffers of other sizes, and a cache that moves is held twice for a moment.
    needs.working.bytes =
        2 * (shapes.memory_statistics().peak_bytes - resting) + cache.largest_layer_bytes();
    const Description& sizes = model.description;
    needs.working.largest_buffer =
        sizeof(float) * std::min(kBatchTokens, model.context_length) *
        std::max({sizes.hidden_size, sizes.feed_forward_size, sizes.heads * sizes.head_size});
    // A row for each guess, and a cap on the logits takes a second copy.
    needs.output.add(sizeof(float) * sizes.vocabulary_size * (1 + kMostGuesses),
                     sizes.logit_softcap == 0 ? 1 : 2);
  });
  // It grows in steps that may double it.
  if (workspace != 0) needs.working.add(workspace, 2);
  return needs;
}

Placement choose(const ModelNeeds& model, const DeviceInfo& device) {
  const auto fits = [&](const Needs& needs) {
    return needs.bytes <= device.free_bytes && needs.largest_buffer <= device.largest_allocation;
  };
  Placement placement{.layers = std::ssize(model.layers), .free_bytes = device.free_bytes};
  // One run of layers, so that activations cross at most twice.
  Needs taken;
  for (int64_t first = 0; first < placement.layers; ++first) {
    Needs run = model.working;
    int64_t end = first;
    while (end < placement.layers && fits(run + model.layers[end])) run = run + model.layers[end++];
    if (end - first <= placement.device_layers) continue;
    placement.first_device_layer = first;
    placement.device_layers = end - first;
    taken = run;
  }
  // The output comes before the embedding, of which a token reads only one row.
  const Needs output = model.shares_table ? model.output + model.embedding : model.output;
  if (placement.device_layers == placement.layers && fits(taken + output)) {
    taken = taken + output;
    placement.output_on_device = true;
    placement.embedding_on_device = model.shares_table || fits(taken + model.embedding);
    if (placement.embedding_on_device && !model.shares_table) taken = taken + model.embedding;
  }
  placement.device_bytes = taken.bytes;
  return placement;
}

}  // namespace

std::optional<Placement> place(const Context& context, const std::string& path,
                               const ModelOptions& options) {
  if (!device_of(context) || !is_on_device(context.zeros({1}))) return std::nullopt;
  const Tape::Pause pause;
  const ModelNeeds needs = measure(context, path, options);
  context.empty_buffer_cache();
  DeviceInfo device = device_of(context).value_or(DeviceInfo{});
  device.free_bytes -= std::min(device.free_bytes, options.reserved_device_bytes);
  Placement placement = choose(needs, device);
  placement.device_backend = context.backends().front().name;
  if (!placement.embedding_on_device) {
    placement.host_backend = host_context(context).backends().front().name;
  }
  return placement;
}

std::string to_string(const Placement& placement) {
  if (!placement.is_split()) {
    return fmt::format("all of {} on {}", counted(placement.layers, "layer"),
                       placement.device_backend);
  }
  std::string rest = placement.output_on_device ? "the embedding" : "the embedding and the output";
  if (placement.device_layers != placement.layers) rest = "the rest, " + rest;
  return fmt::format("{} of {} on {}; {} on {}", placement.device_layers,
                     counted(placement.layers, "layer"), placement.device_backend, rest,
                     placement.host_backend);
}

}  // namespace ferrule::language
