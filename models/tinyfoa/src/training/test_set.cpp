#include "training/test_set.hpp"

#include "training/options.hpp"

namespace ferrule::tinyfoa {

int64_t TestSet::Padded::size() const {
  return batch_count(Conformed::size(), Model::kInferenceRows) * Model::kInferenceRows;
}

Batch TestSet::Padded::read(const Context& context, std::span<const int64_t> indices) const {
  std::vector<int64_t> sources(indices.begin(), indices.end());
  for (int64_t& index : sources) index = std::min(index, Conformed::size() - 1);
  return Conformed::read(context, sources);
}

TestSet::TestSet(const Model& model, const Dataset& data, const std::string& scratch,
                 std::function<void()> on_read)
    : model_(model),
      samples_(data.size()),
      data_(data, model.schema()),
      inputs_(model, data_, Model::kInferenceRows, scratch, std::move(on_read)) {}

double TestSet::accuracy(bool is_final) {
  const int64_t last = model_.layer_count() - 1;
  inputs_.advance_to(is_final ? last : last + 1);
  int64_t seen = 0;
  int64_t correct = 0;
  for (const Batch& batch : data::Batches(model_.context(), inputs_,
                                          {.size = Model::kInferenceRows, .shuffle = false})) {
    const Tensor bits = is_final ? model_.layer(last)(batch.samples) : batch.samples;
    const auto predicted =
        argmax(model_.binary_layer(last).classify(bits), -1).to_vector<int32_t>();
    const auto labels = batch.labels.to_vector<int32_t>();
    for (size_t index = 0; index < labels.size() && seen < samples_; ++index, ++seen) {
      correct += labels[index] == predicted[index] ? 1 : 0;
    }
  }
  return static_cast<double>(correct) / static_cast<double>(samples_);
}

}  // namespace ferrule::tinyfoa
