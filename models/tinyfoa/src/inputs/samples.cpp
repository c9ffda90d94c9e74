#include "inputs/samples.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "layers/standardize.hpp"

namespace ferrule::tinyfoa {
namespace {

constexpr int64_t kValuesAtOnce = 8192;
constexpr size_t kMostNamedSamples = 20;

void visit_samples(const Context& context, const Dataset& data, int64_t count, bool shuffle,
                   const SampleVisitor& visit) {
  const int64_t length = data.sample_shape().element_count();
  const int64_t groups = group_count(data.sample_shape());
  const data::Batches batches(
      context, data, {.size = std::max<int64_t>(1, kValuesAtOnce / length), .shuffle = shuffle});
  for (int64_t position = 0; position < batches.size() && count > 0; ++position) {
    const std::vector<int64_t> indices = batches.indices(position);
    const Batch batch = data.read(context, indices);
    const std::vector<float> values = cast(batch.samples, DType::f32).to_vector();
    const std::vector<int32_t> labels = batch.labels.to_vector<int32_t>();
    for (size_t row = 0; row < indices.size() && count > 0; ++row, --count) {
      visit({indices[row], labels[row], std::span(values).subspan(row * length, length), groups});
    }
  }
}

}  // namespace

void for_each_sample(const Context& context, const Dataset& data, const SampleVisitor& visit) {
  visit_samples(context, data, data.size(), false, visit);
}

void for_some_samples(const Context& context, const Dataset& data, int64_t count,
                      const SampleVisitor& visit) {
  visit_samples(context, data, count, true, visit);
}

bool holds_bytes(const Context& context, const Dataset& data) {
  return block_bytes(data.read(context, std::vector<int64_t>{0}).samples.dtype()) == 1;
}

std::string group_name(const Schema& schema, int64_t group) {
  if (!schema.feature_names.empty()) return "column " + in_quotes(schema.feature_names.at(group));
  if (group_count(schema.sample_shape) == 1) return "the input";
  return fmt::format("{} {}", schema.sample_shape.rank() == 1 ? "input" : "channel", group + 1);
}

void SampleNotes::add(int64_t sample, const std::string& text) {
  ++count_;
  if (notes_.size() < kMostNamedSamples) notes_.push_back(data_.describe(sample) + ": " + text);
}

void SampleNotes::send(std::string_view state) const {
  if (!on_note_) return;
  for (const std::string& note : notes_) on_note_(note);
  if (count_ == std::ssize(notes_)) return;
  on_note_(fmt::format("{}: {} samples in all are {}", data_.name(), count_, state));
}

}  // namespace ferrule::tinyfoa
