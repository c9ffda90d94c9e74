#include "speaking/codec.hpp"

#include <bit>
#include <cmath>

#include "base/refuse.hpp"

namespace ferrule::speech {
namespace {

constexpr int64_t kWidestWindow = 16;
constexpr int64_t kMostUpsampling = 32;

BlockSizes read_codec_sizes(const Config& config) {
  for (const char* key : {"causal", "conv_weight_norm", "qk_norm", "layer_scale",
                          "half_attn_window_upon_downsampling"}) {
    config.expect(key, true);
  }
  config.expect("channels", 1);
  config.expect("attn_sliding_window_size", kWidestWindow);
  BlockSizes sizes = read_block_sizes(config, {1024, 4096, 8, 8, 128, 0.01});
  sizes.codec_norm_eps = config.number("qk_norm_eps", 1e-30, 1, 1e-6);
  return sizes;
}

/// ALiBi's. Heads past a power of two take every other slope of the next power.
std::vector<float> alibi_slopes(int64_t heads) {
  const auto whole = static_cast<double>(std::bit_floor(static_cast<uint64_t>(heads)));
  std::vector<float> slopes;
  while (std::ssize(slopes) < heads) {
    const auto number = static_cast<double>(slopes.size() + 1);
    slopes.push_back(static_cast<float>(
        std::exp2(-8 * (number <= whole ? number : number - whole - 0.5) / whole)));
  }
  return slopes;
}

/// Puts `count` positions before [1, channels, positions]: the first again, or with `mirror`, those
/// after the first, and zeros where they run out.
Tensor pad_start(const Tensor& x, int64_t count, bool mirror) {
  if (count == 0) return x;
  std::vector<int32_t> places;
  for (int64_t place = count; place > 0; --place) places.push_back(mirror ? place : 0);
  const Tensor source = mirror && x.shape(2) <= count ? pad2d(x, {0, count, 0, 0}) : x;
  return concat({index_select(source, x.context().from_data({count}, places), 2), x}, 2);
}

}  // namespace

Codec::NormedWeight Codec::normed_weight(const std::string& name, const Shape& shape) {
  const std::string prefix = name + ".conv.parametrizations.weight.original";
  return {weight(prefix + "0", {shape[0], 1, 1}), weight(prefix + "1", shape)};
}

Tensor Codec::NormedWeight::value() const {
  const Tensor wide = cast(direction, DType::f32);
  return wide * (cast(length, DType::f32) * rsqrt(sum(wide * wide, {1, 2}, true) + 1e-12));
}

Codec::Codec(const Context& context, const Config& config, const Codebooks& codebooks)
    : SizedModule("codec", context),
      sizes_(read_codec_sizes(config)),
      codebooks_(codebooks),
      centroid_sums_(weight("quantizer.semantic_codebook.embedding_sum",
                            {codebooks.semantic_size, config.size("semantic_dim", 256)})),
      centroid_counts_(
          weight("quantizer.semantic_codebook.cluster_usage", {codebooks.semantic_size})) {
  config.expect("acoustic_dim", codebooks.acoustic_count);
  const auto depths = config.wholes("decoder_transformer_lengths_str", 0, 16, {2, 2, 2, 2});
  const auto kernels = config.wholes("decoder_convs_kernels_str", 1, 64, {3, 4, 4, 4});
  const auto strides = config.wholes("decoder_convs_strides_str", 1, 8, {1, 2, 2, 2});
  if (strides.empty() || strides.size() > 8 || strides[0] != 1 || depths.size() != strides.size() ||
      kernels.size() != strides.size()) {
    config.refuse_setting(
        "decoder_convs_strides_str",
        "must start with 1, and list up to 8 stages, as the kernels and lengths do");
  }
  int64_t inputs = centroid_sums_.value().shape(1) + codebooks.acoustic_count;
  int64_t rate = 1;
  const auto reach = [&](int64_t positions) { context_frames_ += (positions + rate - 1) / rate; };
  for (size_t index = 0; index < strides.size(); ++index) {
    rate *= strides[index];
    if (rate > kMostUpsampling || strides[index] > kernels[index]) {
      config.refuse_setting(
          "decoder_convs_strides_str",
          fmt::format("must be at most the kernels, and multiply to at most {}", kMostUpsampling));
    }
    const int64_t window = std::min(int64_t{2} << index, kWidestWindow);
    stages_.push_back({normed_weight(fmt::format("decoder_blocks.{}", 2 * index),
                                     {sizes_.features, inputs, kernels[index]}),
                       strides[index], window,
                       parts<Block>(fmt::format("decoder_blocks.{}.layers", 2 * index + 1),
                                    depths[index], sizes_)});
    reach(kernels[index] - 1 + depths[index] * window);
    inputs = sizes_.features;
  }
  const int64_t patch = config.size("pretransform_patch_size", 240);
  const int64_t kernel = config.whole("patch_proj_kernel_size", 1, 64, 7);
  output_ = normed_weight("output_proj", {patch, sizes_.features, kernel});
  reach(kernel - 1);
  frame_samples_ = rate * patch;
}

Tensor Codec::dequantize(const std::vector<Frame>& frames) const {
  std::vector<int32_t> semantic;
  std::vector<float> acoustic;
  for (const Frame& frame : frames) {
    semantic.push_back(frame.front());
    acoustic.insert(acoustic.end(), frame.begin() + 1, frame.end());
  }
  const int64_t count = std::ssize(frames);
  const Tensor rows = context().from_data({count}, semantic);
  const Tensor centroids = cast(index_select(centroid_sums_, rows), DType::f32) /
                           unsqueeze(maximum(index_select(centroid_counts_, rows), 1e-8), 1);
  const Tensor levels = context().from_data({count, codebooks_.acoustic_count}, acoustic);
  return concat({centroids, 2.0 * levels / (codebooks_.acoustic_size - 1) - 1.0}, 1);
}

Tensor Codec::attention_bias(int64_t length, int64_t window) const {
  const Tensor places = consecutive(context(), 0, length).cast(DType::f32);
  const Tensor back = unsqueeze(places, 1) - places;
  const Tensor slopes = context().from_data(
      {sizes_.key_heads, sizes_.heads / sizes_.key_heads, 1, 1}, alibi_slopes(sizes_.heads));
  return where(ge(back, 0) * lt(back, static_cast<double>(window + 1)), -back * slopes, -1e9);
}

/// From [1, channels, positions] to the same.
Tensor Codec::run(const Stage& stage, const Tensor& input) const {
  const Tensor kernel = stage.weight.value();
  Tensor x = stage.stride == 1 ? conv1d(pad_start(input, kernel.shape(2) - 1, false), kernel)
                               : conv_transpose1d(input, kernel, {}, {.stride = stage.stride})
                                     .slice(2, 0, input.shape(2) * stage.stride);
  x = contiguous(x.transpose());
  const int64_t length = x.shape(1);
  const Tensor bias = attention_bias(length, stage.window);
  const auto grouped = [&](const Tensor& heads) {
    return heads.reshape({sizes_.key_heads, -1, length, sizes_.head_size});
  };
  for (const Block* layer : stage.layers) {
    x = layer->run(x, [&](const Tensor& queries, const KeyValues& own) {
      const Tensor scores =
          matmul(grouped(queries / std::sqrt(static_cast<double>(sizes_.head_size))),
                 grouped(own.keys).transpose());
      return matmul(softmax(scores + bias), grouped(own.values)).reshape(queries.shape());
    });
  }
  return x.transpose();
}

Tensor Codec::decode(const std::vector<Frame>& frames) const {
  Tensor x = unsqueeze(dequantize(frames).transpose(), 0);
  for (const Stage& stage : stages_) x = run(stage, x);
  const Tensor kernel = output_.value();
  return conv1d(pad_start(x, kernel.shape(2) - 1, true), kernel).transpose().reshape({-1});
}

}  // namespace ferrule::speech
