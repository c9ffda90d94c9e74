#include <algorithm>
#include <cmath>

#include "ferrule/ops.hpp"
#include "samples/precision.hpp"
#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

/// A view of [batch, tokens, heads, size], which is how a projection leaves its heads.
Tensor token_major(Generator& generator, const Shape& shape) {
  return permute(generator.random({shape[0], shape[2], shape[1], shape[3]}), {0, 2, 1, 3});
}

struct Rotation {
  Form form;
  int64_t pairs;
  Range positions{-20, 4000};
  bool is_token_major = false;
};

void add_rotation(Suite& suite, DType dtype, const Rotation& rotation) {
  for (const int64_t interleaved : {0, 1}) {
    Form form = rotation.form;
    if (interleaved != 0) form.label += "_interleaved";
    suite.add(dtype, form, [=](Generator& generator) {
      const int64_t tokens = form.shape[2];
      const Values positions = generator.whole(tokens, rotation.positions);
      return Sample{
          .attrs = FerruleRopeAttrs{.interleaved = interleaved},
          .inputs = {rotation.is_token_major ? token_major(generator, form.shape)
                                             : generator.random(form.shape, form.first),
                     generator.as(DType::i32).tensor({tokens}, positions, form.others),
                     generator.as(DType::f32).random({rotation.pairs}, form.others, {-1, 1})}};
    });
  }
}

void add_rope(Suite& suite) {
  for (const DType dtype : kFloats) {
    for (const Form& form : layout_forms({2, 3, 4, 38})) add_rotation(suite, dtype, {form, 19});
    add_rotation(suite, dtype, {{"partial", {1, 2, 3, 81}}, 17});
    add_rotation(suite, dtype, {{"typical", {2, 3, 9, 64}}, 32});
    add_rotation(suite, dtype, {{"typical_token", {1, 9, 1, 64}}, 32});
    add_rotation(suite, dtype, {{"no_pairs", {1, 2, 3, 5}}, 0});
    add_rotation(suite, dtype, {{"empty", {1, 2, 0, 8}}, 4});
    add_rotation(suite, dtype,
                 {.form = {"token_major", {2, 8, 70, 64}}, .pairs = 32, .is_token_major = true});
  }
  for (int64_t pairs = 1; pairs <= 33; ++pairs) {
    add_rotation(suite, DType::f32, {{numbered("pairs", pairs), {1, 2, 2, 2 * pairs}}, pairs});
  }
  add_rotation(suite, DType::f32, {{"real_tokens", {1, 1, kManyLines, 2}}, 1});
  add_rotation(suite, DType::f32, {{"real_rows", {1, 33, 2001, 2}}, 1});
  for (const ModelShape& model : kModelShapes) {
    add_rotation(suite, DType::f32,
                 {{model.label, {1, model.heads, 3, model.head_size}},
                  model.head_size / 2,
                  {0, 131071},
                  true});
  }
  // An angle that is formed in f32 is useless here.
  add_rotation(suite, DType::f32, {{"late_positions", {1, 1, 9, 64}}, 32, {9e5, 1e6}});
  add_rotation(suite, DType::f32, {{"any_positions", {1, 1, 9, 64}}, 32, {-2e9, 2e9}});
  for (const int64_t interleaved : {0, 1}) {
    suite.add_differentiable(numbered("gradient", interleaved), [=](Generator& generator) {
      return Sample{.attrs = FerruleRopeAttrs{.interleaved = interleaved},
                    .inputs = {generator.tensor({1, 2, 3, 5}, generator.smooth(30)),
                               generator.as(DType::i32).tensor({3}, {2, 0, 1}),
                               generator.tensor({2}, generator.smooth(2))}};
    });
  }
}

// The sine and the cosine each have an absolute error: a function's, and that of the angle. In f32
// the position and the product are rounded, and reducing the angle may move it by an ulp.
Values rope_bounds(const Evidence& evidence) {
  const Values x = evidence.input(0);
  const Values positions = evidence.input(1);
  const Values frequencies = evidence.input(2);
  const auto size = static_cast<size_t>(evidence.sample.inputs[0].shape(3));
  const bool interleaved = evidence.sample.attrs.as<FerruleRopeAttrs>().interleaved != 0;
  const double roundoff = assumed_precision().lacks_fp64 ? kRoundoff : 0x1p-53;
  Values bounds(x.size());
  for (size_t start = 0; start < x.size(); start += size) {
    const double position = positions[start / size % positions.size()];
    for (size_t pair = 0; pair < frequencies.size(); ++pair) {
      const size_t a = start + (interleaved ? 2 * pair : pair);
      const size_t b = a + (interleaved ? 1 : frequencies.size());
      const double magnitude = std::abs(x[a]) + std::abs(x[b]);
      const double angle_error =
          std::min(4 * roundoff * std::abs(position * frequencies[pair]), 2.0);
      bounds[a] = bounds[b] =
          ulps(kFunctionUlps, magnitude) + angle_error * magnitude + flush_error();
    }
  }
  return bounds;
}

struct Attention {
  int64_t batch = 1;
  int64_t key_heads = 2;
  int64_t group = 2;
  int64_t queries = 1;
  int64_t keys = 1;
  int64_t size = 16;
  int64_t value_size = size;
  bool causal = true;
  int64_t window = 0;
  double softcap = 0;
  /// Multiplies the usual scale.
  double sharpness = 1;
  /// As in a model: token-major queries, and keys and values that are slices of a longer cache.
  bool cached = false;
  /// Of a mask, before it is broadcast.
  std::optional<Shape> mask;
  /// Whether the mask hides a third of the keys, and all from the first query.
  bool hides = true;
};

Tensor mask_of(Generator& generator, const Attention& op, const Shape& stored) {
  Values values = generator.ordinary(stored.element_count());
  for (int64_t i = 0; op.hides && i < std::ssize(values); ++i) {
    if (generator.below(3) == 0 || (i < op.keys && std::ssize(values) > op.keys))
      values[i] = -kInfinite;
  }
  const Tensor mask = broadcast(generator.tensor(stored, values),
                                {op.batch, op.key_heads * op.group, op.queries, op.keys});
  return op.hides ? mask : contiguous(mask);
}

Sample attention_sample(Generator& generator, const Attention& op, const Form& form,
                        DType query_dtype) {
  const auto history = [&](int64_t size) {
    const int64_t spare = op.cached ? 3 : 0;
    const Tensor all =
        generator.random({op.batch, op.key_heads, op.keys + 2 * spare, size}, form.others, {-1, 1});
    return slice(all, 2, spare, spare + op.keys);
  };
  Generator queries = generator.as(query_dtype);
  const Shape shape{op.batch, op.key_heads * op.group, op.queries, op.size};
  const double scale = op.sharpness / std::sqrt(static_cast<double>(std::max<int64_t>(op.size, 1)));
  Sample sample{
      .attrs = FerruleAttentionAttrs{.scale = scale,
                                     .causal = op.causal ? 1 : 0,
                                     .window = op.window,
                                     .softcap = op.softcap},
      .inputs = {op.cached ? token_major(queries, shape) : queries.random(shape, form.first),
                 history(op.size), history(op.value_size)}};
  if (op.mask) sample.inputs.push_back(mask_of(queries, op, *op.mask));
  return sample;
}

/// `dtype` is that of the keys and values. Narrow ones are tried with f32 queries too.
void add_attention_case(Suite& suite, DType dtype, Form form, const Attention& op) {
  suite.add(dtype, form, attention_sample, op, form, dtype);
  if (dtype == DType::f32) return;
  form.label += "_f32_queries";
  suite.add(dtype, form, attention_sample, op, form, DType::f32);
}

void add_attention_shapes(Suite& suite, DType dtype) {
  const auto add = [&](const std::string& label, const Attention& op) {
    add_attention_case(suite, dtype, {.label = label}, op);
  };
  for (const Form& form : layout_forms({})) {
    add_attention_case(suite, dtype, form, {.batch = 2, .queries = 2, .keys = 9});
  }
  for (const int64_t size : {64, 80, 256}) {
    add(numbered("decode", size), {.group = 4, .keys = 150, .size = size, .cached = true});
  }
  add("decode_long", {.key_heads = 1, .group = 7, .keys = 1100, .cached = true});
  add("decode_window", {.queries = 3, .keys = 900, .window = 700, .softcap = 2, .cached = true});
  add("prompt", {.queries = 70, .keys = 70, .size = 32, .cached = true});
  add("prompt_window", {.group = 3, .queries = 50, .keys = 200, .window = 90, .softcap = 2});
  add("odd_sizes", {.queries = 35, .keys = 67, .size = 7, .value_size = 21, .causal = false});
  add("mask", {.batch = 2, .queries = 30, .keys = 70, .causal = false, .mask = {{2, 4, 30, 70}}});
  add("mask_padding", {.batch = 3,
                       .group = 1,
                       .queries = 53,
                       .keys = 131,
                       .causal = false,
                       .mask = {{3, 1, 1, 131}}});
  add("mask_causal", {.queries = 9, .keys = 80, .window = 70, .softcap = 2, .mask = {{9, 80}}});
  add("mask_decode", {.group = 4, .keys = 150, .cached = true, .mask = {{8, 1, 150}}});
  add("typical", {.batch = 2, .queries = 5, .keys = 12, .size = 32});
  add("typical_decode", {.keys = 32, .size = 64});
  add("real_keys", {.key_heads = 1, .keys = 4500, .size = 64, .cached = true});
  if (dtype == DType::bf16) return;
  add("real_many_keys", {.key_heads = 1, .group = 4, .keys = 70001, .size = 4, .sharpness = 4});
  add("real_whole_tiles", {.key_heads = 1, .queries = 64, .keys = 128, .size = 64});
  add("real_whole_tiles_decode", {.group = 4, .keys = 256, .size = 128});
  add("real_keys_prompt",
      {.key_heads = 1, .group = 1, .queries = 17, .keys = 8300, .size = 8, .sharpness = 2});
  for (const ModelShape& model : kModelShapes) {
    const Attention op{.key_heads = model.key_heads,
                       .group = model.heads / model.key_heads,
                       .keys = model.window + 37,
                       .size = model.head_size,
                       .window = model.window,
                       .cached = true};
    add(model.label, op);
    if (dtype != DType::f32) continue;
    Attention prompt = op;
    prompt.queries = 5;
    add(std::string(model.label) + "_prompt", prompt);
  }
}

void add_attention_edges(Suite& suite) {
  const auto add = [&](const std::string& label, const Attention& op) {
    add_attention_case(suite, DType::f32, {.label = label}, op);
  };
  for (const int64_t keys : {1, 2, 15, 16, 17, 63, 64, 65, 129}) {
    add(numbered("keys", keys), {.group = 1, .keys = keys});
    add(numbered("square", keys), {.key_heads = 1, .group = 1, .queries = keys, .keys = keys});
  }
  for (const int64_t queries : {3, 40}) {
    const auto label = [=](const char* name) { return numbered(name, queries); };
    add(label("own_key"), {.queries = queries, .keys = 70, .window = 1});
    add(label("wide_window"), {.queries = queries, .keys = 70, .window = INT64_MAX});
    add(label("fewer_keys"), {.queries = queries, .keys = 2, .value_size = 48, .causal = false});
    // Without the maximum subtracted, exp overflows.
    add(label("sharp"), {.queries = queries, .keys = 140, .sharpness = 60});
    add(label("negative_scale"), {.queries = queries, .keys = 70, .sharpness = -2});
    add(label("no_size"), {.queries = queries, .keys = 40, .size = 0, .value_size = 16});
  }
  add("real_keys_window",
      {.key_heads = 1, .queries = 2, .keys = 9000, .window = 4200, .sharpness = 2});
  add("real_queries",
      {.key_heads = 1, .group = 1, .queries = kManyLines, .keys = 2, .size = 2, .causal = false});
  add("real_heads", {.batch = 2051, .key_heads = 8, .group = 4, .keys = 2, .size = 2});
  add("real_prompt",
      {.key_heads = 1, .group = 1, .queries = 4200, .keys = 4200, .size = 2, .window = 9});
  add("no_queries", {.queries = 0, .keys = 3});
  add("no_batch", {.batch = 0});
  add("no_value_size", {.value_size = 0});
}

void add_attention(Suite& suite) {
  for (const DType dtype : kFloats) add_attention_shapes(suite, dtype);
  add_attention_edges(suite);
  const auto add_gradient = [&](const std::string& label, const Attention& op) {
    suite.add_differentiable(label, [=](Generator& generator) {
      return attention_sample(generator, op, {}, DType::f32);
    });
  };
  add_gradient("gradient", {.queries = 2, .keys = 3, .size = 3, .value_size = 2, .causal = false});
  add_gradient("gradient_mask",
               {.queries = 2, .keys = 3, .size = 2, .mask = {{2, 3}}, .hides = false});
  add_gradient("gradient_window", {.queries = 3, .keys = 4, .size = 2, .window = 2, .softcap = 2});
}

// An absolute error in a score is a relative one in its weight, and in the weights' total. So the
// result's error is relative to the same mixture of the values' magnitudes.
Values attention_bounds(const Evidence& evidence) {
  const std::vector<Tensor>& inputs = evidence.sample.inputs;
  const auto attrs = evidence.sample.attrs.as<FerruleAttentionAttrs>();
  const auto size = static_cast<size_t>(inputs[0].shape(3));
  const auto value_size = static_cast<size_t>(inputs[2].shape(3));
  const auto keys = static_cast<double>(inputs[1].shape(2));
  const Values queries = evidence.input(0);
  double largest_key = 0;
  for (const double key : evidence.input(1)) largest_key = std::max(largest_key, std::abs(key));

  // Both of its products may round both of their factors.
  const double roundoff = factor_roundoff(FERRULE_OP_ATTENTION, assumed_precision());
  const double product_error = roundoff * (2 + roundoff);

  const auto in_f32 = [](const Tensor& x) {
    return x.context().from_data(x.shape(), x.to_vector());
  };
  std::vector mixed{in_f32(inputs[0]), in_f32(inputs[1]), finite_magnitudes(inputs[2])};
  Values mask;
  if (inputs.size() > 3) {
    mixed.push_back(in_f32(inputs[3]));
    mask = values_of(finite_magnitudes(inputs[3]));
  }
  Values bounds = evidence.rerun(mixed);
  for (size_t row = 0; row * value_size < bounds.size(); ++row) {
    double magnitude = 0;
    for (size_t i = 0; i < size; ++i) {
      magnitude += std::abs(attrs.scale * queries[row * size + i]) * largest_key;
    }
    const auto row_keys = static_cast<size_t>(keys);
    if (!mask.empty())
      magnitude += std::ranges::max(std::span(mask).subspan(row * row_keys, row_keys));
    // The product, subtracting the maximum, and the softcap's tanh.
    const double score_error = summation_bound(static_cast<double>(size), magnitude) +
                               ulps(attrs.softcap == 0 ? 2 : 4 + kFunctionUlps, magnitude) +
                               product_error * magnitude;
    const double relative =
        std::expm1(2 * score_error) + ulps(keys + 2 * kFunctionUlps, 1) + product_error + roundoff;
    for (size_t i = row * value_size; i < (row + 1) * value_size; ++i) {
      bounds[i] = relative * bounds[i] + keys * (kSmallestNormal + flush_error());
    }
  }
  return bounds;
}

const OpSamples kRope(FERRULE_OP_ROPE, add_rope, rope_bounds);
const OpSamples kAttention(FERRULE_OP_ATTENTION, add_attention, attention_bounds);

}  // namespace
}  // namespace ferrule::conformance
