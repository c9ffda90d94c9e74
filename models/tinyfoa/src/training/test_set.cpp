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
      scratch_(scratch),
      samples_(data.size()),
      data_(data, model.schema()),
      inputs_(model, data_, Model::kInferenceRows, scratch, std::move(on_read)) {}

double TestSet::accuracy(bool is_final) {
  const int64_t last = model_.layer_count() - 1;
  // A resumed run has yet to hear the layers that were finished before it.
  while (model_.votes() && inputs_.layer() < last) test_next_layer(false);
  inputs_.advance_to(last);
  return test_next_layer(is_final);
}

double TestSet::test_next_layer(bool is_final) {
  const Context& context = model_.context();
  const int64_t layer = inputs_.layer();
  if (!is_final) inputs_.advance_to(layer + 1);
  std::unique_ptr<data::Spool> votes;
  if (model_.votes() && !is_final) {
    const Schema logits{.sample_shape = {model_.schema().class_count()}};
    votes = std::make_unique<data::Spool>(data_.name(), logits, DType::f32, scratch_);
  }
  int64_t seen = 0;
  int64_t correct = 0;
  const data::Batches batches(context, inputs_, {.size = Model::kInferenceRows, .shuffle = false});
  for (int64_t position = 0; position < batches.size(); ++position) {
    const Batch batch = batches[position];
    Tensor logits = model_.binary_layer(layer).classify(
        is_final ? model_.layer(layer)(batch.samples) : batch.samples);
    if (votes_) logits = votes_->read(context, batches.indices(position)).samples + logits;
    const auto predicted = argmax(logits, -1).to_vector<int32_t>();
    const auto labels = batch.labels.to_vector<int32_t>();
    if (votes) {
      const std::vector<float> values = logits.to_vector();
      votes->append(std::as_bytes(std::span(values)), labels);
    }
    for (size_t index = 0; index < labels.size() && seen < samples_; ++index, ++seen) {
      correct += labels[index] == predicted[index] ? 1 : 0;
    }
  }
  votes_ = std::move(votes);
  return static_cast<double>(correct) / static_cast<double>(samples_);
}

}  // namespace ferrule::tinyfoa
