#include "binding/parts.hpp"
#include "core/keys.hpp"

namespace ferrule::python {
namespace {

void bind_initializers(nb::module_& module) {
  nb::module_ init = module.def_submodule("init", "The first values of parameters.");
  init.def("constant", nn::init::constant, "value"_a, "One value.");
  init.def("zeros", nn::init::zeros, "Zeros.");
  init.def("uniform", nn::init::uniform, "low"_a, "high"_a, "Uniform in [low, high).");
  init.def("normal", nn::init::normal, "mean"_a, "deviation"_a, "Gaussian.");
}

void bind_convolutions(nb::module_& module) {
  const std::tuple channels("channels"_a);
  for (const auto& [name, function] :
       {std::pair("conv1d", &nn::conv1d), std::pair("conv2d", &nn::conv2d),
        std::pair("conv3d", &nn::conv3d)}) {
    using O = nn::ConvLayerOptions;
    define_with(module, name, function, "A convolution.", channels, key("kernel", &O::kernel),
                key("stride", &O::stride), key("padding", &O::padding),
                key("dilation", &O::dilation), key("groups", &O::groups), key("bias", &O::bias),
                key("initializer", &O::initializer));
  }
  for (const auto& [name, function] : {std::pair("conv_transpose1d", &nn::conv_transpose1d),
                                       std::pair("conv_transpose2d", &nn::conv_transpose2d)}) {
    using O = nn::ConvTransposeLayerOptions;
    define_with(module, name, function, "A transposed convolution.", channels,
                key("kernel", &O::kernel), key("stride", &O::stride), key("padding", &O::padding),
                key("output_padding", &O::output_padding), key("dilation", &O::dilation),
                key("groups", &O::groups), key("bias", &O::bias),
                key("initializer", &O::initializer));
  }
  using O = nn::LocallyConnectedOptions;
  define_with(module, "locally_connected2d", nn::locally_connected2d,
              "A convolution with its own weights at each position.", channels,
              key("kernel", &O::kernel), key("stride", &O::stride), key("padding", &O::padding),
              key("dilation", &O::dilation), key("bias", &O::bias),
              key("initializer", &O::initializer));
}

void bind_sequence_layers(nb::module_& module) {
  define_with(module, "embedding", nn::embedding, "Maps indices to rows of its weight.",
              std::tuple("count"_a, "features"_a),
              key("initializer", &nn::EmbeddingOptions::initializer));
  using A = nn::MultiHeadAttentionOptions;
  define_with(
      module, "multi_head_attention", nn::multi_head_attention,
      "Over [batch, tokens, features]: layer(x), layer(x, memory) or layer(x, memory, mask).",
      std::tuple("heads"_a), key("causal", &A::causal), key("key_heads", &A::key_heads),
      key("bias", &A::bias));
  for (const auto& [name, function] : {std::pair("lstm", &nn::lstm), std::pair("gru", &nn::gru)}) {
    using O = nn::RecurrentOptions;
    define_with(module, name, function,
                "Over [batch, steps, inputs]. `call` takes and gives the states too.",
                std::tuple("features"_a), key("layers", &O::layers),
                key("bidirectional", &O::bidirectional), key("bias", &O::bias));
  }
}

void bind_norms(nb::module_& module) {
  using L = nn::LayerNormOptions;
  define_with(module, "layer_norm", nn::layer_norm, "Normalizes the last dimensions.", std::tuple(),
              key("eps", &L::eps), key("dimensions", &L::dimensions), key("affine", &L::affine),
              key("bias", &L::bias));
  define_with(module, "rms_norm", nn::rms_norm, "Divides by the root mean square.", std::tuple(),
              key("eps", &nn::RmsNormOptions::eps), key("affine", &nn::RmsNormOptions::affine));
  using B = nn::BatchNormOptions;
  define_with(module, "batch_norm", nn::batch_norm,
              "Normalizes each channel, with running statistics.", std::tuple(),
              key("eps", &B::eps), key("momentum", &B::momentum), key("affine", &B::affine));
  define_with(module, "group_norm", nn::group_norm, "Normalizes each group of channels.",
              std::tuple("groups"_a), key("eps", &nn::GroupNormOptions::eps),
              key("affine", &nn::GroupNormOptions::affine));
  define_with(module, "instance_norm", nn::instance_norm, "Normalizes each channel of each sample.",
              std::tuple(), key("eps", &nn::InstanceNormOptions::eps),
              key("affine", &nn::InstanceNormOptions::affine));
}

void bind_stateless_layers(nb::module_& module) {
  define_pool(module, "max_pool1d", nn::max_pool1d, "The largest of each window.");
  define_pool(module, "max_pool2d", nn::max_pool2d, "The largest of each window.");
  define_pool(module, "avg_pool1d", nn::avg_pool1d, "The mean of each window.");
  define_pool(module, "avg_pool2d", nn::avg_pool2d, "The mean of each window.");
  define_upsample(
      module, +[](const ScaleFactor& factor, const UpsampleOptions& options) {
        return nn::upsample2d(both_factors(factor), options);
      });
  define_xielu(module, nn::xielu);
  module.def("global_avg_pool", nn::global_avg_pool, "Averages down to [batch, channels].")
      .def("flatten", nn::flatten, "Joins all dimensions after the batch.")
      .def("reshape", nn::reshape, "sample"_a, "Gives each sample this shape.")
      .def("identity", nn::identity, "Passes its input on.")
      .def("dropout", nn::dropout, "p"_a = 0.5, "Zeros elements at random, in training mode.")
      .def("relu", nn::relu, "max(x, 0)")
      .def("leaky_relu", nn::leaky_relu, "negative_slope"_a = 0.01, "Scales the negative elements.")
      .def("elu", nn::elu, "alpha"_a = 1.0, "x where x > 0, and alpha * expm1(x) elsewhere.")
      .def("sigmoid", nn::sigmoid, "1 / (1 + exp(-x))")
      .def("tanh", nn::tanh, "The hyperbolic tangent.")
      .def("silu", nn::silu, "x * sigmoid(x)")
      .def("gelu", nn::gelu, "form"_a = Gelu::exact,
           "x times the normal distribution function of x.")
      .def("softmax", nn::softmax, "dim"_a = -1, "exp(x) / sum(exp(x))")
      .def("log_softmax", nn::log_softmax, "dim"_a = -1, "x - logsumexp(x)");
}

}  // namespace

void bind_layers(nb::module_ module) {
  bind_initializers(module);
  using O = nn::DenseOptions;
  define_with(module, "dense", nn::dense, "Maps the last dimension to `features`.",
              std::tuple("features"_a), key("bias", &O::bias), key("initializer", &O::initializer),
              key("bias_initializer", &O::bias_initializer));
  bind_convolutions(module);
  bind_sequence_layers(module);
  bind_norms(module);
  bind_stateless_layers(module);
}

}  // namespace ferrule::python
