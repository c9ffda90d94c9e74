// One attention call, as its kernels see it.
#pragma once

#include "staged_rows.hpp"

namespace ferrule::highway {

/// Keys from `begin` up to `end`.
struct KeyRange {
  int64_t begin;
  int64_t end;
};

/// A stream is one key head of one batch. Its rows are the queries of all heads that share it,
/// token by token, so that neighbouring rows see nearly the same keys.
struct Attention {
  Attention(const FerruleContext& context, const FerruleCall& call)
      : attrs(attrs_of<FerruleAttentionAttrs>(call)),
        queries(context, call.inputs[0]),
        keys(context, call.inputs[1]),
        values(context, call.inputs[2]),
        output(context, call.outputs[0]),
        key_heads(call.inputs[1].shape[1]),
        group(call.inputs[0].shape[1] / key_heads),
        streams(call.inputs[0].shape[0] * key_heads),
        query_count(call.inputs[0].shape[2]),
        key_count(call.inputs[1].shape[2]),
        rows(query_count * group) {}

  /// A row of the queries or the output.
  char* row_of(const StagedRows& tensor, int64_t stream, int64_t row) const {
    return tensor.at(stream / key_heads, stream % key_heads * group + row % group, row / group);
  }

  /// A token of the keys or the values.
  char* token_of(const StagedRows& tensor, int64_t stream, int64_t token) const {
    return tensor.at(stream / key_heads, stream % key_heads, token);
  }

  KeyRange seen_by(int64_t row) const {
    if (attrs.causal == 0) return {0, key_count};
    const int64_t end = key_count - query_count + row / group + 1;
    return {attrs.window == 0 ? 0 : std::max<int64_t>(end - attrs.window, 0), end};
  }

  /// The keys that at least one of the rows sees.
  KeyRange seen_by(int64_t first_row, int64_t count) const {
    return {seen_by(first_row).begin, seen_by(first_row + count - 1).end};
  }

  /// Runs `task(index, worker)`, on one thread if the whole call is too small to share.
  template <class Task>
  void run_tasks(const FerruleContext& context, int64_t count, const Task& task) const {
    if (streams * rows * key_count >= 2 * kCheapGrain / (keys.length() + values.length())) {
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
  int64_t key_heads;
  int64_t group;
  int64_t streams;
  int64_t query_count;
  int64_t key_count;
  int64_t rows;
};

/// Keys are taken this many at a time.
constexpr int64_t kKeyBlock = 64;

}  // namespace ferrule::highway
