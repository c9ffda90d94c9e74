#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ferrule/ops.hpp"

namespace ferrule::language {

/// The feed-forward network is gated, except with xielu.
enum class Activation { silu, gelu, gelu_tanh, relu, xielu };

struct Rope {
  /// One for each pair of a head's elements.
  std::vector<double> frequencies;
  /// Multiplies the turned queries and keys, as YaRN does.
  double magnitude = 1;
  /// The positions that YaRN reaches, which may be more than the file's maximum. 0 without it.
  double extended_context = 0;

  friend bool operator==(const Rope&, const Rope&) = default;
};

/// Multiplies the query at a position by 1 + beta * ln(1 + floor(position / period)).
struct QueryScaling {
  double beta = 0;
  double period = 1;
};

struct LayerDescription {
  /// Whether it attends within the window alone.
  bool sliding = false;
  bool has_rope = true;
  XieluOptions xielu;
};

/// Everything about a decoder but its weights.
struct Description {
  std::string family;
  int64_t vocabulary_size = 0;
  int64_t hidden_size = 0;
  int64_t feed_forward_size = 0;
  int64_t heads = 0;
  int64_t key_heads = 0;
  int64_t head_size = 0;
  int64_t max_context_length = 0;
  std::vector<LayerDescription> layers;

  double embedding_scale = 1;
  bool tied_output = false;
  /// 0: none.
  double logit_softcap = 0;

  double norm_eps = 0;
  /// What the file leaves to be added to each norm's weight.
  double norm_offset = 0;
  /// Norms of each query and key head.
  bool head_norms = false;
  /// Norms after attention and the feed-forward network, as well as before.
  bool sandwich_norms = false;

  bool query_key_value_bias = false;
  bool attention_output_bias = false;
  /// 1 / sqrt(head size) if not given.
  std::optional<double> attention_scale;
  QueryScaling query_scaling;
  double attention_softcap = 0;
  int64_t window = 0;

  Rope rope;
  /// For sliding layers, if theirs differs.
  std::optional<Rope> sliding_rope;
  bool interleaved_rope = false;
  /// Whether the file has a tensor that divides the frequencies of `rope`.
  bool rope_divisors = false;

  Activation activation = Activation::silu;
  bool feed_forward_bias = false;
};

}  // namespace ferrule::language
