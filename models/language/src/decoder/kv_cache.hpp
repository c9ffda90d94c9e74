#pragma once

#include <optional>
#include <vector>

#include "decoder/contexts.hpp"
#include "description.hpp"

namespace ferrule::language {

/// Tokens that are processed together. It bounds the memory of activations.
inline constexpr int64_t kBatchTokens = 128;
/// Guessed tokens that are checked with a known one. Up to this many rows and one, highway's
/// products give each row what it would get alone.
inline constexpr int64_t kMostGuesses = 11;

/// One layer's keys and values, for a run of consecutive tokens. The tensors are
/// [1, key heads, capacity, head size], so that attention reads them where they are.
class LayerCache {
 public:
  struct Rows {
    Tensor keys;
    Tensor values;
  };

  LayerCache(const Context& context, const Description& model, const LayerDescription& layer,
             const ModelOptions& options);

  /// Whether it still has all that the token at `position` attends to.
  bool can_resume_at(int64_t position) const { return first_ <= first_seen_from(position); }
  /// When it slides past what this token attends to, it keeps its old rows as a spare.
  void expect_rewind_to(int64_t position) { expected_rewind_ = position; }
  /// Forgets the rows from `position` on, and takes the spare if it must. Returns how many tokens
  /// need not be computed again.
  int64_t resume_at(int64_t position);
  /// Grows at once to what `end` tokens need, keeping the rows of the first `start`.
  void reserve(int64_t start, int64_t end);
  /// Grows or slides, to take one batch of tokens, from `start` to `end`.
  void make_room(int64_t start, int64_t end);
  /// Writes the rows of the tokens from `start` on.
  void update(const Rows& rows, int64_t start);
  /// What the tokens from `start` to `end` attend to.
  Rows seen_by(int64_t start, int64_t end) const;

  bool slides_within(int64_t tokens) const { return tokens > max_capacity_; }
  DType dtype() const { return rows_.keys.dtype(); }
  size_t bytes() const;
  /// The most that it takes while its sequence has up to this many tokens, without a spare.
  size_t bytes_for(int64_t tokens) const;

 private:
  struct Spare {
    Rows rows;
    int64_t first;
    int64_t end;
  };

  int64_t capacity() const { return rows_.keys.shape(2); }
  int64_t first_seen_from(int64_t position) const;
  int64_t capacity_for(int64_t tokens) const;
  Tensor with_capacity(int64_t capacity) const;
  /// Puts the rows of the tokens from `first` to `end` at the start of new tensors.
  void move_rows(int64_t first, int64_t end, int64_t new_capacity);

  /// 0: the layer attends to every token.
  int64_t window_;
  int64_t max_capacity_;
  /// The position of row 0.
  int64_t first_ = 0;
  Rows rows_;
  std::optional<int64_t> expected_rewind_;
  std::optional<Spare> spare_;
};

/// The keys and values of one sequence, for each layer.
class KvCache {
 public:
  /// It is empty. The options' context length is not 0.
  KvCache(const PartContexts& contexts, const Description& model, const ModelOptions& options);

  LayerCache& layer(size_t index) { return layers_[index]; }
  void expect_rewind_to(int64_t position);
  int64_t resume_at(int64_t position);
  void reserve(int64_t start, int64_t end);
  void make_room(int64_t start, int64_t end);

  size_t bytes() const;
  size_t bytes_for(int64_t tokens) const;
  /// Each layer that slides within this many tokens may keep a spare.
  size_t most_spare_bytes(int64_t tokens) const;
  /// A layer that grows or slides is held twice for a moment.
  size_t largest_layer_bytes() const;

 private:
  std::vector<LayerCache> layers_;
};

}  // namespace ferrule::language
