#include <utility>

#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

/// A neighbour of each sampled point along one dimension, and its share.
struct Tap {
  Tensor place;
  Tensor weight;
};

/// Folds coordinates back into the image, at its corners' centres or at its edges.
Tensor reflected(const Tensor& x, double extent, bool aligns_corners) {
  const double low = aligns_corners ? 0 : -0.5;
  const double range = aligns_corners ? extent - 1 : extent;
  if (range == 0) return x * 0;
  const Tensor distance = abs(x - low);
  return low + range - abs(distance - floor(distance / (2 * range)) * (2 * range) - range);
}

std::vector<Tap> taps_along(const Call& call, const Tensor& normalized, double extent) {
  constexpr double kA = -0.75;
  const bool aligns_corners = call.flag("align_corners");
  const std::string mode = call.text("mode", "linear");
  const std::string padding = call.text("padding_mode", "zeros");
  const Tensor x =
      aligns_corners ? (normalized + 1) / 2 * (extent - 1) : ((normalized + 1) * extent - 1) / 2;
  const Tensor below = floor(x);
  const Tensor t = x - below;
  std::vector<Tap> taps;
  if (mode == "nearest") {
    taps = {{round(x), call.context().ones({})}};
  } else if (mode.ends_with("linear")) {
    taps = {{below, 1 - t}, {below + 1, t}};
  } else {
    const auto near = [](const Tensor& d) { return ((kA + 2) * d - (kA + 3)) * d * d + 1; };
    const auto far = [](const Tensor& d) { return ((d - 5) * d + 8) * d * kA - 4 * kA; };
    taps = {{below - 1, far(t + 1)},
            {below, near(t)},
            {below + 1, near(1 - t)},
            {below + 2, far(2 - t)}};
  }
  for (Tap& tap : taps) {
    if (padding == "reflection") tap.place = reflected(tap.place, extent, aligns_corners);
    const Tensor inside = clamp(tap.place, 0, extent - 1);
    if (padding == "zeros") tap.weight = tap.weight * eq(inside, tap.place);
    tap.place = cast(inside, DType::i32);
  }
  return taps;
}

Tensor grid_sample(const Call& call) {
  const Tensor x = call[0];
  const Tensor grid = call.of_rank(1, x.rank());
  const int spatial = x.rank() - 2;
  if (spatial < 1 || grid.shape(-1) != spatial || grid.shape(0) != x.shape(0))
    refuse("the grid {} does not fit {}", grid, x);
  call.table_size(part_of(x.shape(), 2));
  const Tensor points = unsqueeze(flatten(grid, 1, -2), 1);
  std::vector<Tap> corners{{call.context().zeros({}, DType::i32), call.context().ones({})}};
  for (int dim = 0; dim < spatial; ++dim) {
    const int64_t extent = checked("an extent", x.shape(dim + 2), 1);
    // A point's coordinates start with the last dimension's.
    const std::vector<Tap> taps =
        taps_along(call, select(points, -1, spatial - 1 - dim), static_cast<double>(extent));
    for (const Tap& corner : std::exchange(corners, {})) {
      for (const Tap& tap : taps)
        corners.push_back({corner.place * extent + tap.place, corner.weight * tap.weight});
    }
  }
  const Tensor pixels = flatten(x, 2);
  const Shape sampled{x.shape(0), x.shape(1), points.shape(2)};
  Tensor y;
  for (const Tap& corner : corners) {
    const Tensor term = gather(pixels, broadcast(corner.place, sampled), 2) * corner.weight;
    y = y.defined() ? y + term : term;
  }
  return reshape(y, joined(part_of(sampled, 0, 2), part_of(grid.shape(), 1, spatial + 1)));
}

Tensor affine_grid(const Call& call) {
  const Tensor theta = call.of_rank(0, 3);
  const Shape image = part_of(Shape(call.ints(1)), 2);
  if (part_of(theta.shape(), 1) != Shape{image.rank(), image.rank() + 1})
    refuse("theta {} does not fit an image of the shape {}", theta, image);
  std::vector<Tensor> coordinates;
  for (int dim = image.rank(); dim-- > 0;) {
    const auto extent = static_cast<double>(image[dim]);
    const Tensor steps = arange(call.context(), 0, extent);
    const Tensor line = call.flag("align_corners") ? steps * 2 / std::max(extent - 1, 1.0) - 1
                                                   : (steps * 2 + 1) / extent - 1;
    coordinates.push_back(flatten(broadcast(along(line, dim, image.rank()), image)));
  }
  coordinates.push_back(call.context().ones({image.element_count()}));
  return reshape(matmul(stack(coordinates, 1), transpose(theta)),
                 joined(joined({theta.shape(0)}, image), {image.rank()}));
}

constexpr auto kGrid = std::to_array<Operator>({
    {"GridSample", 16, "FF",
     "align_corners mode=linear|bilinear|nearest|cubic|bicubic "
     "padding_mode=zeros|border|reflection",
     grid_sample},
    {"AffineGrid", 20, "FS", "align_corners", affine_grid},
});

}  // namespace

Operators grid_operators() { return kGrid; }

}  // namespace ferrule::onnx
