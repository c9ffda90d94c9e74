#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

/// From [batch, tokens, heads * size] to [batch, heads, tokens, size], unless it is that already.
Tensor by_heads(const Call& call, size_t input, std::string_view attribute) {
  if (call.shape(input).rank() != 3) return call.of_rank(input, 4);
  const Tensor x = call[input];
  const int64_t heads = checked(attribute, call.integer(attribute, 0), 1);
  return transpose(reshape(x, {x.shape(0), x.shape(1), heads, x.shape(2) / heads}), 1, 2);
}

Tensor laid_out_as_input(const Call& call, const Tensor& y) {
  return call.shape(0).rank() == 3 ? flatten(transpose(y, 1, 2), 2) : y;
}

/// All that is added to the scores: the mask, causality after `past` keys, and the padding.
Tensor score_bias(const Call& call, int64_t queries, int64_t keys, int64_t past, bool is_causal) {
  Tensor bias = call[3];
  if (bias.defined()) {
    bias = bias.dtype() == DType::bool_ ? where(bias, 0, -kInfinity) : cast(bias, DType::f32);
    // Opset 24 pads a short mask, and 23 broadcasts it.
    if (call.opset() >= 24 || bias.shape(-1) != 1)
      bias = pad_dim(bias, -1, 0, std::max<int64_t>(keys - bias.shape(-1), 0), -kInfinity);
  }
  const auto hide = [&](const Tensor& visible) {
    bias = bias.defined() ? where(visible, bias, -kInfinity) : where(visible, 0, -kInfinity);
  };
  if (is_causal) hide(tril(uniform(call.context(), {queries, keys}, 1, DType::u8), past));
  if (call.has(6)) {
    hide(arange(call.context(), 0, static_cast<double>(keys), 1, DType::i32) <
         along(call.indices(6, 0), 0, 4));
  }
  return bias;
}

Values attend(const Call& call) {
  const Tensor query = by_heads(call, 0, "q_num_heads");
  Tensor key = by_heads(call, 1, "kv_num_heads");
  Tensor value = by_heads(call, 2, "kv_num_heads");
  const int64_t past = call.has(4) ? call.of_rank(4, 4).shape(2) : 0;
  if (call.has(4)) key = concat({call[4], key}, 2);
  if (call.has(5)) value = concat({call[5], value}, 2);
  const int64_t queries = query.shape(2);
  const int64_t keys = key.shape(2);
  const double scale = call.real("scale", 1 / std::sqrt(static_cast<double>(query.shape(3))));
  const double softcap = call.real("softcap", 0);
  // The op caps the scores before it masks them, and aligns the last query with the last key.
  const bool fits_op = softcap <= 0 && !call.wants(3);
  const bool op_is_causal = fits_op && call.flag("is_causal") && past + queries == keys;
  const Tensor bias =
      score_bias(call, queries, keys, past, call.flag("is_causal") && !op_is_causal);
  if (fits_op) {
    const Tensor y =
        attention(query, key, value, {.causal = op_is_causal, .scale = scale, .mask = bias});
    return {laid_out_as_input(call, y), key, value};
  }
  const auto for_each_head = [&](const Tensor& x) {
    const int64_t group = query.shape(1) / std::max<int64_t>(x.shape(1), 1);
    return flatten(
        broadcast(unsqueeze(x, 2), {x.shape(0), x.shape(1), group, x.shape(2), x.shape(3)}), 1, 2);
  };
  // By qk_matmul_output_mode.
  std::array<Tensor, 4> stages;
  stages[0] = matmul(query * scale, transpose(for_each_head(key)));
  stages[1] = bias.defined() ? stages[0] + bias : stages[0];
  stages[2] = softcap > 0 ? tanh(stages[1] / softcap) * softcap : stages[1];
  // The cap would make a hidden key's score finite.
  stages[3] = softmax(bias.defined() && softcap > 0 ? where(eq(bias, -kInfinity), bias, stages[2])
                                                    : stages[2]);
  return {laid_out_as_input(call, matmul(stages[3], for_each_head(value))), key, value,
          stages[call.integer("qk_matmul_output_mode", 0)]};
}

Tensor rotary_embedding(const Call& call) {
  const Tensor x = by_heads(call, 0, "num_heads");
  const int64_t given =
      checked("rotary_embedding_dim", call.integer("rotary_embedding_dim", 0), 0, x.shape(3));
  const int64_t turned = given == 0 ? x.shape(3) : given;
  const auto for_tokens = [&](size_t input) {
    if (!call.has(3)) return unsqueeze(call.of_rank(input, 3), 1);
    const Tensor cache = call.of_rank(input, 2);
    const Tensor rows = index_select(cache, flatten(call.indices(3, cache.shape(0))));
    return unsqueeze(reshape(rows, joined(call.shape(3), {cache.shape(1)})), 1);
  };
  const Tensor cosine = for_tokens(1);
  const Tensor sine = for_tokens(2);
  const bool is_interleaved = call.flag("interleaved");
  const Tensor a = is_interleaved ? slice(x, 3, 0, turned, 2) : slice(x, 3, 0, turned / 2);
  const Tensor b = is_interleaved ? slice(x, 3, 1, turned, 2) : slice(x, 3, turned / 2, turned);
  Tensor y =
      flatten(stack({a * cosine - b * sine, a * sine + b * cosine}, is_interleaved ? 4 : 3), 3);
  if (turned < x.shape(3)) y = concat({y, slice(x, 3, turned, x.shape(3))}, 3);
  return laid_out_as_input(call, y);
}

constexpr auto kAttention = std::to_array<Operator>({
    // Softmax is always in f32.
    {"Attention", 23, "FFFfffi",
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode=0|1|2|3 scale softcap "
     "softmax_precision",
     attend, 4},
    {"RotaryEmbedding", 23, "FFFi", "interleaved num_heads rotary_embedding_dim", rotary_embedding},
});

}  // namespace

Operators attention_operators() { return kAttention; }

}  // namespace ferrule::onnx
