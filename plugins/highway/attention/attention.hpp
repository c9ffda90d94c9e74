// One attention call, as its kernels see it.
#pragma once

#include "runtime/staged_rows.hpp"

namespace ferrule::highway {

/// A batch head is one kv head of one batch. Its rows are the queries of the group of heads that
/// share it (GQA), token by token, so that neighbouring rows see nearly the same keys.
struct Attention {
  Attention(const FerruleContext& context, const FerruleCall& call)
      : attrs(attrs_of<FerruleAttentionAttrs>(call)),
        queries(context, call.inputs[0]),
        keys(context, call.inputs[1]),
        values(context, call.inputs[2]),
        output(context, call.outputs[0]),
        mask(call.input_count > 3 ? &call.inputs[3] : nullptr),
        kv_heads(call.inputs[1].shape[1]),
        group(call.inputs[0].shape[1] / kv_heads),
        batch_heads(call.inputs[0].shape[0] * kv_heads),
        query_count(call.inputs[0].shape[2]),
        key_count(call.inputs[1].shape[2]),
        rows(query_count * group) {}

  /// A row of the queries or the output.
  char* row_of(const StagedRows& tensor, int64_t batch_head, int64_t row) const {
    return tensor.at(batch_head / kv_heads, batch_head % kv_heads * group + row % group,
                     row / group);
  }

  /// A token of the keys or the values.
  char* token_of(const StagedRows& tensor, int64_t batch_head, int64_t token) const {
    return tensor.at(batch_head / kv_heads, batch_head % kv_heads, token);
  }

  /// A row of the mask, whose keys are mask->strides[3] apart.
  const float* mask_of(int64_t batch_head, int64_t row) const {
    const auto& strides = mask->strides;
    return data_of<float>(*mask) + batch_head / kv_heads * strides[0] +
           (batch_head % kv_heads * group + row % group) * strides[1] + row / group * strides[2];
  }

  Interval seen_by(int64_t row) const {
    if (attrs.causal == 0) return {0, key_count};
    const int64_t end = key_count - query_count + row / group + 1;
    return {attrs.window == 0 ? 0 : std::max<int64_t>(end - attrs.window, 0), end};
  }

  /// The keys that at least one of the rows sees.
  Interval seen_by(int64_t first_row, int64_t count) const {
    return {seen_by(first_row).begin, seen_by(first_row + count - 1).end};
  }

  /// Runs `task(index, worker)`, on one thread if the whole call is too small to share.
  template <class Task>
  void run_tasks(const FerruleContext& context, int64_t count, const Task& task) const {
    if (batch_heads * rows * key_count >= 2 * kCheapGrain / (keys.length() + values.length())) {
      parallel_for(context, count, task);
      return;
    }
    for (int64_t index = 0; index < count; ++index) task(index, 0);
  }

  const FerruleAttentionAttrs& attrs;
  StagedRows queries;
  StagedRows keys;
  StagedRows values;
  StagedRows output;
  const FerruleTensor* mask;  ///< Null, or f32.
  int64_t kv_heads;
  int64_t group;
  int64_t batch_heads;
  int64_t query_count;
  int64_t key_count;
  int64_t rows;
};

/// What turns a row's weighted sum into its result. A mask may leave a row no weight at all.
inline float normalizer(float total) { return total == 0 ? 0 : 1 / total; }

/// Keys are taken this many at a time.
constexpr int64_t kKeyBlock = 64;

}  // namespace ferrule::highway
