// Image ops that are composed of views and moves, and so have no slot.
#include <cmath>

#include "ops/windows.hpp"

namespace ferrule {

using namespace detail;

namespace {

constexpr int64_t kMaxExtent = std::numeric_limits<int32_t>::max();

/// PyTorch's choice, which it makes in f32, and without the factor if the extent doubles.
double nearest_source(size_t index, double factor, bool doubles) {
  const auto target = static_cast<float>(index);
  return target * (doubles ? 0.5F : static_cast<float>(1 / factor));
}

Tensor resampled(const Tensor& x, int64_t dim, double factor, const UpsampleOptions& options) {
  const int64_t from = x.shape(dim);
  const double scaled = std::floor(static_cast<double>(from) * factor);
  if (std::isnan(scaled) || scaled < 1 || scaled > kMaxExtent) {
    refuse("upsample2d: a factor of {} leaves no usable extent for dimension {} of {}", factor, dim,
           x);
  }
  const auto to = static_cast<size_t>(scaled);
  const auto last = static_cast<double>(from - 1);
  std::vector<int32_t> below(to);
  std::vector<int32_t> above(to);
  std::vector<float> fraction(to);
  for (size_t index = 0; index < to; ++index) {
    const auto target = static_cast<double>(index);
    double source = (target + 0.5) / factor - 0.5;
    if (options.mode == Interpolation::nearest) {
      source = nearest_source(index, factor, to == 2 * static_cast<size_t>(from));
    }
    if (to == static_cast<size_t>(from)) source = target;
    if (options.align_corners) source = to == 1 ? 0 : target * last / (scaled - 1);
    source = std::clamp(source, 0.0, last);
    below[index] = static_cast<int32_t>(source);
    above[index] = static_cast<int32_t>(std::ceil(source));
    fraction[index] = static_cast<float>(source - below[index]);
  }
  Tensor near = index_select(x, table(x.context(), below), dim);
  if (options.mode == Interpolation::nearest) return near;
  Tensor weight = table(x.context(), fraction);
  if (dim == 2) weight = unsqueeze(weight, 1);
  return near * (1 - weight) + index_select(x, table(x.context(), above), dim) * weight;
}

}  // namespace

Tensor upsample2d(const Tensor& x, const std::array<double, 2>& scale_factor,
                  const UpsampleOptions& options) {
  require_rank("upsample2d", "the input", x, 4);
  require_plain("upsample2d", x);
  const bool blends = options.mode == Interpolation::bilinear;
  if (blends) require_float("upsample2d", x);
  if (options.align_corners && !blends) refuse("upsample2d: align_corners needs bilinear mode");
  const Tensor wide = resampled(blends ? widened(x) : x, 3, scale_factor[1], options);
  return cast(resampled(wide, 2, scale_factor[0], options), x.dtype());
}

Tensor im2col(const Tensor& x, const Extents& kernel, const WindowOptions& options) {
  if (x.rank() == 3) return squeeze(im2col(unsqueeze(x, 0), kernel, options), 0);
  require_rank("im2col", "the input", x, 4);
  require_plain("im2col", x);
  const Dims size = expand("im2col", "kernel_size", kernel, 2, 1);
  const FerruleConvAttrs attrs =
      conv_attrs("im2col", {options.stride, options.padding, options.dilation});

  const Dims border{0, 0, attrs.padding[0], attrs.padding[1]};
  Tensor windows = padded(x, border, border, 0);
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t span = attrs.dilation[axis] * (size[axis] - 1) + 1;
    if (span > windows.shape(axis + 2)) {
      refuse("im2col: kernel_size {} with dilation {} does not fit input {} with padding {}", size,
             Dims{attrs.dilation[0], attrs.dilation[1]}, x.shape(), Dims{border[2], border[3]});
    }
    windows = slice(unfold(windows, axis + 2, span, attrs.stride[axis]), -1, 0, span,
                    attrs.dilation[axis]);
  }
  return flatten(flatten(copy(permute(windows, {0, 1, 4, 5, 2, 3})), 4, 5), 1, 3);
}

}  // namespace ferrule
