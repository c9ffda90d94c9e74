// The ops that layers and losses are made of.
#include "binding/parts.hpp"
#include "core/keys.hpp"

namespace ferrule::python {
namespace {

void bind_spatial(nb::module_& module) {
  const std::tuple operands("x"_a, "weight"_a, "bias"_a = nb::none());
  for (const auto& [name, function] :
       {std::pair("conv1d", &conv1d), std::pair("conv2d", &conv2d), std::pair("conv3d", &conv3d)}) {
    using O = ConvOptions;
    define_with(module, name, function,
                "The weight is [out channels, in channels / groups, kernel...].", operands,
                key("stride", &O::stride), key("padding", &O::padding),
                key("dilation", &O::dilation), key("groups", &O::groups));
  }
  for (const auto& [name, function] : {std::pair("conv_transpose1d", &conv_transpose1d),
                                       std::pair("conv_transpose2d", &conv_transpose2d)}) {
    using O = ConvTransposeOptions;
    define_with(module, name, function,
                "The weight is [in channels, out channels / groups, kernel...].", operands,
                key("stride", &O::stride), key("padding", &O::padding),
                key("output_padding", &O::output_padding), key("dilation", &O::dilation),
                key("groups", &O::groups));
  }
  const auto stride = key("stride", &WindowOptions::stride);
  const auto padding = key("padding", &WindowOptions::padding);
  const auto dilation = key("dilation", &WindowOptions::dilation);
  define_with(module, "locally_connected2d", locally_connected2d,
              "A convolution with its own weights at each position.", operands, stride, padding,
              dilation);
  define_with(module, "im2col", im2col, "Each window as a column.", std::tuple("x"_a, "kernel"_a),
              stride, padding, dilation);

  define_pool(module, "max_pool1d", max_pool1d, "The largest of each window.", "x"_a);
  define_pool(module, "max_pool2d", max_pool2d, "The largest of each window.", "x"_a);
  define_pool(module, "avg_pool1d", avg_pool1d, "The mean of each window.", "x"_a);
  define_pool(module, "avg_pool2d", avg_pool2d, "The mean of each window.", "x"_a);
  define_upsample(
      module,
      +[](const Tensor& x, const ScaleFactor& factor, const UpsampleOptions& options) {
        return upsample2d(x, both_factors(factor), options);
      },
      "x"_a);
  define(module, "pad2d", pad2d, "Pads the last two dimensions by (left, right, top, bottom).",
         "x"_a, "pad"_a, "value"_a = 0.0);
  define_with(module, "pad", pad, "A pair of amounts for each padded dimension, from the last.",
              std::tuple("x"_a, "amounts"_a), key("mode", &PadOptions::mode),
              key("value", &PadOptions::value));
}

void bind_losses(nb::module_& module) {
  define_with(
      module, "cross_entropy",
      +[](const Tensor& logits, const Tensor& labels, const CrossEntropyOptions& options) {
        return cross_entropy(logits, labels, options);
      },
      "The mean loss against labels, of which -100 is left out, or against probabilities.",
      std::tuple("logits"_a, "labels"_a), key("weight", &CrossEntropyOptions::weight),
      key("label_smoothing", &CrossEntropyOptions::label_smoothing));
  define(module, "binary_cross_entropy", binary_cross_entropy, "The mean loss of probabilities.",
         "prediction"_a, "target"_a, "weight"_a = nb::none());
  define_with(module, "binary_cross_entropy_with_logits", binary_cross_entropy_with_logits,
              "The mean loss of logits.", std::tuple("logits"_a, "target"_a),
              key("weight", &BinaryCrossEntropyOptions::weight),
              key("pos_weight", &BinaryCrossEntropyOptions::pos_weight));
  define(module, "mse_loss", mse_loss, "The mean squared difference.", "prediction"_a, "target"_a);
}

}  // namespace

void bind_network_ops(nb::module_& module) {
  bind_spatial(module);
  bind_losses(module);
  define_xielu(module, xielu, "x"_a);

  const auto weight = "weight"_a = nb::none();
  const auto bias = "bias"_a = nb::none();
  const auto eps = "eps"_a = 1e-5;
  define(module, "linear", linear, "x @ weight.T + bias. The weight may be narrower or quantized.",
         "x"_a, "weight"_a, bias);
  define(module, "layer_norm", layer_norm, "Over the weight's dimensions, or else the last.", "x"_a,
         weight, bias, eps);
  define(module, "rms_norm", rms_norm, "Divides by the root mean square.", "x"_a, weight,
         "eps"_a = 0x1p-23);
  define(module, "batch_norm", batch_norm,
         "For each channel, by default with the batch's statistics.", "x"_a, weight, bias,
         "mean"_a = nb::none(), "variance"_a = nb::none(), eps);
  define(module, "group_norm", group_norm, "For each sample, over each group of channels.", "x"_a,
         "groups"_a, weight, bias, eps);
  define(module, "instance_norm", instance_norm, "For each sample and channel.", "x"_a, weight,
         bias, eps);
  define(module, "dropout", dropout, "Zeros each element with probability p, and scales the rest.",
         "x"_a, "p"_a, "key"_a = nb::none());

  define_with(module, "rope", rope, "Turns each pair of elements by positions times frequencies.",
              std::tuple("x"_a, "positions"_a, "frequencies"_a),
              key("interleaved", &RopeOptions::interleaved));
  using O = AttentionOptions;
  define_with(module, "attention", attention,
              "Over [batch, heads, tokens, head size]. A bool mask is true where a key is seen.",
              std::tuple("query"_a, "key"_a, "value"_a), key("causal", &O::causal),
              key("scale", &O::scale), key("window", &O::window), key("softcap", &O::softcap),
              key("mask", &O::mask));
}

}  // namespace ferrule::python
