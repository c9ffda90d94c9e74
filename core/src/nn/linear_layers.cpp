#include <cmath>

#include "ferrule/nn.hpp"
#include "nn/internal.hpp"
#include "ops/common.hpp"

namespace ferrule::nn {
namespace {

constexpr const char* kImageRole = "the input, with its batch and channels,";

int64_t at_least_one(const char* kind, const char* unit, int64_t count) {
  if (count < 1) refuse("{}: it needs at least one {}, not {}", kind, unit, count);
  return count;
}

/// A layer with a weight and an optional bias.
class Affine : public Module {
 protected:
  Affine(const char* kind, bool has_bias, Initializer initializer,
         Initializer bias_initializer = {})
      : Module(kind),
        has_bias_(has_bias),
        initializer_(std::move(initializer)),
        bias_initializer_(std::move(bias_initializer)) {}

  void declare_weights(const Context& context, const Shape& weight, const Shape& bias,
                       int64_t fan_in) {
    const double bound = 1 / std::sqrt(static_cast<double>(std::max<int64_t>(fan_in, 1)));
    const Initializer chosen = initializer_ ? initializer_ : init::uniform(-bound, bound);
    weight_ = parameter("weight", context, weight, chosen);
    if (has_bias_)
      bias_ = parameter("bias", context, bias, bias_initializer_ ? bias_initializer_ : chosen);
  }

  Parameter weight_;
  Parameter bias_;

 private:
  bool has_bias_;
  Initializer initializer_;
  Initializer bias_initializer_;
};

class Dense final : public Affine {
 public:
  Dense(int64_t features, const DenseOptions& options)
      : Affine("dense", options.bias, options.initializer, options.bias_initializer),
        features_(at_least_one("dense", "feature", features)) {}

 private:
  void build(const Tensor& x) override {
    if (x.rank() == 0) refuse("dense: its input needs a dimension of features, but is {}", x);
    declare_weights(x.context(), {features_, x.shape(-1)}, {features_}, x.shape(-1));
  }
  Tensor forward(const Tensor& x) override { return linear(x, weight_, bias_); }

  int64_t features_;
};

/// A convolution or, if OpOptions is ConvTransposeOptions, a transposed one.
template <class OpOptions>
class Conv final : public Affine {
 public:
  using Apply = Tensor (*)(const Tensor&, const Tensor&, const Tensor&, const OpOptions&);

  template <class Options>
  Conv(const char* kind, int spatial, Apply apply, int64_t channels, const Options& options)
      : Affine(kind, options.bias, options.initializer),
        apply_(apply),
        channels_(at_least_one(kind, "channel", channels)),
        kernel_(detail::expand(kind, "kernel", options.kernel, spatial, 1)),
        options_{.stride = options.stride,
                 .padding = options.padding,
                 .dilation = options.dilation,
                 .groups = options.groups} {
    if constexpr (kTransposed) options_.output_padding = options.output_padding;
  }

 private:
  static constexpr bool kTransposed = std::same_as<OpOptions, ConvTransposeOptions>;

  int64_t in_each_group(const char* role, int64_t channels) const {
    if (options_.groups < 1 || channels % options_.groups != 0) {
      refuse("{}: {} {} channels do not divide into {} groups", kind(), channels, role,
             options_.groups);
    }
    return channels / options_.groups;
  }
  void build(const Tensor& x) override {
    detail::require_rank(kind(), kImageRole, x, kernel_.rank() + 2);
    const int64_t inputs = in_each_group("input", x.shape(1));
    const int64_t outputs = in_each_group("output", channels_);
    Shape shape = kTransposed ? Shape{x.shape(1), outputs} : Shape{channels_, inputs};
    for (const int64_t extent : kernel_) shape.push_back(extent);
    declare_weights(x.context(), shape, {channels_}, shape[1] * kernel_.element_count());
  }
  Tensor forward(const Tensor& x) override {
    // The op would take one sample too, whose channels later layers would misread as the batch.
    detail::require_rank(kind(), kImageRole, x, kernel_.rank() + 2);
    return apply_(x, weight_, bias_, options_);
  }

  Apply apply_;
  int64_t channels_;
  Dims kernel_;
  OpOptions options_;
};
using Convolution = Conv<ConvOptions>;
using TransposedConvolution = Conv<ConvTransposeOptions>;

class LocallyConnected final : public Affine {
 public:
  LocallyConnected(int64_t channels, const LocallyConnectedOptions& options)
      : Affine(kKind, options.bias, options.initializer),
        channels_(at_least_one(kKind, "channel", channels)),
        kernel_(detail::expand(kKind, "kernel", options.kernel, 2, 1)),
        window_{options.stride, options.padding, options.dilation} {}

 private:
  static constexpr const char* kKind = "locally_connected2d";

  void build(const Tensor& x) override {
    detail::require_rank(kKind, kImageRole, x, 4);
    const Shape filter{channels_, x.shape(1), kernel_[0], kernel_[1]};
    // The positions are those of a convolution with the same window.
    Tensor output;
    infer_shapes([&] {
      output = detail::composed(kKind, [&] {
        return ferrule::conv2d(x, without_values(x.context(), filter, x.dtype()), {},
                               {window_.stride, window_.padding, window_.dilation});
      });
    });
    Shape shape{output.shape(2), output.shape(3)};
    for (const int64_t extent : filter) shape.push_back(extent);
    declare_weights(x.context(), shape, {channels_, shape[0], shape[1]},
                    filter.element_count() / channels_);
  }
  Tensor forward(const Tensor& x) override {
    return ferrule::locally_connected2d(x, weight_, bias_, window_);
  }

  int64_t channels_;
  Dims kernel_;
  WindowOptions window_;
};

class Embedding final : public Module {
 public:
  Embedding(int64_t count, int64_t features, const EmbeddingOptions& options)
      : Module("embedding"),
        shape_{at_least_one("embedding", "row", count),
               at_least_one("embedding", "feature", features)},
        initializer_(options.initializer ? options.initializer : init::normal(0, 1)) {}

 private:
  void build(const Tensor& x) override {
    weight_ = parameter("weight", x.context(), shape_, initializer_);
  }
  Tensor forward(const Tensor& x) override {
    detail::require_indices("embedding", x);
    Shape shape = x.shape();
    shape.push_back(shape_[1]);
    const Tensor rows = index_select(weight_, x.reshape({x.element_count()}));
    return cast(rows, DType::f32).reshape(shape);
  }

  Shape shape_;
  Initializer initializer_;
  Parameter weight_;
};

}  // namespace

Layer dense(int64_t features, const DenseOptions& options) {
  return make<Dense>(features, options);
}

Layer conv1d(int64_t channels, const ConvLayerOptions& options) {
  return make<Convolution>("conv1d", 1, ferrule::conv1d, channels, options);
}

Layer conv2d(int64_t channels, const ConvLayerOptions& options) {
  return make<Convolution>("conv2d", 2, ferrule::conv2d, channels, options);
}

Layer conv3d(int64_t channels, const ConvLayerOptions& options) {
  return make<Convolution>("conv3d", 3, ferrule::conv3d, channels, options);
}

Layer conv_transpose1d(int64_t channels, const ConvTransposeLayerOptions& options) {
  return make<TransposedConvolution>("conv_transpose1d", 1, ferrule::conv_transpose1d, channels,
                                     options);
}

Layer conv_transpose2d(int64_t channels, const ConvTransposeLayerOptions& options) {
  return make<TransposedConvolution>("conv_transpose2d", 2, ferrule::conv_transpose2d, channels,
                                     options);
}

Layer locally_connected2d(int64_t channels, const LocallyConnectedOptions& options) {
  return make<LocallyConnected>(channels, options);
}

Layer embedding(int64_t count, int64_t features, const EmbeddingOptions& options) {
  return make<Embedding>(count, features, options);
}

}  // namespace ferrule::nn
