// Operators that only move elements, most of them as views.
#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

Tensor shape_of(const Call& call) {
  const Shape& shape = call.shape(0);
  const int64_t rank = shape.rank();
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const Shape part =
      part_of(shape, bound(call.integer("start", 0)), bound(call.integer("end", rank)));
  return call.host().from_data({part.rank()}, Ints(part.begin(), part.end()));
}

Tensor reshaped(const Call& call) {
  const Tensor x = call[0];
  Shape shape(call.ints(1));
  for (int dim = 0; dim < shape.rank() && !call.flag("allowzero"); ++dim) {
    if (shape[dim] == 0) shape[dim] = x.shape(dim);
  }
  return reshape(x, shape);
}

Tensor flattened(const Call& call) {
  const Shape& shape = call.shape(0);
  const int64_t axis =
      call.integer("axis", 1) == shape.rank() ? shape.rank() : call.axis(shape.rank(), 1);
  return reshape(call[0],
                 {part_of(shape, 0, axis).element_count(), part_of(shape, axis).element_count()});
}

Tensor squeezed(const Call& call) {
  const Tensor x = call[0];
  const Dims dims = wrap_axes(call.ints(1, "axes"), x.rank());
  Shape shape;
  for (int dim = 0; dim < x.rank(); ++dim) {
    const bool is_named = std::ranges::count(dims, dim) != 0;
    if (is_named && x.shape(dim) != 1) refuse("dimension {} of {} is not 1", dim, x);
    if (dims.empty() ? x.shape(dim) != 1 : !is_named) shape.push_back(x.shape(dim));
  }
  return reshape(x, shape);
}

Tensor unsqueezed(const Call& call) {
  const Tensor x = call[0];
  const Ints axes = call.ints(1, "axes");
  const int64_t rank = x.rank() + std::ssize(axes);
  const Dims dims = wrap_axes(axes, rank);
  Shape shape;
  for (int64_t dim = 0, next = 0; dim < rank; ++dim) {
    shape.push_back(std::ranges::count(dims, dim) != 0 ? 1 : x.shape(next++));
  }
  return reshape(x, shape);
}

Tensor transposed(const Call& call) {
  Ints reversed;
  for (int dim = call.shape(0).rank(); dim-- > 0;) reversed.push_back(dim);
  return permute(call[0], Dims(call.ints("perm", reversed)));
}

Tensor expanded(const Call& call) {
  const Shape shape(call.ints(1));
  shape.element_count();  // refuses a negative extent
  return broadcast(call[0], broadcast_together(call.shape(0), shape));
}

Tensor concatenated(const Call& call) {
  std::vector<Tensor> parts = call.tensors();
  const Tensor first = parts[0];
  // PyTorch lets an empty vector stand beside tensors of any shape.
  std::erase_if(parts, [](const Tensor& part) { return part.shape() == Shape{0}; });
  return parts.empty() ? first : concat(parts, call.axis(parts[0].rank(), 0));
}

Values split_up(const Call& call) {
  const Tensor x = call[0];
  const int64_t dim = call.axis(x.rank(), 0);
  const auto count = static_cast<int64_t>(call.output_count());
  Ints sizes = call.ints(1, "split");
  if (sizes.empty()) {
    const int64_t size = x.shape(dim) / count + (x.shape(dim) % count != 0 ? 1 : 0);
    for (int64_t left = x.shape(dim); std::ssize(sizes) < count; left -= sizes.back()) {
      sizes.push_back(std::min(size, left));
    }
  }
  if (std::ssize(sizes) != count || call.integer("num_outputs", count) != count) {
    refuse("it has {} outputs, and asks for another number of pieces", count);
  }
  return pieces_of(x, dim, sizes);
}

Tensor sliced(const Call& call) {
  Tensor x = call[0];
  const Ints starts = call.ints(1);
  const Ints ends = call.ints(2);
  const Dims dims =
      call.has(3) ? wrap_axes(call.ints(3), x.rank()) : axes_from(0, std::ssize(starts));
  const Ints steps = call.has(4) ? call.ints(4) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || dims.size() != starts.size() ||
      steps.size() != starts.size()) {
    refuse("its starts, ends, axes and steps differ in length");
  }
  for (size_t entry = 0; entry < dims.size(); ++entry) {
    const int64_t dim = dims[entry];
    const int64_t extent = x.shape(dim);
    const int64_t step = steps[entry];
    if (step >= 0 || extent == 0) {
      x = slice(x, dim, starts[entry], ends[entry], step < 0 ? 1 : step);
      continue;
    }
    const auto bound = [&](int64_t index, int64_t lowest) {
      return std::clamp(index < 0 ? index + extent : index, lowest, extent - 1);
    };
    const int64_t first = bound(starts[entry], 0);
    const int64_t stride = -std::max(step, -extent);
    const int64_t span = first - bound(ends[entry], -1);
    const int64_t last = span <= 0 ? first + 1 : first - (span - 1) / stride * stride;
    x = flip(slice(x, dim, last, first + 1, stride), {dim});
  }
  return x;
}

Tensor tiled(const Call& call) {
  const Dims counts(call.ints(1));
  if (counts.rank() != call.shape(0).rank())
    refuse("it needs a count for each dimension of {}", call[0]);
  return tile(call[0], counts);
}

Tensor triangle(const Call& call) {
  const int64_t diagonal = call.has(1) ? call.integer(1) : 0;
  return call.flag("upper", true) ? triu(call[0], diagonal) : tril(call[0], diagonal);
}

Tensor depth_to_space(const Call& call) {
  const Tensor x = call.of_rank(0, 4);
  const int64_t block = checked("blocksize", call.integer("blocksize", 1), 1);
  const int64_t channels = x.shape(1) / block / block;
  const bool is_channel_first = call.text("mode", "DCR") == "CRD";
  const Shape depth =
      is_channel_first ? Shape{channels, block, block} : Shape{block, block, channels};
  const Tensor blocks = reshape(x, joined(joined({x.shape(0)}, depth), part_of(x.shape(), 2)));
  const Tensor y =
      permute(blocks, is_channel_first ? Dims{0, 1, 4, 2, 5, 3} : Dims{0, 3, 4, 1, 5, 2});
  return flatten(flatten(y, 4, 5), 2, 3);
}

Tensor space_to_depth(const Call& call) {
  const Tensor x = call.of_rank(0, 4);
  const int64_t block = checked("blocksize", call.integer("blocksize", 1), 1);
  const Tensor blocks =
      reshape(x, {x.shape(0), x.shape(1), x.shape(2) / block, block, x.shape(3) / block, block});
  return flatten(permute(blocks, {0, 3, 5, 1, 2, 4}), 1, 3);
}

constexpr auto kShapes = std::to_array<Operator>({
    {"Identity", 1, "v", "", [](const Call& call) { return Values{call.value(0)}; }},
    {"Shape", 1, "M", "start end", shape_of},
    {"Size", 1, "M", "",
     [](const Call& call) {
       return call.host().from_data({}, Ints{call.shape(0).element_count()});
     }},
    {"Reshape", 5, "DS", "allowzero", reshaped},
    {"Flatten", 1, "D", "axis", flattened},
    {"Squeeze", 1, "Ds", "axes", squeezed},
    {"Unsqueeze", 1, "Ds", "axes", unsqueezed},
    {"Transpose", 1, "D", "perm", transposed},
    {"Expand", 8, "DS", "", expanded},
    {"Concat", 4, "D*", "axis!", concatenated},
    {"Split", 2, "Ds", "axis split num_outputs", split_up, kAnyCount},
    {"Slice", 10, "DSSss", "", sliced},
    {"Tile", 6, "DS", "", tiled},
    {"Trilu", 14, "Ds", "upper", triangle},
    {"DepthToSpace", 1, "D", "blocksize! mode=DCR|CRD", depth_to_space},
    {"SpaceToDepth", 1, "D", "blocksize!", space_to_depth},
});

}  // namespace

Operators shapes_operators() { return kShapes; }

}  // namespace ferrule::onnx
