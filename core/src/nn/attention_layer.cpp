#include <cmath>

#include "ferrule/nn.hpp"
#include "ops/common.hpp"

namespace ferrule::nn {
namespace {

class MultiHeadAttention final : public Module {
 public:
  MultiHeadAttention(int64_t heads, const MultiHeadAttentionOptions& options)
      : Module("multi_head_attention"),
        heads_(heads),
        key_heads_(options.key_heads == 0 ? heads : options.key_heads),
        options_(options) {
    if (heads < 1) refuse("{}: it needs at least one head, not {}", kind(), heads);
    if (key_heads_ < 1 || heads % key_heads_ != 0) {
      refuse("{}: {} heads do not divide among {} key heads", kind(), heads, key_heads_);
    }
  }

 private:
  void require_tokens(const Tensor& x) const {
    detail::require_rank(kind(), "the input, as batch, tokens and features,", x, 3);
  }

  void build(const Tensor& x) override {
    require_tokens(x);
    const int64_t features = x.shape(2);
    if (features == 0 || features % heads_ != 0) {
      refuse("{}: {} features do not divide into {} heads", kind(), features, heads_);
    }
    const int64_t rows = (heads_ + 2 * key_heads_) * (features / heads_);
    const double xavier_bound = std::sqrt(6 / static_cast<double>(rows + features));
    weight_ = parameter("in_proj_weight", x.context(), {rows, features},
                        init::uniform(-xavier_bound, xavier_bound));
    if (options_.bias) bias_ = parameter("in_proj_bias", x.context(), {rows}, init::zeros());
    output_ = child("out_proj",
                    dense(features, {.bias = options_.bias, .bias_initializer = init::zeros()}));
  }

  /// Some of the projection's heads, as [batch, heads, tokens, head size].
  Tensor project(const Tensor& x, int64_t first, int64_t count) const {
    require_tokens(x);
    const int64_t size = weight_.value().shape(1) / heads_;
    const auto rows = [&](const Tensor& whole) {
      if (!whole.defined() || count * size == whole.shape(0)) return whole;
      return whole.slice(0, first * size, (first + count) * size);
    };
    return linear(x, rows(weight_), rows(bias_))
        .reshape({x.shape(0), x.shape(1), count, size})
        .transpose(1, 2);
  }

  std::vector<Tensor> forward_all(const std::vector<Tensor>& inputs) override {
    if (inputs.empty() || inputs.size() > 3) {
      refuse("{}: it takes x, a memory and a mask, but got {} tensors", kind(), inputs.size());
    }
    const Tensor& x = inputs[0];
    const bool has_memory = inputs.size() > 1 && !detail::same_tensor(inputs[1], x);
    const Tensor own = project(x, 0, heads_ + (has_memory ? 0 : 2 * key_heads_));
    const Tensor seen = has_memory ? project(inputs[1], heads_, 2 * key_heads_) : own;
    const int64_t first_value = seen.shape(1) - key_heads_;
    const Tensor mixed =
        attention(own.slice(1, 0, heads_), seen.slice(1, first_value - key_heads_, first_value),
                  seen.slice(1, first_value, seen.shape(1)),
                  {.causal = options_.causal, .mask = inputs.size() > 2 ? inputs[2] : Tensor()});
    return {output_(mixed.transpose(1, 2).reshape(x.shape()))};
  }

  int64_t heads_;
  int64_t key_heads_;
  MultiHeadAttentionOptions options_;
  Parameter weight_;
  Parameter bias_;
  Layer output_ = identity();
};

}  // namespace

Layer multi_head_attention(int64_t heads, const MultiHeadAttentionOptions& options) {
  return make<MultiHeadAttention>(heads, options);
}

}  // namespace ferrule::nn
