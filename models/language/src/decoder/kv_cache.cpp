#include "decoder/kv_cache.hpp"

#include <algorithm>
#include <utility>

namespace ferrule::language {
namespace {

/// What a sliding layer keeps before its window, so that a short rewind recomputes nothing.
constexpr int64_t kRewindTokens = 32;
/// The least spare room after growing. Growing costs as much as tens of tokens' attention.
constexpr int64_t kGrowthTokens = 256;

}  // namespace

LayerCache::LayerCache(const Context& context, const Description& model,
                       const LayerDescription& layer, const ModelOptions& options)
    : window_(layer.sliding ? model.window : 0), max_capacity_(options.context_length) {
  if (window_ != 0) {
    const int64_t between_slides = std::max(window_ / 8, kBatchTokens);
    max_capacity_ = std::min(max_capacity_, kRewindTokens + window_ + between_slides);
  }
  const Tensor empty = context.zeros({1, model.key_heads, 0, model.head_size}, options.cache_dtype);
  rows_ = {empty, empty};
}

int64_t LayerCache::first_seen_from(int64_t position) const {
  return window_ == 0 ? 0 : std::max<int64_t>(position + 1 - window_, 0);
}

int64_t LayerCache::capacity_for(int64_t tokens) const {
  return std::min(tokens + std::max(tokens / 4, kGrowthTokens), max_capacity_);
}

Tensor LayerCache::with_capacity(int64_t capacity) const {
  const Tensor& like = rows_.keys;
  return like.context().zeros({1, like.shape(1), capacity, like.shape(3)}, like.dtype());
}

size_t LayerCache::bytes_for(int64_t tokens) const {
  return 2 * with_capacity(capacity_for(tokens)).byte_size();
}

void LayerCache::move_rows(int64_t first, int64_t end, int64_t new_capacity) {
  const int64_t from = first - first_;
  const int64_t to = std::min(end - first_, capacity());
  const auto moved = [&](const Tensor& old) {
    Tensor rows = with_capacity(new_capacity);
    if (from < to) slice_write_in_place(rows, old.slice(2, from, to));
    return rows;
  };
  const bool outgrown = capacity() != 0 && capacity() != new_capacity;
  rows_ = Rows{moved(rows_.keys), moved(rows_.values)};
  first_ = first;
  // The context would keep the old buffers for a reuse that never comes, and so multiply the
  // memory.
  if (outgrown) rows_.keys.context().empty_buffer_cache();
}

void LayerCache::reserve(int64_t start, int64_t end) {
  if (std::min(end, max_capacity_) > capacity()) move_rows(first_, start, capacity_for(end));
}

void LayerCache::make_room(int64_t start, int64_t end) {
  if (start == 0) first_ = 0;
  reserve(start, end);
  if (end - first_ <= capacity()) return;
  const int64_t first = first_seen_from(start - kRewindTokens);
  if (expected_rewind_ && can_resume_at(*expected_rewind_) &&
      first > first_seen_from(*expected_rewind_)) {
    spare_ = Spare{rows_, first_, start};
  }
  move_rows(first, start, capacity());
}

int64_t LayerCache::resume_at(int64_t position) {
  if (spare_) spare_->end = std::min(spare_->end, position);
  if (can_resume_at(position)) return position;
  const std::optional<Spare> spare = std::exchange(spare_, std::nullopt);
  if (!spare) return 0;
  rows_ = spare->rows;
  first_ = spare->first;
  return spare->end;
}

size_t LayerCache::bytes() const {
  return 2 * (rows_.keys.byte_size() + (spare_ ? spare_->rows.keys.byte_size() : 0));
}

void LayerCache::update(const Rows& rows, int64_t start) {
  const Dims place{0, 0, start - first_, 0};
  slice_write_in_place(rows_.keys, rows.keys, place);
  slice_write_in_place(rows_.values, rows.values, place);
}

LayerCache::Rows LayerCache::seen_by(int64_t start, int64_t end) const {
  const int64_t from = first_seen_from(start) - first_;
  return {rows_.keys.slice(2, from, end - first_), rows_.values.slice(2, from, end - first_)};
}

KvCache::KvCache(const PartContexts& contexts, const Description& model,
                 const ModelOptions& options) {
  layers_.reserve(model.layers.size());
  for (const LayerDescription& layer : model.layers) {
    layers_.emplace_back(contexts.layer(layers_.size()), model, layer, options);
  }
}

void KvCache::expect_rewind_to(int64_t position) {
  for (LayerCache& layer : layers_) layer.expect_rewind_to(position);
}

int64_t KvCache::resume_at(int64_t position) {
  for (LayerCache& layer : layers_) position = layer.resume_at(position);
  // A sliding layer's lost keys depend on those that the layer below has lost, and so on.
  const bool all_can = std::ranges::all_of(
      layers_, [position](const LayerCache& layer) { return layer.can_resume_at(position); });
  return all_can ? position : 0;
}

void KvCache::reserve(int64_t start, int64_t end) {
  for (LayerCache& layer : layers_) layer.reserve(start, end);
}

void KvCache::make_room(int64_t start, int64_t end) {
  for (LayerCache& layer : layers_) layer.make_room(start, end);
}

size_t KvCache::bytes() const {
  size_t sum = 0;
  for (const LayerCache& layer : layers_) sum += layer.bytes();
  return sum;
}

size_t KvCache::bytes_for(int64_t tokens) const {
  size_t sum = 0;
  for (const LayerCache& layer : layers_) sum += layer.bytes_for(tokens);
  return sum;
}

size_t KvCache::most_spare_bytes(int64_t tokens) const {
  size_t sum = 0;
  for (const LayerCache& layer : layers_) {
    if (layer.slides_within(tokens)) sum += layer.bytes_for(tokens);
  }
  return sum;
}

size_t KvCache::largest_layer_bytes() const {
  return std::ranges::max(layers_, {}, &LayerCache::bytes).bytes();
}

}  // namespace ferrule::language
