#include "base/refuse.hpp"
#include "nn/internal.hpp"

namespace ferrule::nn {
namespace {

/// A layer that calls op(x, arguments...).
template <class Op, class... Arguments>
Layer calling(const char* kind, Op op, const Arguments&... arguments) {
  return function([=](const Tensor& x) { return op(x, arguments...); }, kind);
}

Tensor average_positions(const Tensor& x) {
  if (x.rank() < 3) {
    refuse("global_avg_pool: the input needs a batch, channels and positions, but is {}", x);
  }
  Dims positions;
  for (int dim = 2; dim < x.rank(); ++dim) positions.push_back(dim);
  return mean(x, positions);
}

Tensor reshape_samples(const Tensor& x, const Shape& sample) {
  if (x.rank() == 0) refuse("reshape: the input needs a batch, but is {}", x);
  Shape shape{x.shape(0)};
  for (const int64_t extent : sample) shape.push_back(extent);
  if (x.shape(0) == 0) {
    // An empty batch does not settle a -1, but one sample would.
    Shape one = x.shape();
    one[0] = shape[0] = 1;
    infer_shapes(
        [&] { shape = without_values(x.context(), one, x.dtype()).reshape(shape).shape(); });
    shape[0] = 0;
  }
  return x.reshape(shape);
}

}  // namespace

Layer max_pool1d(const Extents& kernel, const PoolOptions& options) {
  return calling("max_pool1d", ferrule::max_pool1d, kernel, options);
}

Layer avg_pool1d(const Extents& kernel, const PoolOptions& options) {
  return calling("avg_pool1d", ferrule::avg_pool1d, kernel, options);
}

Layer max_pool2d(const Extents& kernel, const PoolOptions& options) {
  return calling("max_pool2d", ferrule::max_pool2d, kernel, options);
}

Layer avg_pool2d(const Extents& kernel, const PoolOptions& options) {
  return calling("avg_pool2d", ferrule::avg_pool2d, kernel, options);
}

Layer global_avg_pool() { return calling("global_avg_pool", average_positions); }

Layer upsample2d(double scale_factor, const UpsampleOptions& options) {
  return upsample2d(std::array{scale_factor, scale_factor}, options);
}

Layer upsample2d(const std::array<double, 2>& scale_factor, const UpsampleOptions& options) {
  return calling("upsample2d", ferrule::upsample2d, scale_factor, options);
}

Layer flatten() { return calling("flatten", ferrule::flatten, 1, -1); }
Layer reshape(const Shape& sample) { return calling("reshape", reshape_samples, sample); }

Layer relu() { return calling("relu", ferrule::relu); }
Layer leaky_relu(double negative_slope) {
  return calling("leaky_relu", ferrule::leaky_relu, negative_slope);
}
Layer elu(double alpha) { return calling("elu", ferrule::elu, alpha); }
Layer sigmoid() { return calling("sigmoid", ferrule::sigmoid); }
Layer tanh() { return calling("tanh", ferrule::tanh); }
Layer silu() { return calling("silu", ferrule::silu); }
Layer gelu(Gelu form) { return calling("gelu", ferrule::gelu, form); }
Layer xielu(const XieluOptions& options) { return calling("xielu", ferrule::xielu, options); }
Layer softmax(int64_t dim) { return calling("softmax", ferrule::softmax, dim); }
Layer log_softmax(int64_t dim) { return calling("log_softmax", ferrule::log_softmax, dim); }

}  // namespace ferrule::nn
