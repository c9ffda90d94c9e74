#include "rehearsal/rehearsal.hpp"

#include <algorithm>

#include "rehearsal/class_statistics.hpp"

namespace ferrule::tinyfoa {
namespace {

/// Spreads each class's copies evenly over its samples.
std::vector<int64_t> indices_to_copy(const Context& context, const Dataset& data,
                                     const Quotas& quotas) {
  std::vector<int64_t> indices;
  std::vector<int64_t> owed(quotas.counts.size());
  for_each_label(context, data, [&](int64_t index, int32_t label) {
    owed[label] += quotas.copies[label];
    indices.insert(indices.end(), owed[label] / quotas.counts[label], index);
    owed[label] %= quotas.counts[label];
  });
  return indices;
}

}  // namespace

std::unique_ptr<data::Spool> draw_samples(const Model& model, const std::vector<int64_t>& counts,
                                          Draws kept, Seed seed, const std::string& scratch,
                                          const std::function<void()>& on_read) {
  constexpr int64_t kMostTriesPerDraw = 20;
  auto spool = std::make_unique<data::Spool>("draws", model.schema(), DType::f32, scratch);
  const int64_t rows = chunk_rows(model.schema());
  const int64_t inputs = model.schema().sample_shape.element_count();
  for (int32_t label = 0; label < std::ssize(counts); ++label) {
    const int64_t full = spool->size() + counts[label];
    for (int64_t tries = 0; spool->size() < full && tries < kMostTriesPerDraw * counts[label];
         tries += rows, ++seed.stream) {
      on_read();
      const Tensor x = draw_from_class(model, label, seed);
      const std::vector<int32_t> answers = kept == Draws::recognized
                                               ? argmax(model.logits(x), -1).to_vector<int32_t>()
                                               : std::vector(rows, label);
      const std::vector<float> values = x.to_vector();
      for (int64_t row = 0; row < rows && spool->size() < full; ++row) {
        if (answers[row] != label) continue;
        spool->append(std::as_bytes(std::span(values).subspan(row * inputs, inputs)), {&label, 1});
      }
    }
  }
  return spool;
}

Rehearsal::Rehearsal(const Context& context, const Model& original, const Dataset& data,
                     const Quotas& quotas, const TrainOptions& options,
                     const std::function<void()>& on_read)
    : data_(data),
      size_(data.size() + quotas.added_samples()),
      draws_(draw_samples(original, quotas.draws, Draws::recognized,
                          {options.seed, kRehearsalStream}, options.scratch, on_read)),
      copies_(indices_to_copy(context, data, quotas)) {}

Batch Rehearsal::read(const Context& context, std::span<const int64_t> indices) const {
  // Each source is read at once, and `order` then puts the rows back in their places.
  std::vector<int64_t> real;
  std::vector<int64_t> drawn;
  std::vector<int32_t> order;
  const int64_t round = draws_->size() + std::ssize(copies_);
  for (const int64_t index : indices) {
    const int64_t added = index < data_.size() || round == 0 ? -1 : (index - data_.size()) % round;
    if (added >= 0 && added < draws_->size()) {
      order.push_back(static_cast<int32_t>(indices.size() - 1 - drawn.size()));
      drawn.push_back(added);
    } else {
      order.push_back(static_cast<int32_t>(real.size()));
      real.push_back(added < 0 ? index % data_.size() : copies_[added - draws_->size()]);
    }
  }
  if (drawn.empty()) return data_.read(context, real);
  if (real.empty()) return draws_->read(context, drawn);

  std::ranges::reverse(drawn);
  Batch batch = data_.read(context, real);
  {
    const Batch draws = draws_->read(context, drawn);
    batch.samples = cast(batch.samples, DType::f32);
    batch = {concat({batch.samples, draws.samples}), concat({batch.labels, draws.labels})};
  }
  const Tensor places = context.from_data({std::ssize(order)}, order);
  return {index_select(batch.samples, places), index_select(batch.labels, places)};
}

}  // namespace ferrule::tinyfoa
