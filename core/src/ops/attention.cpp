#include <cmath>

#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr size_t kMask = 3;

constexpr std::array kAttentionFields{
    FERRULE_FIELD(FerruleAttentionAttrs, scale), FERRULE_FIELD(FerruleAttentionAttrs, causal),
    FERRULE_FIELD(FerruleAttentionAttrs, window), FERRULE_FIELD(FerruleAttentionAttrs, softcap)};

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
  const TensorSpec scores{{q.shape(0), q.shape(1), q.shape(2), k.shape(2)}, q.dtype()};
  if (call.inputs.size() > kMask && spec_of(call.inputs[kMask]) != scores) {
    refuse("attention: the mask must be {}{}, but is {}", scores.dtype, scores.shape,
           call.inputs[kMask]);
  }
  return {{q.shape(0), q.shape(1), q.shape(2), v.shape(3)}, q.dtype()};
}

/// Attention in terms of matmul and softmax, in f32, for a few queries at a time, so that the
/// scores are never all held. A chunk's rows are its queries for each head of a key head's group.
class ChunkedAttention {
 public:
  ChunkedAttention(std::span<const Tensor> inputs, const Attributes& attrs)
      : attrs_(attrs.as<FerruleAttentionAttrs>()),
        q_(widened(inputs[0])),
        k_(widened(inputs[1])),
        v_(widened(inputs[2])),
        mask_(inputs.size() > kMask ? inputs[kMask] : Tensor()) {
    constexpr int64_t kScoresPerChunk = 1 << 20;
    // Short causal chunks skip most of the keys that their queries cannot see.
    constexpr int64_t kMostCausalQueries = 64;
    const int64_t scores_per_query = q_.shape(0) * q_.shape(1) * k_.shape(2);
    size_ = std::max<int64_t>(kScoresPerChunk / std::max<int64_t>(scores_per_query, 1), 1);
    if (attrs_.causal != 0) size_ = std::min(size_, kMostCausalQueries);
  }

  Tensor output() const {
    std::vector<Tensor> parts;
    for_each_chunk([&](const Chunk& chunk) {
      parts.push_back(by_head(matmul(chunk.weights, seen(v_, chunk)), chunk));
    });
    return parts.size() == 1 ? parts[0] : concat(parts, 2);
  }

  /// Of each input that `backward` wants, in one pass.
  std::vector<Tensor> gradients(const Backward& backward) const {
    std::vector<Tensor> totals(backward.input_count());
    for (size_t input = 0; input < totals.size(); ++input) {
      if (!backward.wants(input)) continue;
      totals[input] = filled(q_.context(), {backward.input_spec(input).shape, DType::f32}, 0);
    }
    const Tensor all_upstream = widened(backward.upstream());
    for_each_chunk([&](const Chunk& chunk) {
      const Tensor upstream = as_rows(own(all_upstream, chunk));
      if (totals[2].defined()) {
        accumulate(seen(totals[2], chunk), matmul(transpose(chunk.weights), upstream));
      }
      const Tensor terms = chunk.weights * matmul(upstream, transpose(seen(v_, chunk)));
      Tensor of_scores = terms - chunk.weights * sum(terms, {-1}, true);
      if (mask_.defined() && totals[kMask].defined()) {
        copy_into(scores_of(totals[kMask], chunk), by_head(of_scores, chunk));
      }
      if (chunk.squashed.defined()) of_scores = of_scores * (1 - chunk.squashed * chunk.squashed);
      if (totals[0].defined()) {
        copy_into(own(totals[0], chunk),
                  by_head(matmul(of_scores, seen(k_, chunk)) * attrs_.scale, chunk));
      }
      if (totals[1].defined()) {
        accumulate(seen(totals[1], chunk), matmul(transpose(of_scores), chunk.scaled_queries));
      }
    });
    for (size_t input = 0; input < totals.size(); ++input) {
      if (totals[input].defined())
        totals[input] = cast(totals[input], backward.input_spec(input).dtype);
    }
    return totals;
  }

 private:
  struct Chunk {
    int64_t first_query;
    int64_t queries;
    /// The keys that at least one of its queries sees.
    int64_t first_key;
    int64_t key_end;
    Tensor scaled_queries;
    /// With a softcap, the tanh of the scores.
    Tensor squashed;
    Tensor weights;
  };

  static Tensor own(const Tensor& x, const Chunk& chunk) {
    return slice(x, 2, chunk.first_query, chunk.first_query + chunk.queries);
  }
  static Tensor seen(const Tensor& x, const Chunk& chunk) {
    return slice(x, 2, chunk.first_key, chunk.key_end);
  }
  static Tensor scores_of(const Tensor& x, const Chunk& chunk) {
    return slice(own(x, chunk), 3, chunk.first_key, chunk.key_end);
  }
  /// From [batch, heads, queries, n] to [batch, key heads, rows, n], and back.
  Tensor as_rows(const Tensor& x) const {
    return reshape(x, {x.shape(0), k_.shape(1), x.shape(1) / k_.shape(1) * x.shape(2), x.shape(3)});
  }
  Tensor by_head(const Tensor& rows, const Chunk& chunk) const {
    return reshape(rows, {q_.shape(0), q_.shape(1), chunk.queries, rows.shape(3)});
  }

  Tensor weights_of(Tensor scores, const Chunk& chunk) const {
    if (attrs_.causal != 0 && chunk.queries > 1) {
      const Tensor behind = row_less_column(q_.context(), chunk.queries, scores.shape(3)) +
                            (chunk.key_end - chunk.queries - chunk.first_key);
      Tensor visible = ge(behind, 0);
      if (attrs_.window != 0) visible = visible * lt(behind, static_cast<double>(attrs_.window));
      scores = where(visible, scores, -kInfinity);
    }
    if (!mask_.defined() || scores.element_count() == 0) return softmax(scores);
    scores = scores + widened(scores_of(mask_, chunk));
    return where(eq(amax(scores, {-1}, true), -kInfinity), 0, softmax(scores));
  }

  void for_each_chunk(const std::function<void(const Chunk&)>& visit) const {
    for (int64_t first = 0; first == 0 || first < q_.shape(2); first += size_) {
      Chunk chunk{first, std::min(size_, q_.shape(2) - first), 0, k_.shape(2)};
      const int64_t own_key = k_.shape(2) - q_.shape(2) + first;
      if (attrs_.causal != 0) chunk.key_end = own_key + chunk.queries;
      if (attrs_.window != 0) chunk.first_key = std::max<int64_t>(own_key + 1 - attrs_.window, 0);
      chunk.scaled_queries = as_rows(own(q_, chunk) * attrs_.scale);
      Tensor scores = matmul(chunk.scaled_queries, transpose(seen(k_, chunk)));
      if (attrs_.softcap != 0) {
        chunk.squashed = tanh(scores / attrs_.softcap);
        scores = chunk.squashed * attrs_.softcap;
      }
      chunk.weights = as_rows(weights_of(by_head(std::exchange(scores, {}), chunk), chunk));
      visit(chunk);
    }
  }

  FerruleAttentionAttrs attrs_;
  Tensor q_;
  Tensor k_;
  Tensor v_;
  Tensor mask_;
  int64_t size_;
};

constexpr uint8_t kAllInputs = kInput0 | kInput1 | kInput2 | kInput3;

Tensor additive_mask(const Tensor& mask, const Tensor& query, const Tensor& key) {
  if (mask.dtype() != DType::bool_ && !is_float(mask.dtype())) {
    refuse("attention: the mask is {}; cast it to bool to choose keys, or to a float to add it",
           mask);
  }
  const Shape scores{query.shape(0), query.shape(1), query.shape(2), key.shape(2)};
  return composed("attention: the mask", [&] {
    const Tensor added = is_float(mask.dtype()) ? mask : where(mask, 0, -kInfinity);
    return broadcast(cast(added, query.dtype()), scores);
  });
}

}  // namespace

constexpr OpDefinition attention_op{
    .name = "attention",
    .slot = FERRULE_OP_ATTENTION,
    .min_inputs = 3,
    .max_inputs = 4,
    .attributes = kAttentionFields,
    .infer = infer_attention,
    .saves = {kAllInputs, kAllInputs, kAllInputs, kAllInputs},
    .gradients =
        [](const Backward& b) {
          std::vector<Tensor> inputs(b.input_count());
          for (size_t index = 0; index < inputs.size(); ++index) inputs[index] = b.input(index);
          return ChunkedAttention(inputs, b.attrs()).gradients(b);
        },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          return cast(ChunkedAttention(call.inputs, call.attrs).output(), result.dtype);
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

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options) {
  const int64_t size = query.rank() == 0 ? 1 : std::max<int64_t>(query.shape(-1), 1);
  const FerruleAttentionAttrs attrs{
      .scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(size))),
      .causal = options.causal ? 1 : 0,
      .window = options.window,
      .softcap = options.softcap};
  if (!options.mask.defined()) return run(attention_op, {query, key, value}, attrs);
  infer({attention_op, std::array{query, key, value}, attrs});
  return run(attention_op, {query, key, value, additive_mask(options.mask, query, key)}, attrs);
}

}  // namespace ferrule
