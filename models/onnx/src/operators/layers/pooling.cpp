// A pool that Ferrule's ops cannot express is reduced one dimension at a time, over unfolded views.
#include "operators/common.hpp"
#include "operators/layers/window.hpp"

namespace ferrule::onnx {
namespace {

class Pool {
 public:
  explicit Pool(const Call& call)
      : window_(Window::over(call, call.shape(0), Shape(call.ints("kernel_shape")))),
        has_ceiling_(call.flag("ceil_mode")) {}

  const Window& window() const { return window_; }

  bool fits_op(const Tensor& x, bool may_dilate) const {
    bool fits = is_float(x.dtype()) && window_.rank() <= 2 && window_.before == window_.after;
    for (int dim = 0; dim < window_.rank(); ++dim) {
      fits = fits && 2 * window_.before[dim] <= window_.kernel[dim] &&
             (may_dilate || window_.dilations[dim] == 1);
    }
    return fits;
  }

  PoolOptions options(bool counts_padding = true) const {
    return {window_.strides, window_.before, window_.dilations, has_ceiling_, counts_padding};
  }

  /// The windows along a spatial dimension, with their taps as a new last one. ceil_mode may add
  /// a window that reaches past the padding, where it meets `beyond`.
  Tensor windows(const Tensor& x, int dim, double padding, double beyond) const {
    const int64_t stride = window_.strides[dim];
    const int64_t start_limit = window_.before[dim] + x.shape(dim + 2);
    const int64_t room = start_limit + window_.after[dim] - window_.span(dim);
    const int64_t short_by = (stride - room % stride) % stride;
    const bool adds_one = has_ceiling_ && room + short_by < start_limit;
    Tensor padded = pad_dim(x, dim + 2, window_.before[dim], window_.after[dim], padding);
    padded = pad_dim(padded, dim + 2, 0, adds_one ? short_by : 0, beyond);
    return slice(unfold(padded, dim + 2, window_.span(dim), stride), -1, 0, window_.span(dim),
                 window_.dilations[dim]);
  }

  Tensor sums(Tensor x) const {
    for (int dim = window_.rank(); dim-- > 0;) x = sum(windows(x, dim, 0, 0), {-1});
    return x;
  }

  /// How many elements each window has.
  Tensor counts(const Tensor& x, bool counts_padding) const {
    Tensor product = x.context().ones({});
    for (int dim = 0; dim < window_.rank(); ++dim) {
      const Tensor line = along(x.context().ones({x.shape(dim + 2)}), dim + 2, x.rank());
      product = product * sum(windows(line, dim, counts_padding ? 1 : 0, 0), {-1});
    }
    return product;
  }

 private:
  Window window_;
  bool has_ceiling_;
};

/// Each element's place in x, with the spatial dimensions in either order.
Tensor places_in(const Call& call, const Shape& shape, bool is_column_major) {
  Shape stored = shape;
  Dims order = axes_from(0, shape.rank());
  for (int dim = 2; dim < shape.rank() && is_column_major; ++dim) {
    order[dim] = shape.rank() + 1 - dim;
    stored[dim] = shape[order[dim]];
  }
  const auto count = static_cast<double>(call.table_size(shape));
  return permute(reshape(arange(call.context(), 0, count, 1, DType::i32), stored), order);
}

Values max_pool(const Call& call) {
  const Pool pool(call);
  const Window& window = pool.window();
  if (!call.wants(1) && pool.fits_op(call[0], true)) {
    return {(window.rank() == 1 ? max_pool1d : max_pool2d)(call[0], window.kernel, pool.options())};
  }
  Tensor y = cast(call[0], DType::f32);
  Tensor places = call.wants(1) ? places_in(call, y.shape(), call.flag("storage_order")) : Tensor();
  for (int dim = window.rank(); dim-- > 0;) {
    const Tensor taps = pool.windows(y, dim, -kInfinity, -kInfinity);
    const Tensor best = argmax(taps, -1, true);
    y = squeeze(gather(taps, best, -1), -1);
    if (places.defined()) places = squeeze(gather(pool.windows(places, dim, -1, -1), best, -1), -1);
  }
  return {cast(y, call.dtype(0)), places.defined() ? Value::positions(places) : Value()};
}

Tensor average_pool(const Call& call) {
  const Pool pool(call);
  const Tensor x = call[0];
  const bool counts_padding = call.flag("count_include_pad");
  if (!pool.fits_op(x, false)) return pool.sums(x) / pool.counts(x, counts_padding);
  return (x.rank() == 3 ? avg_pool1d : avg_pool2d)(x, pool.window().kernel,
                                                   pool.options(counts_padding));
}

Tensor lp_pool(const Call& call) {
  const auto p = static_cast<double>(call.integer("p", 2));
  return pow(Pool(call).sums(pow(abs(call[0]), p)), 1 / p);
}

Dims spatial_dims(const Call& call) {
  if (call.shape(0).rank() < 3) refuse("its input needs a batch, channels and positions");
  return axes_from(2, call.shape(0).rank());
}

Tensor global_lp_pool(const Call& call) {
  const auto p = static_cast<double>(call.integer("p", 2));
  return pow(sum(pow(abs(call[0]), p), spatial_dims(call), true), 1 / p);
}

Tensor max_unpool(const Call& call) {
  const Tensor x = call[0];
  const Window window = Window::over(call, x.shape(), Shape(call.ints("kernel_shape")));
  Shape shape = x.shape();
  for (int dim = 0; dim < window.rank(); ++dim) {
    shape[dim + 2] = (checked("an extent", shape[dim + 2], 1) - 1) * window.strides[dim] +
                     window.kernel[dim] - window.before[dim] - window.after[dim];
  }
  // Windows that overlap name a place twice, with the same value, so the sums are averaged.
  const Tensor index = flatten(call.indices(1, 0));
  const Tensor zeros = uniform(call.context(), {shape.element_count()}, 0, x.dtype());
  const Tensor counts =
      scatter_add(zeros, index, uniform(call.context(), index.shape(), 1, x.dtype()), 0);
  return reshape(scatter_add(zeros, index, flatten(x), 0) / maximum(counts, 1), shape);
}

#define FERRULE_POOL_ATTRIBUTES_ \
  "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode dilations kernel_shape! pads strides "

constexpr auto kPooling = std::to_array<Operator>({
    {"MaxPool", 1, "D", FERRULE_POOL_ATTRIBUTES_ "storage_order", max_pool, 2},
    {"AveragePool", 7, "F", FERRULE_POOL_ATTRIBUTES_ "count_include_pad", average_pool},
    {"LpPool", 2, "F", FERRULE_POOL_ATTRIBUTES_ "p", lp_pool},
    {"GlobalMaxPool", 1, "D", "",
     [](const Call& call) { return amax(call[0], spatial_dims(call), true); }},
    {"GlobalAveragePool", 1, "D", "",
     [](const Call& call) { return mean(call[0], spatial_dims(call), true); }},
    {"GlobalLpPool", 2, "F", "p", global_lp_pool},
    {"MaxUnpool", 9, "FIs", "kernel_shape! pads strides", max_unpool},
});

}  // namespace

Operators pooling_operators() { return kPooling; }

}  // namespace ferrule::onnx
