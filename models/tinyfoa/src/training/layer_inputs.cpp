#include "training/layer_inputs.hpp"

namespace ferrule::tinyfoa {

void LayerInputs::advance_to(int64_t layer) {
  const Context& context = model_.context();
  for (; layer_ < layer; ++layer_) {
    const Schema outputs{.sample_shape = {model_.binary_layer(layer_).output_features()}};
    auto next = std::make_unique<data::Spool>(name(), outputs, DType::bits, scratch_);
    std::vector<std::byte> bytes;
    for (const Batch& batch : data::Batches(context, *this, {.size = batch_, .shuffle = false})) {
      const Tensor bits = model_.layer(layer_)(batch.samples);
      bytes.resize(bits.byte_size());
      std::vector<int32_t> labels(batch.labels.shape(0));
      if (context.holds_values()) {
        bits.read_bytes(bytes);
        labels = batch.labels.to_vector<int32_t>();
      }
      next->append(bytes, labels);
    }
    spool_ = std::move(next);
  }
}

Tensor LayerInputs::mean() const {
  Tensor total;
  for (const Batch& batch :
       data::Batches(model_.context(), *this, {.size = batch_, .shuffle = false})) {
    const Tensor part = sum(spool_ ? unpack_bits(batch.samples) : batch.samples, {0}, true);
    total = total.defined() ? total + part : part;
  }
  return total / static_cast<double>(size());
}

Batch LayerInputs::read(const Context& context, std::span<const int64_t> indices) const {
  on_read_();
  if (spool_) return spool_->read(context, indices);
  const Batch raw = data_.read(context, indices);
  return {model_.input()(raw.samples), raw.labels};
}

}  // namespace ferrule::tinyfoa
