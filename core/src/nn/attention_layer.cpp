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

  Tensor forward(const Tensor& x) override {
    require_tokens(x);
    const int64_t all_heads = heads_ + 2 * key_heads_;
    const Tensor heads = linear(x, weight_, bias_)
                             .reshape({x.shape(0), x.shape(1), all_heads, x.shape(2) / heads_})
                             .transpose(1, 2);
    const Tensor mixed =
        attention(heads.slice(1, 0, heads_), heads.slice(1, heads_, heads_ + key_heads_),
                  heads.slice(1, heads_ + key_heads_, all_heads), {.causal = options_.causal});
    return output_(mixed.transpose(1, 2).reshape(x.shape()));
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
