#include "layers.hpp"

#include <numeric>

#include "base/refuse.hpp"

namespace ferrule::speech {

Activation read_activation(const Config& config, std::string_view key) {
  const std::string name = config.text(key, "gelu");
  if (name == "gelu") return [] { return nn::gelu(); };
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return [] { return nn::gelu(Gelu::tanh); };
  if (name == "silu" || name == "swish") return nn::silu;
  if (name == "relu") return nn::relu;
  config.refuse_setting(key, "is " + in_quotes(name) + ", an activation that is not supported");
}

Tensor split_heads(const Tensor& x, int64_t heads) {
  return x.reshape({x.shape(0), x.shape(1), heads, -1}).transpose(1, 2);
}

Tensor merge_heads(const Tensor& x) {
  return x.transpose(1, 2).reshape({x.shape(0), x.shape(2), -1});
}

Tensor consecutive(const Context& context, int64_t first, int64_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), static_cast<int32_t>(first));
  return context.from_data({count}, numbers);
}

KeyValues KvCache::update(const KeyValues& rows) {
  constexpr int64_t kGrowth = 128;
  const int64_t end = size_ + rows.keys.shape(2);
  const auto append = [&](Tensor& held, const Tensor& added) {
    if (!held.defined() || held.shape(2) < end) {
      Shape shape = added.shape();
      shape[2] = (end + kGrowth - 1) / kGrowth * kGrowth;
      const Tensor larger = added.context().zeros(shape);
      if (size_ > 0) slice_write_in_place(larger, held.slice(2, 0, size_));
      held = larger;
    }
    slice_write_in_place(held, added, {0, 0, size_, 0});
    return held.slice(2, 0, end);
  };
  KeyValues all{append(held_.keys, rows.keys), append(held_.values, rows.values)};
  size_ = end;
  return all;
}

}  // namespace ferrule::speech
