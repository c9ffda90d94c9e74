// Each dimension is resampled in turn, as a weighted sum of selected slices.
#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

struct Axis {
  int64_t dim;
  int64_t from;
  int64_t to = 0;
  float scale = 1;
  /// Before it is rounded down to `to`.
  float length = 0;
  float roi_start = 0;
  float roi_end = 1;
};

struct Sampling {
  std::string mode;
  std::string coordinates;
  std::string rounding;
};

/// In f32, as ONNX Runtime has it: the rounding decides between two nearest neighbours.
float source_of(const Axis& axis, const std::string& coordinates, int64_t index) {
  const auto x = static_cast<float>(index);
  const auto last = static_cast<float>(axis.from - 1);
  const bool is_single = axis.length <= 1;
  if (coordinates == "asymmetric") return x / axis.scale;
  if (coordinates == "align_corners") return is_single ? 0 : x * last / (axis.length - 1);
  if (coordinates == "tf_half_pixel_for_nn") return (x + 0.5F) / axis.scale;
  if (coordinates == "tf_crop_and_resize") {
    const float reach = (axis.roi_end - axis.roi_start) * last;
    return axis.roi_start * last + (is_single ? reach / 2 : x * reach / (axis.length - 1));
  }
  if (coordinates == "pytorch_half_pixel" && axis.to == 1) return 0;
  const float centered = (x + 0.5F) / axis.scale - 0.5F;
  if (coordinates != "half_pixel_symmetric") return centered;
  return centered + (last + 1) / 2 * (1 - static_cast<float>(axis.to) / axis.length);
}

double nearest_to(double source, const std::string& rounding) {
  if (rounding == "floor") return std::floor(source);
  if (rounding == "ceil") return std::ceil(source);
  return rounding == "round_prefer_ceil" ? std::floor(source + 0.5) : std::ceil(source - 0.5);
}

/// Keys's cubic.
double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? ((distance - 5) * distance + 8) * distance * a - 4 * a : 0;
}

Tensor interpolated(const Call& call, const Tensor& x, const Axis& axis, bool is_cubic,
                    const std::vector<double>& sources) {
  const double a = call.real("cubic_coeff_a", -0.75);
  const bool excludes_outside = call.flag("exclude_outside");
  // Antialiasing widens the filter by the factor of shrinking.
  const double narrowing = call.flag("antialias") ? std::min<double>(axis.scale, 1) : 1;
  const auto reach = static_cast<int64_t>(std::min(std::ceil((is_cubic ? 2 : 1) / narrowing), 1e9));
  Ints places(call.table_size({2 * reach, axis.to}));
  std::vector<float> weights(places.size());
  for (int64_t index = 0; index < axis.to; ++index) {
    double total = 0;
    for (int64_t tap = 0; tap < 2 * reach; ++tap) {
      const double place = std::floor(sources[index]) + static_cast<double>(tap + 1 - reach);
      const double inside = std::clamp(place, 0.0, static_cast<double>(axis.from - 1));
      const double distance = std::abs(place - sources[index]) * narrowing;
      double weight = is_cubic ? cubic_weight(distance, a) : std::max(1 - distance, 0.0);
      if (excludes_outside && inside != place) weight = 0;
      places[tap * axis.to + index] = static_cast<int64_t>(inside);
      weights[tap * axis.to + index] = static_cast<float>(weight);
      total += weight;
    }
    for (int64_t tap = 0; tap < 2 * reach; ++tap)
      weights[tap * axis.to + index] /= static_cast<float>(total);
  }
  const std::vector<Tensor> place_rows = split(call.table(places), axis.to);
  const std::vector<Tensor> weight_rows =
      split(call.context().from_data({std::ssize(weights)}, weights), axis.to);
  Tensor y;
  for (size_t tap = 0; tap < place_rows.size(); ++tap) {
    const Tensor term =
        index_select(x, place_rows[tap], axis.dim) * along(weight_rows[tap], axis.dim, x.rank());
    y = tap == 0 ? term : y + term;
  }
  return y;
}

Tensor resampled(const Call& call, Tensor x, const std::vector<Axis>& axes,
                 const Sampling& sampling) {
  const bool crops = sampling.coordinates == "tf_crop_and_resize";
  if (sampling.mode != "nearest") x = cast(x, DType::f32);
  std::vector<Tensor> insides;
  // The last dimension is the slowest to select along, so it goes while the tensor is small.
  for (size_t entry = axes.size(); entry-- > 0;) {
    const Axis& axis = axes[entry];
    if (axis.to == 0) x = slice(x, axis.dim, 0, 0);
    if (axis.to == 0 || (axis.to == axis.from && axis.scale == 1 && !crops)) continue;
    if (axis.from == 0) refuse("dimension {} has no element to resize", axis.dim);
    const auto last = static_cast<double>(axis.from - 1);
    std::vector<double> sources;
    std::vector<bool> is_inside;
    Ints nearest;
    for (int64_t index = 0; index < axis.to; ++index) {
      const double source = sources.emplace_back(source_of(axis, sampling.coordinates, index));
      if (!std::isfinite(source)) refuse("its region is not finite");
      is_inside.push_back(source >= 0 && source <= last);
      nearest.push_back(
          static_cast<int64_t>(std::clamp(nearest_to(source, sampling.rounding), 0.0, last)));
    }
    x = sampling.mode == "nearest" ? index_select(x, call.table(nearest), axis.dim)
                                   : interpolated(call, x, axis, sampling.mode == "cubic", sources);
    if (crops)
      insides.push_back(along(call.context().from_data({axis.to}, is_inside), axis.dim, x.rank()));
  }
  for (const Tensor& inside : insides) x = where(inside, x, call.real("extrapolation_value", 0));
  if (is_float(x.dtype()) && !is_float(call.dtype(0))) x = round(x);
  return cast(x, call.dtype(0));
}

void set_scale(const Call& call, Axis& axis, float scale, float added = 0) {
  axis.scale = scale;
  axis.length = static_cast<float>(axis.from) * scale;
  if (!(scale > 0 && axis.length < static_cast<float>(kLargestExtent)))
    refuse("it cannot scale an extent of {} by {}", axis.from, scale);
  axis.to = call.table_size({static_cast<int64_t>(axis.length + added)});
  // The standard aligns corners with the fractional length, and PyTorch means the whole one.
  if (call.producer().starts_with("pytorch")) axis.length = static_cast<float>(axis.to);
}

std::vector<Axis> resized_axes(const Call& call, const std::vector<float>& scales,
                               const Ints& sizes) {
  const Shape& shape = call.shape(0);
  const Dims dims =
      call.has("axes") ? wrap_axes(call.ints("axes"), shape.rank()) : axes_from(0, shape.rank());
  if ((sizes.empty() ? scales.size() : sizes.size()) != dims.size())
    refuse("it needs {} scales or sizes", dims.size());
  std::vector<Axis> axes;
  for (const int64_t dim : dims) {
    const size_t entry = axes.size();
    Axis& axis = axes.emplace_back(Axis{dim, shape[dim]});
    if (sizes.empty()) {
      set_scale(call, axis, scales[entry]);
    } else {
      axis.to = call.table_size({sizes[entry]});
      axis.length = static_cast<float>(axis.to);
      axis.scale = axis.length / static_cast<float>(axis.from);
    }
  }
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  if (!sizes.empty() && policy != "stretch") {
    const auto [least, most] = std::ranges::minmax(axes, {}, &Axis::scale);
    for (Axis& axis : axes)
      set_scale(call, axis, policy == "not_larger" ? least.scale : most.scale, 0.5F);
  }
  return axes;
}

Tensor resize(const Call& call) {
  const Sampling sampling{call.text("mode", "nearest"),
                          call.text("coordinate_transformation_mode", "half_pixel"),
                          call.text("nearest_mode", "round_prefer_floor")};
  std::vector<Axis> axes = resized_axes(call, call.reals(2), call.ints(3));
  if (sampling.coordinates == "tf_crop_and_resize") {
    const std::vector<float> roi = call.reals(1);
    if (roi.size() != 2 * axes.size()) refuse("its region needs {} entries", 2 * axes.size());
    for (size_t entry = 0; entry < axes.size(); ++entry) {
      axes[entry].roi_start = roi[entry];
      axes[entry].roi_end = roi[axes.size() + entry];
    }
  }
  return resampled(call, call[0], axes, sampling);
}

Tensor upsample(const Call& call) {
  return resampled(call, call[0], resized_axes(call, call.reals(1), {}),
                   {call.text("mode", "nearest"), "asymmetric", "floor"});
}

constexpr auto kResize = std::to_array<Operator>({
    {"Resize", 11, "Dsss",
     "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_"
     "corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize "
     "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil",
     resize},
    {"Upsample", 9, "DS", "mode=nearest|linear", upsample},
});

}  // namespace

Operators resize_operators() { return kResize; }

}  // namespace ferrule::onnx
