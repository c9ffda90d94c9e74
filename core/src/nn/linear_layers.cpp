#include <cmath>

#include "ferrule/nn.hpp"
#include "ops/common.hpp"

namespace ferrule::nn {
namespace {

using detail::refuse;

/// A layer whose weight is [outputs, ...], with an optional bias for each output.
class Affine : public Module {
 protected:
  using Module::Module;

  void declare(const Context& context, const Shape& shape, bool has_bias, Initializer initializer) {
    if (!initializer) {
      const int64_t fan_in = std::max<int64_t>(shape.element_count() / shape[0], 1);
      const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
      initializer = init::uniform(-bound, bound);
    }
    weight_ = parameter("weight", context, shape, initializer);
    if (has_bias) bias_ = parameter("bias", context, {shape[0]}, initializer);
  }

  Parameter weight_;
  Parameter bias_;
};

class Dense final : public Affine {
 public:
  Dense(int64_t features, DenseOptions options)
      : Affine("dense"), features_(features), options_(std::move(options)) {
    if (features < 1) refuse("dense", "it needs at least one feature, not {}", features);
  }

 private:
  void build(const Tensor& x) override {
    if (x.rank() == 0) refuse("dense", "its input needs a dimension of features, but is {}", x);
    declare(x.context(), {features_, x.shape(-1)}, options_.bias, options_.initializer);
  }
  Tensor forward(const Tensor& x) override { return linear(x, weight_, bias_); }

  int64_t features_;
  DenseOptions options_;
};

class Conv final : public Affine {
 public:
  using Apply = Tensor (*)(const Tensor&, const Tensor&, const Tensor&,
                           const ferrule::ConvOptions&);

  Conv(const char* kind, int spatial, Apply apply, int64_t channels, ConvOptions options)
      : Affine(kind),
        name_(kind),
        apply_(apply),
        channels_(channels),
        kernel_(detail::expand(kind, "kernel", options.kernel, spatial, 1)),
        options_(std::move(options)) {
    if (channels < 1) refuse(kind, "it needs at least one channel, not {}", channels);
  }

 private:
  void build(const Tensor& x) override {
    detail::require_rank(name_, "the input, with its batch and channels,", x, kernel_.rank() + 2);
    if (options_.groups < 1 || x.shape(1) % options_.groups != 0) {
      refuse(name_, "{} input channels do not divide into {} groups", x.shape(1), options_.groups);
    }
    Shape shape{channels_, x.shape(1) / options_.groups};
    for (const int64_t extent : kernel_) shape.push_back(extent);
    declare(x.context(), shape, options_.bias, options_.initializer);
  }
  Tensor forward(const Tensor& x) override {
    return apply_(x, weight_, bias_,
                  {options_.stride, options_.padding, options_.dilation, options_.groups});
  }

  const char* name_;
  Apply apply_;
  int64_t channels_;
  Dims kernel_;
  ConvOptions options_;
};

}  // namespace

Layer dense(int64_t features, const DenseOptions& options) {
  return make<Dense>(features, options);
}

Layer conv1d(int64_t channels, const ConvOptions& options) {
  return make<Conv>("conv1d", 1, ferrule::conv1d, channels, options);
}

Layer conv2d(int64_t channels, const ConvOptions& options) {
  return make<Conv>("conv2d", 2, ferrule::conv2d, channels, options);
}

}  // namespace ferrule::nn
