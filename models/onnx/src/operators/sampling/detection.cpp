#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

struct Box {
  std::array<float, 2> low;
  std::array<float, 2> high;

  Box(const float* numbers, bool is_centered) {
    for (size_t dim = 0; dim < 2; ++dim) {
      const float a = numbers[dim];
      const float b = numbers[dim + 2];
      low[dim] = is_centered ? a - b / 2 : std::min(a, b);
      high[dim] = is_centered ? a + b / 2 : std::max(a, b);
    }
  }
  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  float intersection_over_union(const Box& other) const {
    float shared = 1;
    for (size_t dim = 0; dim < 2; ++dim) {
      shared *=
          std::max(std::min(high[dim], other.high[dim]) - std::max(low[dim], other.low[dim]), 0.0F);
    }
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }
};

/// The count of its rows depends on every value, so it reads them on the host.
Tensor non_max_suppression(const Call& call) {
  const Shape& shape = call.shape(1);
  if (shape.rank() != 3 || call.shape(0) != Shape{shape[0], shape[2], 4}) {
    refuse("boxes of the shape {} do not fit scores of the shape {}", call.shape(0), shape);
  }
  const std::vector<float> boxes = call.reals(0);
  const std::vector<float> scores = call.reals(1);
  const int64_t most = call.has(2) ? call.integer(2) : 0;
  const float most_overlap = call.has(3) ? call.real(3) : 0;
  const double threshold = call.has(4) ? call.real(4) : -kInfinity;
  const int64_t count = shape[2];
  Ints rows;
  for (int64_t list = 0; list * count < std::ssize(scores); ++list) {
    const float* score = &scores[list * count];
    const int64_t sample = list / shape[1];
    Ints order;
    for (int64_t box = 0; box < count; ++box) {
      if (score[box] > threshold) order.push_back(box);
    }
    std::ranges::sort(order, {}, [&](int64_t box) { return std::pair(-score[box], box); });
    std::vector<Box> kept;
    for (const int64_t index : order) {
      if (std::ssize(kept) >= most) break;
      const Box box(&boxes[(sample * count + index) * 4], call.flag("center_point_box"));
      const auto hides = [&](const Box& better) {
        return better.intersection_over_union(box) > most_overlap;
      };
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(box);
      rows.insert(rows.end(), {sample, list % shape[1], index});
    }
  }
  return call.host().from_data({std::ssize(rows) / 3, 3}, rows);
}

/// From x, along a dimension: [bins, samples in a bin * 2 neighbours], each times its share.
Tensor bin_samples(const Call& call, const Tensor& x, int64_t dim, float start, float end,
                   int64_t bins) {
  const bool is_shifted = call.text("coordinate_transformation_mode",
                                    call.opset() >= 16 ? "half_pixel" : "") == "half_pixel";
  const auto scale = static_cast<float>(call.real("spatial_scale", 1));
  const float length = end * scale - start * scale;
  const float bin = (is_shifted ? length : std::max(length, 1.0F)) / static_cast<float>(bins);
  if (!(std::abs(bin) < 1e6F)) refuse("a region reaches from {} to {}", start, end);
  const int64_t ratio = call.integer("sampling_ratio", 0);
  const int64_t samples = ratio > 0 ? ratio : static_cast<int64_t>(std::ceil(bin));
  const int64_t count = call.table_size({bins, std::max<int64_t>(samples, 1), 2}) / 2;
  const auto extent = static_cast<float>(checked("an extent", x.shape(dim), 1));
  Ints places;
  std::vector<float> shares;
  for (int64_t sample = 0; sample < count; ++sample) {
    const float point = start * scale - (is_shifted ? 0.5F : 0) +
                        (static_cast<float>(sample) + 0.5F) * bin * static_cast<float>(bins) /
                            static_cast<float>(count);
    const float inside = std::clamp(point, 0.0F, extent - 1);
    const float seen = samples > 0 && point >= -1 && point <= extent ? 1 : 0;
    const float fraction = inside - std::floor(inside);
    places.insert(places.end(),
                  {static_cast<int64_t>(inside), static_cast<int64_t>(std::ceil(inside))});
    shares.insert(shares.end(), {seen * (1 - fraction), seen * fraction});
  }
  const Tensor weighted = index_select(x, call.table(places), dim) *
                          along(call.context().from_data({2 * count}, shares), dim, x.rank());
  return reshape(weighted, joined(joined(part_of(x.shape(), 0, dim), {bins, 2 * count / bins}),
                                  part_of(x.shape(), dim + 1)));
}

Tensor roi_align(const Call& call) {
  const Tensor x = call.of_rank(0, 4);
  const std::vector<float> regions = call.reals(1);
  const Ints samples = call.ints(2);
  if (regions.size() != 4 * samples.size())
    refuse("it needs four numbers and a batch index for each region");
  const int64_t height = checked("output_height", call.integer("output_height", 1), 1);
  const int64_t width = checked("output_width", call.integer("output_width", 1), 1);
  if (samples.empty()) return call.context().zeros({0, x.shape(1), height, width});
  std::vector<Tensor> pooled;
  for (const int64_t sample : samples) {
    const float* corners = &regions[4 * pooled.size()];
    Tensor y = select(x, 0, wrap_index(sample, x.shape(0)));
    for (const int64_t dim : {1, 2}) {
      y = bin_samples(call, y, dim, corners[2 - dim], corners[4 - dim], dim == 1 ? height : width);
      y = call.text("mode", "avg") == "max" ? amax(y, {dim + 1}) : mean(y, {dim + 1}) * 2;
    }
    pooled.push_back(y);
  }
  return stack(pooled);
}

constexpr auto kDetection = std::to_array<Operator>({
    {"NonMaxSuppression", 10, "SSsss", "center_point_box", non_max_suppression},
    {"RoiAlign", 10, "FSS",
     "coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg|max output_height "
     "output_width sampling_ratio spatial_scale",
     roi_align},
});

}  // namespace

Operators detection_operators() { return kDetection; }

}  // namespace ferrule::onnx
