#include "training/head.hpp"

#include <cmath>

namespace ferrule::tinyfoa {

void fit_head(const Model& model, int64_t layer, const Dataset& inputs, int64_t batch,
              const std::optional<Network>& from) {
  const Context& context = model.context();
  const BinaryLayer& own = model.binary_layer(layer);
  const Parameter& head = own.head();
  const int64_t classes = head.value().shape(0);
  const int64_t known = from ? from->schema().class_count() : 0;
  // A head that learns finds a row for an added class by itself.
  if (from ? own.votes() || classes == known : classes <= kMostClassesForRandomHead) return;

  Tensor rows = context.zeros(head.value().shape());
  Tensor counts = context.zeros({classes, 1});
  for (const Batch& part : data::Batches(context, inputs, {.size = batch, .shuffle = false})) {
    const Tensor outputs = unpack_bits(model.layer(layer)(part.samples));
    const Tensor labels = unsqueeze(part.labels, 1);
    rows = scatter_add(rows, broadcast(labels, outputs.shape()), outputs, 0);
    counts = scatter_add(counts, labels, context.ones(labels.shape()), 0);
  }
  const Tensor mean = sum(rows, {0}, true) / static_cast<double>(inputs.size());
  rows = rows - counts * mean;
  // Without a bias, the mean output must give every class the same logit.
  constexpr double kTiny = 1e-6;
  rows = rows - linear(rows, mean) / (sum(mean * mean) + kTiny) * mean;
  // The length of a random row. A class that has no samples, or nothing of its own, keeps that row.
  const Tensor lengths = sqrt(sum(rows * rows, {1}, true));
  rows = rows * (std::sqrt(2.0) / (lengths + kTiny));
  if (own.votes()) rows = rows * 0.5;
  rows = where(ge(lengths, 0.01), rows, head);
  own.set_head(known > 0 ? slice_write(rows, slice(head, 0, 0, known)) : rows);
}

}  // namespace ferrule::tinyfoa
