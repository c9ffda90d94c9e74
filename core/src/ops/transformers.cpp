#include <cmath>

#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kRopeFields{FERRULE_FIELD(FerruleRopeAttrs, interleaved)};
constexpr std::array kAttentionFields{
    FERRULE_FIELD(FerruleAttentionAttrs, scale), FERRULE_FIELD(FerruleAttentionAttrs, causal),
    FERRULE_FIELD(FerruleAttentionAttrs, window), FERRULE_FIELD(FerruleAttentionAttrs, softcap)};

TensorSpec infer_rope(const OpCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& positions = call.inputs[1];
  const Tensor& frequencies = call.inputs[2];
  require_rank("rope", "the input, [batch, heads, tokens, head size],", x, 4);
  if (spec_of(positions) != TensorSpec{{x.shape(2)}, DType::i32}) {
    refuse("rope: {} needs positions i32[{}], but got {}", x, x.shape(2), positions);
  }
  if (frequencies.dtype() != DType::f32 || frequencies.rank() != 1 ||
      2 * frequencies.shape(0) > x.shape(3)) {
    refuse("rope: {} needs up to {} f32 frequencies, one for each pair, but got {}", x,
           x.shape(3) / 2, frequencies);
  }
  return like_float_input(call);
}

TensorSpec infer_attention(const OpCall& call) {
  const auto attrs = call.attrs.as<FerruleAttentionAttrs>();
  const Tensor& q = call.inputs[0];
  const Tensor& k = call.inputs[1];
  const Tensor& v = call.inputs[2];
  for (const Tensor& input : call.inputs) {
    require_float("attention", input);
    require_rank("attention", "each input, [batch, heads, tokens, head size],", input, 4);
  }
  require_same_dtype("attention", k, v);
  if (q.dtype() != DType::f32) require_same_dtype("attention", q, k);
  if (k.shape() != Shape{q.shape(0), v.shape(1), v.shape(2), q.shape(3)} ||
      v.shape(0) != q.shape(0) || k.shape(1) == 0 || q.shape(1) % k.shape(1) != 0) {
    refuse(
        "attention: query {}, key {} and value {} do not fit: they share a batch, key and value "
        "share heads and tokens, query and key share a head size, and the key's heads divide the "
        "query's",
        q.shape(), k.shape(), v.shape());
  }
  if (k.shape(2) < (attrs.causal != 0 ? q.shape(2) : std::min<int64_t>(q.shape(2), 1))) {
    refuse("attention: with {} queries and {} keys, a query would see no key", q.shape(2),
           k.shape(2));
  }
  if (attrs.window < 0 || (attrs.window != 0 && attrs.causal == 0)) {
    refuse("attention: a window must be positive and causal, but it is {}", attrs.window);
  }
  if (!std::isfinite(attrs.scale) || !std::isfinite(attrs.softcap) || attrs.softcap < 0) {
    refuse("attention: scale {} and softcap {} must be finite, and the softcap not negative",
           attrs.scale, attrs.softcap);
  }
  return {{q.shape(0), q.shape(1), q.shape(2), v.shape(3)}, q.dtype()};
}

/// Attention in terms of matmul and softmax, in f32, for a few queries at a time, so that the
/// scores are never all held. Tensors are [batch, key heads, group, tokens, size].
class ChunkedAttention {
 public:
  ChunkedAttention(const Tensor& q, const Tensor& k, const Tensor& v, const Attributes& attrs)
      : attrs_(attrs.as<FerruleAttentionAttrs>()),
        key_heads_(k.shape(1)),
        q_(grouped(q)),
        k_(grouped(k)),
        v_(grouped(v)) {
    constexpr int64_t kScoresPerChunk = 1 << 20;
    const int64_t scores_per_query = q.shape(0) * q.shape(1) * k.shape(2);
    chunk_ = std::max<int64_t>(kScoresPerChunk / std::max<int64_t>(scores_per_query, 1), 1);
  }

  Tensor output() const {
    return flatten(
        concat(map_chunks([&](const Chunk& chunk) { return matmul(chunk.weights, v_); }), 3), 1, 2);
  }

  Tensor gradient(const Tensor& upstream_of_all, size_t input) const {
    const Tensor all = grouped(upstream_of_all);
    Tensor total;
    const std::vector<Tensor> of_queries = map_chunks([&](const Chunk& chunk) {
      const Tensor upstream = queries(all, chunk.first);
      Tensor term;
      if (input == 2) {
        term = matmul(transpose(chunk.weights), upstream);
      } else {
        const Tensor of_weights = matmul(upstream, transpose(v_));
        const Tensor of_scores = chunk.weights * chunk.slope *
                                 (of_weights - sum(of_weights * chunk.weights, {-1}, true));
        if (input == 0) return matmul(of_scores, k_);
        term = matmul(transpose(of_scores), queries(q_, chunk.first));
      }
      term = sum(term, {2});
      total = total.defined() ? total + term : term;
      return Tensor();
    });
    return input == 0 ? flatten(concat(of_queries, 3), 1, 2) : total;
  }

 private:
  struct Chunk {
    int64_t first;
    Tensor weights;
    /// Of each score with respect to its q * k.
    Tensor slope;
  };

  Tensor grouped(const Tensor& x) const {
    return reshape(widened(x),
                   {x.shape(0), key_heads_, x.shape(1) / key_heads_, x.shape(2), x.shape(3)});
  }
  Tensor queries(const Tensor& x, int64_t first) const {
    return slice(x, 3, first, first + chunk_);
  }

  Chunk chunk_at(int64_t first) const {
    Tensor scores = matmul(queries(q_, first), transpose(k_)) * attrs_.scale;
    Tensor slope = scalar(q_.context(), attrs_.scale, DType::f32);
    if (attrs_.softcap != 0) {
      const Tensor squashed = tanh(scores / attrs_.softcap);
      scores = squashed * attrs_.softcap;
      slope = slope * (1 - squashed * squashed);
    }
    const bool sees_all = q_.shape(3) == 1 && (attrs_.window == 0 || attrs_.window >= k_.shape(3));
    if (attrs_.causal != 0 && !sees_all) {
      const Tensor behind = row_less_column(q_.context(), scores.shape(3), k_.shape(3)) +
                            static_cast<double>(k_.shape(3) - q_.shape(3) + first);
      Tensor seen = ge(behind, 0);
      if (attrs_.window != 0) seen = seen * lt(behind, static_cast<double>(attrs_.window));
      scores = where(seen, scores, -kInfinity);
    }
    return {first, softmax(scores), slope};
  }

  std::vector<Tensor> map_chunks(const std::function<Tensor(const Chunk&)>& function) const {
    std::vector<Tensor> results;
    for (int64_t first = 0; first == 0 || first < q_.shape(3); first += chunk_) {
      results.push_back(function(chunk_at(first)));
    }
    return results;
  }

  FerruleAttentionAttrs attrs_;
  int64_t key_heads_;
  Tensor q_;
  Tensor k_;
  Tensor v_;
  int64_t chunk_;
};

constexpr uint8_t kAllInputs = kInput0 | kInput1 | kInput2;

}  // namespace

constexpr OpDefinition rope_op{
    .name = "rope",
    .slot = FERRULE_OP_ROPE,
    .min_inputs = 3,
    .attributes = kRopeFields,
    .infer = infer_rope,
    .saves = {kInput1 | kInput2, 0, kInput1 | kInput2 | kOutput},
    .gradient =
        [](const Backward& b, size_t input) {
          if (input == 0) return run(rope_op, {b.upstream(), b.input(1), -b.input(2)}, b.attrs());
          // A turned pair (a, b) moves along (-b, a) as its angle grows.
          const int64_t pairs = b.input(2).shape(0);
          const bool interleaved = b.attrs().as<FerruleRopeAttrs>().interleaved != 0;
          const auto member = [&](const Tensor& x, int64_t which) {
            return widened(interleaved ? slice(x, 3, which, 2 * pairs, 2)
                                       : slice(x, 3, which * pairs, (which + 1) * pairs));
          };
          const Tensor of_angles = member(b.upstream(), 1) * member(b.output(), 0) -
                                   member(b.upstream(), 0) * member(b.output(), 1);
          return sum(of_angles * unsqueeze(cast(b.input(1), DType::f32), 1), {0, 1, 2});
        },
};

constexpr OpDefinition attention_op{
    .name = "attention",
    .slot = FERRULE_OP_ATTENTION,
    .min_inputs = 3,
    .attributes = kAttentionFields,
    .infer = infer_attention,
    .saves = {kAllInputs, kAllInputs, kAllInputs},
    .gradient =
        [](const Backward& b, size_t input) {
          const ChunkedAttention chunked(b.input(0), b.input(1), b.input(2), b.attrs());
          return cast(chunked.gradient(b.upstream(), input), b.input_spec(input).dtype);
        },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          const ChunkedAttention chunked(call.inputs[0], call.inputs[1], call.inputs[2],
                                         call.attrs);
          return cast(chunked.output(), result.dtype);
        },
    // Masked scores are counted too.
    .flops =
        [](const FerruleCall& call) {
          const int64_t elements =
              ferrule_element_count(call.inputs) + ferrule_element_count(call.outputs);
          return 2 * static_cast<double>(elements) * static_cast<double>(call.inputs[1].shape[2]);
        },
};

}  // namespace detail

using namespace detail;

Tensor rope(const Tensor& x, const Tensor& positions, const Tensor& frequencies,
            const RopeOptions& options) {
  return run(rope_op, {x, positions, frequencies},
             FerruleRopeAttrs{.interleaved = options.interleaved ? 1 : 0});
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options) {
  const int64_t size = query.rank() == 0 ? 1 : std::max<int64_t>(query.shape(-1), 1);
  return run(attention_op, {query, key, value},
             FerruleAttentionAttrs{
                 .scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(size))),
                 .causal = options.causal ? 1 : 0,
                 .window = options.window,
                 .softcap = options.softcap});
}

}  // namespace ferrule
